"""Connected zones of one grey level, by size and by distance from the edge (IBSI sections 3.8 and 3.9)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel
from radlore.radiomics.layout import offsets
from radlore.radiomics.levels import Levels
from radlore.radiomics.sizes import Counts

_NO_STEP = np.zeros(1, np.uint64)


@dataclass(frozen=True, eq=False)
class Zones:
    """The zone of each voxel, and each zone's grey level and size. `across` keeps zones in that axis's planes."""

    levels: Levels
    across: int | None
    of_voxel: NDArray
    level: NDArray
    size: NDArray

    @classmethod
    def find(cls, levels: Levels, across: int | None = None) -> Zones:
        at, steps = levels.layout.at, levels.layout.steps(offsets(1, across))
        alike, parent = levels.alike(steps), np.empty(len(levels.flat), np.uint32)
        _join(
            alike,
            at,
            np.concatenate([steps, _NO_STEP]),
            *_needed_links(across),
            parent,
            np.empty(len(at) + 1, np.uint32),
        )
        of_voxel, level, size = np.empty(len(at), np.uint32), np.empty(len(at), np.uint16), np.zeros(len(at), np.uint32)
        found = _number(parent, at, levels.values, of_voxel, level, size)
        return cls(levels, across, of_voxel, level[:found], size[:found])

    def by_size(self) -> Counts:
        return self._tabulated(self.size)

    def by_distance(self) -> Counts:
        nearest = np.full(len(self.size), np.iinfo(np.uint32).max, np.uint32)
        np.minimum.at(nearest, self.of_voxel, self.levels.layout.depths(self.across))
        return self._tabulated(nearest)

    def _tabulated(self, measure: NDArray) -> Counts:
        """With a column for each value that occurs, since a few zones can be very large."""
        column = np.zeros(int(measure.max()) + 1, np.uint32)
        column[measure] = 1
        occurring = column.nonzero()[0]
        column[occurring] = np.arange(len(occurring))
        matrix = np.zeros((self.levels.count, len(occurring)))
        _tally(self.level, measure, column, matrix)
        return Counts(matrix, occurring.astype(float), len(self.of_voxel))


@cache
def _needed_links(across: int | None) -> tuple[NDArray, NDArray]:
    """For each set of equal earlier neighbours, as bits: the first that a voxel must join, and the others.

    Neighbours that touch each other are in one zone already, so one of them is enough.
    """
    around = offsets(1, across)
    alike = np.arange(1 << len(around))
    needed, first = np.zeros_like(alike), np.full_like(alike, len(around))
    for d in reversed(range(len(around))):
        touching = sum(1 << e for e in range(d) if np.abs(around[e] - around[d]).max() == 1)
        needed |= np.where(alike & touching, 0, alike & 1 << d)
        first[alike & 1 << d > 0] = d
    return first.astype(np.uint8), (needed & (needed - 1)).astype(np.uint16)


@kernel
def _join(
    alike: NDArray, at: NDArray, steps: NDArray, first: NDArray, others: NDArray, parent: NDArray, bridges: NDArray
) -> None:
    """Union-find, in which a parent always comes before its child. The last of `steps` is 0, for no neighbour."""
    count = np.uint64(0)
    for position in at:
        parent[position] = position
        parent[position] = parent[position - steps[first[alike[position]]]]
        bridges[count] = position
        count += np.uint64(others[alike[position]] != 0)
    for position in bridges[:count]:
        links = others[alike[position]]
        while links:
            a, b = _root(parent, np.uint64(position)), _root(parent, position - steps[first[links]])
            parent[max(a, b)] = min(a, b)
            links &= np.uint16(links - 1)


@kernel
def _root(parent: NDArray, position: np.uint64) -> np.uint64:
    while parent[position] != position:
        parent[position] = parent[parent[position]]
        position = np.uint64(parent[position])
    return position


@kernel
def _number(parent: NDArray, at: NDArray, values: NDArray, of_voxel: NDArray, level: NDArray, size: NDArray) -> int:
    """Replace each parent with the number of its zone, and return how many zones there are."""
    found = np.uint32(0)
    for i in range(len(at)):
        above = parent[at[i]]
        parent[at[i]] = found
        zone = parent[above]
        parent[at[i]] = of_voxel[i] = zone
        level[zone] = values[i]
        size[zone] += 1
        found = np.uint32(found + (above == at[i]))
    return int(found)


@kernel
def _tally(level: NDArray, measure: NDArray, column: NDArray, matrix: NDArray) -> None:
    for zone in range(len(level)):
        matrix[level[zone] - 1, column[measure[zone]]] += 1
