"""Batches of patches, centred or augmented."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn import functional

from radlore.nets.threads import each

if TYPE_CHECKING:
    from radlore.nets.settings import Augmentation

_RESIDENT_SHARE = 0.4  # of a GPU's free memory; the rest is for the network


@dataclass(frozen=True, eq=False)
class PatchSet:
    """Each lesion's surroundings as (channel, x, y, z), with the patch of `shape` in the middle.

    They may be arrays, tensors, or anything that NumPy reads when it is needed. The first `channels` are used.
    `shifts[i]` holds the lowest and the highest shift along each axis that keep lesion i in the patch.
    """

    surroundings: Sequence[ArrayLike]
    shifts: Sequence[NDArray]
    shape: tuple[int, ...]
    spacing_mm: tuple[float, ...]
    channels: int | None = None

    def on(self, device: torch.device, rows: NDArray) -> PatchSet:
        """With these rows held by a GPU if they fit, so that their batches are cut and augmented there."""
        if device.type != "cuda":
            return self
        if self._around(rows[0]).nbytes * len(rows) > _RESIDENT_SHARE * torch.cuda.mem_get_info(device)[0]:
            return self
        moved = {row: self._around(row).to(device) for row in rows.tolist()}
        return replace(self, surroundings=[moved.get(row, own) for row, own in enumerate(self.surroundings)])

    def centred(self, rows: NDArray) -> Tensor:
        return self._batch([partial(self._changed, row, np.zeros(3, int), 0, 0.0, []) for row in rows])

    def augmented(self, rows: NDArray, how: Augmentation, rng: np.random.Generator) -> Tensor:
        def drawn(row: int) -> Callable[[], Tensor]:
            low, high = np.clip(self.shifts[row], np.negative(how.max_shift), how.max_shift)
            shift = rng.integers(low, high, endpoint=True)
            axis, angle = int(rng.integers(3)), math.radians(rng.uniform(-1, 1) * how.max_rotation_degrees)
            flips = [1 + "xyz".index(name) for name in sorted(set(how.flip)) if rng.random() < 0.5]
            return partial(self._changed, row, shift, axis, angle, flips)

        return self._batch([drawn(row) for row in rows])

    def _batch(self, makers: list[Callable[[], Tensor]]) -> Tensor:
        first = makers[0]()
        batch = torch.empty(len(makers), *first.shape, device=first.device, memory_format=torch.channels_last_3d)

        def fill(i: int) -> None:
            # A channel at a time, as torch is slow to interleave so few.
            for place, channel in zip(batch[i], makers[i]() if i else first, strict=True):
                place.copy_(channel)

        each(fill, range(len(makers)))
        return batch

    def _around(self, row: int) -> Tensor:
        around = self.surroundings[row]
        return (around if isinstance(around, Tensor) else torch.from_numpy(np.asarray(around)))[: self.channels]

    def _changed(self, row: int, shift: NDArray, axis: int, angle: float, flips: list[int]) -> Tensor:
        around = self._around(row)
        start = (np.array(around.shape[1:]) - self.shape) // 2 + shift
        if angle:
            patch = self._turned(around.narrow(1 + axis, start[axis], self.shape[axis]), shift, axis, angle)
        else:
            patch = around[(slice(None), *map(slice, start, start + self.shape))]
        return patch.flip(flips) if flips else patch

    def _turned(self, slab: Tensor, shift: NDArray, axis: int, angle: float) -> Tensor:
        """A turn about one axis moves every slice across it alike, so 2D sampling does the work of 3D."""
        slices, plane = slab.movedim(1 + axis, 1), [a for a in range(3) if a != axis]
        u, v = ((np.arange(self.shape[a]) - (self.shape[a] - 1) / 2 + shift[a]) * self.spacing_mm[a] for a in plane)
        half_u, half_v = (slab.shape[1 + a] * self.spacing_mm[a] / 2 for a in plane)
        cos, sin = math.cos(angle), math.sin(angle)
        # grid_sample lists the last axis first, and runs from -1 to 1.
        points = np.stack([(sin * u[:, None] + cos * v) / half_v, (cos * u[:, None] - sin * v) / half_u], -1)
        source = slices.to(torch.float32, memory_format=torch.contiguous_format).flatten(0, 1)[None]
        grid = torch.from_numpy(points[None].astype(np.float32)).to(slab.device, non_blocking=True)
        turned = functional.grid_sample(source, grid, padding_mode="border", align_corners=False)
        return turned[0].unflatten(0, slices.shape[:2]).movedim(1, 1 + axis)
