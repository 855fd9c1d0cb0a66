"""What the training loop does with one batch."""

from __future__ import annotations

import gc
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from radlore.core.splits import Split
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
        network = self._graph(rows) if captured else _Autocast(self.network, self.how)
        chunks = [self._repeatable(network, part, draw_seed(rng)) for part in parts]
        losses = backpropagate_in_chunks(self.network, chunks, lambda outputs: self.loss(outputs, rows))
        return {name: value.item() for name, value in losses.items()}

    @torch.no_grad()
    def validate(self, split: Split, rng: np.random.Generator) -> dict[str, float]:
        network, rows = _Autocast(self.network, self.how), split.validation
        if self.how.renormalise_on:
            some = rng.permutation(split.train)[: max(self.how.renormalise_on, 4)]
            with seeded(draw_seed(rng), self.device):
                update_bn(map(self.patches.centred, self._chunks(some)), network, self.device)
        network.eval()
        outputs = torch.cat([self._forward(network, self.patches.centred(part)) for part in self._chunks(rows)])
        return {name: value.item() for name, value in self.loss(outputs, rows).items()}

    def _graph(self, rows: NDArray) -> Any:
        """Both passes for a batch of this size as CUDA graphs, which launch a hundred kernels with one call."""
        if len(rows) not in self._graphs:
            example = self.patches.centred(rows).to(self.device)
            gc.collect()  # an old graph that was freed during the capture would spoil it
            # torch keeps one stream for captures, on whichever GPU came first, and warns that it is not the default.
            torch.cuda.graph.default_capture_stream = torch.cuda.Stream()
            warnings.filterwarnings("ignore", "The AccumulateGrad node's stream")
            with _statistics_kept(self.network), seeded(0, self.device):
                self._graphs[len(rows)] = torch.cuda.make_graphed_callables(
                    _Autocast(self.network, self.how), (example,)
                )
        return self._graphs[len(rows)]

    def _repeatable(self, network: nn.Module, rows: NDArray, seed: int) -> Callable[[], Tensor]:
        def outputs() -> Tensor:
            batch = self.patches.augmented(rows, self.how.augmentation, np.random.default_rng(seed))
            with seeded(seed, self.device):
                return self._forward(network, batch)

        return outputs

    def _forward(self, network: nn.Module, batch: Tensor) -> Tensor:
        return network(batch.to(self.device)).float().cpu()

    def _chunks(self, rows: NDArray) -> list[NDArray]:
        return np.array_split(rows, math.ceil(len(rows) / self.how.chunk_size))


class _Autocast(nn.Module):
    """The forward pass in bfloat16, on a GPU that has it. Capturing patches this wrapper, and not the network."""

    def __init__(self, network: nn.Module, how: Training) -> None:
        super().__init__()
        self.network, wanted = network, how.precision == "mixed" and next(network.parameters()).is_cuda
        self.mixed = wanted and torch.cuda.is_bf16_supported(including_emulation=False)

    def forward(self, batch: Tensor) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False) if self.mixed else nullcontext():
            return self.network(batch)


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
