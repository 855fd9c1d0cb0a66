"""Batches of patches, centred or augmented."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from radlore.nets.settings import Augmentation


@dataclass(frozen=True, eq=False)
class PatchSet:
    """Each lesion's surroundings as (channel, x, y, z), with the patch of `shape` in the middle.

    `shifts[i]` holds the lowest and the highest shift along each axis that keep lesion i in the patch.
    """

    surroundings: Sequence[NDArray]
    shifts: Sequence[NDArray]
    shape: tuple[int, ...]
    spacing_mm: tuple[float, ...]

    def centred(self, rows: NDArray) -> Tensor:
        return _batch([self._cut(row, np.zeros(3, int)) for row in rows])

    def augmented(self, rows: NDArray, how: Augmentation, rng: np.random.Generator) -> Tensor:
        patches = []
        for row in rows:
            low, high = np.clip(self.shifts[row], np.negative(how.max_shift), how.max_shift)
            shift = rng.integers(low, high, endpoint=True)
            if how.max_rotation_degrees:
                angle = math.radians(rng.uniform(-1, 1) * how.max_rotation_degrees)
                patch = self._turned(row, shift, int(rng.integers(3)), angle)
            else:
                patch = self._cut(row, shift)
            patches.append(patch.flip([1 + "xyz".index(axis) for axis in sorted(set(how.flip)) if rng.random() < 0.5]))
        return _batch(patches)

    def _cut(self, row: int, shift: NDArray) -> Tensor:
        around = self.surroundings[row]
        start = (np.array(around.shape[1:]) - self.shape) // 2 + shift
        return torch.from_numpy(around)[(slice(None), *map(slice, start, start + self.shape))]

    def _turned(self, row: int, shift: NDArray, axis: int, angle: float) -> Tensor:
        """A turn about one axis moves every slice across it alike, so 2D sampling does the work of 3D."""
        around = torch.from_numpy(self.surroundings[row])
        start = (around.shape[1 + axis] - self.shape[axis]) // 2 + shift[axis]
        slices = around.narrow(1 + axis, start, self.shape[axis]).movedim(1 + axis, 1)
        plane = [a for a in range(3) if a != axis]
        u, v = ((torch.arange(self.shape[a]) - (self.shape[a] - 1) / 2 + shift[a]) * self.spacing_mm[a] for a in plane)
        half_u, half_v = (around.shape[1 + a] * self.spacing_mm[a] / 2 for a in plane)
        cos, sin = math.cos(angle), math.sin(angle)
        # grid_sample lists the last axis first, and runs from -1 to 1.
        points = torch.stack([(sin * u[:, None] + cos * v) / half_v, (cos * u[:, None] - sin * v) / half_u], -1)
        source = slices.flatten(0, 1)[None].to(torch.float32, memory_format=torch.contiguous_format)
        turned = functional.grid_sample(source, points[None].float(), padding_mode="border", align_corners=False)
        return turned[0].unflatten(0, slices.shape[:2]).movedim(1, 1 + axis)


def margin_needed(how: Augmentation, shape: Sequence[int], spacing_mm: Sequence[float]) -> NDArray:
    """How many voxels past the patch augmentation can look, along each axis."""
    half_mm = (np.array(shape) / 2 + how.max_shift) * spacing_mm
    other_mm = np.maximum(np.roll(half_mm, 1), np.roll(half_mm, 2))
    angle = np.minimum(math.radians(how.max_rotation_degrees), np.arctan2(other_mm, half_mm))
    reach = (half_mm * np.cos(angle) + other_mm * np.sin(angle)) / spacing_mm
    return np.ceil((reach - np.array(shape) / 2).round(6)).astype(int)


def _batch(patches: list[Tensor]) -> Tensor:
    batch = torch.empty(len(patches), *patches[0].shape, memory_format=torch.channels_last_3d)
    for place, patch in zip(batch, patches, strict=True):
        place.copy_(patch)
    return batch
