"""A region laid out flat, so that a kernel reaches any neighbour by one addition.

Positions and steps are unsigned, which spares the kernels numba's check for negative indices.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel


@cache
def offsets(distance: int = 1, across: int | None = None) -> NDArray:
    """One of each pair of opposite neighbours at that Chebyshev distance; with `across`, in that axis's planes."""
    steps = [step for step in product(range(-distance, distance + 1), repeat=3) if step > (0, 0, 0)]
    steps = [step for step in steps if max(map(abs, step)) == distance and (across is None or not step[across])]
    return np.array(sorted(steps, key=np.count_nonzero))


def bordered(voxels: NDArray, border: int) -> NDArray:
    padded = np.zeros([n + 2 * border for n in voxels.shape], voxels.dtype)
    padded[border:-border, border:-border, border:-border] = voxels
    return padded


def _positions(voxels: NDArray, border: int) -> NDArray:
    return bordered(voxels, border).ravel().nonzero()[0].view(np.uint64)


@dataclass(frozen=True, eq=False)
class Layout:
    """Where the voxels of `inside` lie in a flat array with a border. It serves every filter and binning."""

    shape: NDArray
    inside: NDArray
    border: int
    at: NDArray
    strides: NDArray
    size: int

    @classmethod
    def of(cls, shape: NDArray, inside: NDArray, border: int = 1) -> Layout:
        nx, ny, nz = (n + 2 * border for n in inside.shape)
        size = nx * ny * nz + 4 * (ny * nz + nz + 1)  # with room to look four steps ahead of the last voxel
        return cls(shape, inside, border, _positions(inside, border), np.array([ny * nz, nz, 1]), size)

    @cached_property
    def shape_at(self) -> NDArray:
        """Where the voxels of `shape` lie."""
        return self.at if self.shape is self.inside else _positions(self.shape, self.border)

    def steps(self, offsets: NDArray) -> NDArray:
        """The offsets as distances in the flat array. None may reach past the border."""
        return (offsets @ self.strides).view(np.uint64)

    def depths(self, across: int | None) -> NDArray:
        """For each voxel, the fewest steps through faces that leave the shape."""
        depth = np.zeros(self.size, np.uint32)
        _measure_depth(depth, self.shape_at, self.steps(offsets(1, across)[: 3 if across is None else 2]))
        return depth[self.at.view(np.int64)]

    @cached_property
    def slices(self) -> list[tuple[Layout, NDArray]]:
        """Each axial slice that holds voxels, and which of the voxels those are."""
        z = self.inside.nonzero()[2]
        members = np.split(np.argsort(z, kind="stable"), np.bincount(z).cumsum()[:-1])
        return [
            (Layout.of(self.shape[:, :, k : k + 1], self.inside[:, :, k : k + 1], self.border), chosen)
            for k, chosen in enumerate(members)
            if len(chosen)
        ]


@kernel
def _measure_depth(depth: NDArray, at: NDArray, faces: NDArray) -> None:
    for position in at:
        nearest = depth[position - faces[0]]
        for step in faces:
            nearest = min(nearest, depth[position - step])
        depth[position] = nearest + 1
    for position in at[::-1]:
        for step in faces:
            depth[position] = min(depth[position], depth[position + step] + 1)
