"""What the training loop does with one batch."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from radlore.nets.devices import seeded
from radlore.nets.patches import PatchSet

if TYPE_CHECKING:
    from radlore.nets.settings import Training

# From a network's outputs for some rows to named losses. The one called "total" is minimised.
Loss: TypeAlias = Callable[[Tensor, NDArray], dict[str, Tensor]]


@dataclass(frozen=True)
class Steps:
    """The loss sees float32 on the CPU, wherever the network runs: it is small, and full of branches."""

    network: nn.Module
    patches: PatchSet
    loss: Loss
    how: Training
    device: torch.device
    _graphs: dict[int, Any] = field(default_factory=dict)

    def backpropagate(self, rows: NDArray, rng: np.random.Generator) -> dict[str, float]:
        """Gradients must have been set to None."""
        self.network.train()
        parts = self._chunks(rows)
        # A graph writes every gradient to the same place, so it cannot add up several chunks'.
        captured = self.device.type == "cuda" and self.how.capture and len(parts) == 1
        network = self._graph(rows) if captured else self.network
        chunks = [self._repeatable(network, part, draw_seed(rng)) for part in parts]
        losses = backpropagate_in_chunks(self.network, chunks, lambda outputs: self.loss(outputs, rows))
        return {name: value.item() for name, value in losses.items()}

    def renormalise(self, rows: NDArray, rng: np.random.Generator) -> None:
        with seeded(draw_seed(rng), self.device), self._precision():
            update_bn(map(self.patches.centred, self._chunks(rows)), self.network, self.device)

    @torch.no_grad()
    def validate(self, rows: NDArray) -> dict[str, float]:
        self.network.eval()
        outputs = torch.cat([self._forward(self.network, self.patches.centred(part)) for part in self._chunks(rows)])
        return {name: value.item() for name, value in self.loss(outputs, rows).items()}

    def _graph(self, rows: NDArray) -> Any:
        """Both passes for a batch of this size as CUDA graphs, which launch a hundred kernels with one call."""
        if len(rows) not in self._graphs:
            example = self.patches.centred(rows).to(self.device)
            with _statistics_kept(self.network), seeded(0, self.device), self._precision():
                # The wrapper is what gets patched, so the network itself still runs eagerly.
                self._graphs[len(rows)] = torch.cuda.make_graphed_callables(nn.Sequential(self.network), (example,))
        return self._graphs[len(rows)]

    def _repeatable(self, network: nn.Module, rows: NDArray, seed: int) -> Callable[[], Tensor]:
        def outputs() -> Tensor:
            batch = self.patches.augmented(rows, self.how.augmentation, np.random.default_rng(seed))
            with seeded(seed, self.device):
                return self._forward(network, batch)

        return outputs

    def _forward(self, network: nn.Module, batch: Tensor) -> Tensor:
        with self._precision():
            return network(batch.to(self.device)).float().cpu()

    def _precision(self) -> torch.autocast:
        wanted = self.how.precision == "mixed" and self.device.type == "cuda"
        mixed = wanted and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast(self.device.type, torch.bfloat16 if mixed else None, mixed, cache_enabled=False)

    def _chunks(self, rows: NDArray) -> list[NDArray]:
        return np.array_split(rows, math.ceil(len(rows) / self.how.chunk_size))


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
    with _statistics_kept(network), torch.no_grad():
        outputs = [chunk() for chunk in chunks]
    losses = loss(torch.cat([output.requires_grad_() for output in outputs]))
    for chunk, gradient in zip(chunks, torch.autograd.grad(losses["total"], outputs), strict=True):
        chunk().backward(gradient)
    return losses


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


@contextmanager
def _statistics_kept(network: nn.Module) -> Iterator[None]:
    """For passes that batch normalisation must not count."""
    before = [buffer.clone() for buffer in network.buffers()]
    yield
    for buffer, value in zip(network.buffers(), before, strict=True):
        buffer.copy_(value)
