"""The one training loop (Algorithm 1 of Lou et al. 2019), for any network and loss."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from radlore.core.errors import DataError
from radlore.core.splits import Split
from radlore.nets.devices import seeded, suits_bfloat16
from radlore.nets.inference import Weights, load_weights, weights_of
from radlore.nets.patches import PatchSet
from radlore.nets.settings import Training

# From a network's outputs for some rows to named losses. The one called "total" is minimised.
Loss: TypeAlias = Callable[[Tensor, NDArray], dict[str, Tensor]]


@dataclass(frozen=True, eq=False)
class Checkpoint:
    epoch: int
    validation_loss: float
    weights: Weights


@dataclass(frozen=True, eq=False)
class Trained:
    """The best checkpoint by each validation loss, and every epoch's losses."""

    best: dict[str, Checkpoint]
    history: list[dict[str, float]]


def train(
    build: Callable[[], nn.Module],
    patches: PatchSet,
    loss: Loss,
    split: Split,
    how: Training,
    *,
    start: Weights | None = None,
    rng: np.random.Generator,
    device: torch.device,
    advance: Callable[[float], None] = lambda _: None,
) -> Trained:
    """Learn from `split.train` and choose checkpoints on `split.validation`. `split.test` is never read."""
    with seeded(_draw_seed(rng), device):
        network = build().to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    if start is not None:
        load_weights(network, start)
    batches = math.ceil(len(split.train) / max(how.batch_size or len(split.train), 4))
    optimiser = torch.optim.Adam(network.parameters(), how.learning_rate, weight_decay=how.weight_decay, fused=True)
    mixed = how.precision == "mixed" and suits_bfloat16(network, patches.centred(split.train[:1]).to(device))
    step = _Step(network, patches, loss, how, device, mixed)
    best: dict[str, Checkpoint] = {}
    history = []
    for epoch in range(1, how.epochs + 1):
        seen = []
        for batch, rows in enumerate(np.array_split(rng.permutation(split.train), batches)):
            optimiser.param_groups[0]["lr"] = learning_rate(how, (epoch - 1 + (batch + 0.5) / batches) / how.epochs)
            optimiser.zero_grad()
            seen.append(step.backpropagate(rows, rng))
            optimiser.step()
            advance(len(rows))
        if how.renormalise_on:
            step.renormalise(rng.permutation(split.train)[: max(how.renormalise_on, 4)], rng)
        validation = step.validate(split.validation)
        if not math.isfinite(validation["total"]):
            raise DataError(f"Training diverged in epoch {epoch}. Lower training.learning_rate in the settings.")
        history.append(
            {"epoch": epoch}
            | {f"train_{name}": float(np.mean([losses[name] for losses in seen])) for name in validation}
            | {f"validation_{name}": value for name, value in validation.items()}
        )
        for name, value in validation.items():
            if epoch >= how.settle * how.epochs and (name not in best or value <= best[name].validation_loss):
                best[name] = Checkpoint(epoch, value, weights_of(network))
    return Trained(best, history)


def learning_rate(how: Training, progress: float) -> float:
    """The rate when a share `progress` of training is done (one cycle: Smith and Topin 2019)."""
    if how.schedule == "constant":
        return how.learning_rate
    phase = progress / 0.3 if progress < 0.3 else (1 - progress) / 0.7
    return how.learning_rate * math.sin(phase * math.pi / 2) ** 2


def backpropagate_in_chunks(
    network: nn.Module, chunks: Sequence[Callable[[], Tensor]], loss: Callable[[Tensor], dict[str, Tensor]]
) -> dict[str, Tensor]:
    """The gradient of a loss that couples all the chunks, with one chunk's graph in memory at a time.

    A first pass collects the outputs, from which the loss gives the gradient of each; a second pass pushes
    those through the network (Gao et al. 2021). Each of `chunks` must give the same outputs both times.
    """
    if len(chunks) == 1:
        losses = loss(chunks[0]())
        losses["total"].backward()
        return losses
    running = [buffer.clone() for buffer in network.buffers()]
    with torch.no_grad():
        outputs = [chunk() for chunk in chunks]
        # Batch normalisation must count each chunk once.
        for buffer, before in zip(network.buffers(), running, strict=True):
            buffer.copy_(before)
    losses = loss(torch.cat([output.requires_grad_() for output in outputs]))
    for chunk, gradient in zip(chunks, torch.autograd.grad(losses["total"], outputs), strict=True):
        chunk().backward(gradient)
    return losses


@dataclass(frozen=True)
class _Step:
    network: nn.Module
    patches: PatchSet
    loss: Loss
    how: Training
    device: torch.device
    mixed: bool

    def backpropagate(self, rows: NDArray, rng: np.random.Generator) -> dict[str, float]:
        self.network.train()
        chunks = [self._repeatable(part, _draw_seed(rng)) for part in self._chunks(rows)]
        losses = backpropagate_in_chunks(self.network, chunks, lambda outputs: self.loss(outputs, rows))
        return {name: value.item() for name, value in losses.items()}

    def renormalise(self, rows: NDArray, rng: np.random.Generator) -> None:
        with seeded(_draw_seed(rng), self.device), self._precision():
            update_bn(map(self.patches.centred, self._chunks(rows)), self.network, self.device)

    @torch.no_grad()
    def validate(self, rows: NDArray) -> dict[str, float]:
        self.network.eval()
        outputs = torch.cat([self._forward(self.patches.centred(part)) for part in self._chunks(rows)])
        return {name: value.item() for name, value in self.loss(outputs, rows).items()}

    def _repeatable(self, rows: NDArray, seed: int) -> Callable[[], Tensor]:
        def outputs() -> Tensor:
            with seeded(seed, self.device):
                return self._forward(self.patches.augmented(rows, self.how.augmentation, np.random.default_rng(seed)))

        return outputs

    def _forward(self, batch: Tensor) -> Tensor:
        with self._precision():
            return self.network(batch.to(self.device)).float()

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16 if self.mixed else None, enabled=self.mixed)

    def _chunks(self, rows: NDArray) -> list[NDArray]:
        return np.array_split(rows, math.ceil(len(rows) / self.how.chunk_size))


def _draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))
