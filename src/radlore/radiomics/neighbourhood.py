"""Each voxel against its neighbours: NGTDM features (IBSI section 3.10), and the counts for NGLDM (3.11)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import STRETCH, kernel
from radlore.radiomics.levels import Levels
from radlore.radiomics.sizes import Counts

_FLAT_COARSENESS = 1e6  # IBSI's stand-in for infinity


class ToneDifference(NamedTuple):
    coarseness: float
    contrast: float
    busyness: float
    complexity: float
    strength: float


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """By grey level: the voxels that have each number of alike neighbours, those that have no neighbour at all,
    and the others' summed distance from their neighbours' mean."""

    alike: NDArray
    alone: NDArray
    difference: NDArray

    @classmethod
    def compare(cls, levels: Levels, steps: NDArray, tolerance: int = 0) -> Neighbourhoods:
        """Neighbours lie each of `steps` away, both ways, and are alike within `tolerance` levels."""
        neighbours = 2 * len(steps)
        alike, gaps = np.zeros((2, levels.count + 1, neighbours + 1), np.int64)
        sums, counts = np.empty(STRETCH, np.int32), np.empty((3, STRETCH), np.uint16)
        _compare(levels.flat, levels.layout.at, steps, np.uint16(tolerance), sums, counts, alike, gaps)
        return cls(alike[1:], gaps[1:, 0], gaps[1:, 1:] @ (1 / np.arange(1, neighbours + 1)))

    def dependence(self) -> Counts:
        """IBSI numbers the column of k alike neighbours k + 1."""
        return Counts.by_size(self.alike, self.alike.sum())

    def tone_difference(self, *, count_alone: bool = False) -> ToneDifference:
        voxels = self.alike.sum(axis=1) - (0 if count_alone else self.alone)
        if total := int(voxels.sum()):
            return _formulas(voxels / total, self.difference, total)
        return ToneDifference._make([np.nan] * 5)


@kernel
def _formulas(p: NDArray, s: NDArray, voxels: int) -> ToneDifference:
    """`p` is the share of the voxels at each level, and `s` their summed difference."""
    present = weighted = total = spread = change = complexity = strength = 0.0
    for i in range(len(p)):
        if p[i]:
            present += 1
            weighted += p[i] * s[i]
            total += s[i]
            for j in range(i):
                if p[j]:  # each pair stands for both of its orders
                    spread += 2 * p[i] * p[j] * (i - j) ** 2
                    change += 2 * abs((i + 1) * p[i] - (j + 1) * p[j])
                    complexity += 2 * (i - j) * (p[i] * s[i] + p[j] * s[j]) / (p[i] + p[j])
                    strength += 2 * (p[i] + p[j]) * (i - j) ** 2
    return ToneDifference(
        coarseness=1 / weighted if weighted else _FLAT_COARSENESS,
        contrast=spread / (present * (present - 1)) * total / voxels if present > 1 else 0.0,
        busyness=weighted / change if present > 1 else 0.0,
        complexity=complexity / voxels,
        strength=strength / total if total else 0.0,
    )


@kernel
def _compare(
    flat: NDArray,
    at: NDArray,
    steps: NDArray,
    tolerance: np.uint16,
    total: NDArray,
    counts: NDArray,
    alike: NDArray,
    gaps: NDArray,
) -> None:
    """Column k of `gaps` adds up k times the difference of each voxel with k neighbours, which is a whole number.

    Column 0 counts the voxels with none.
    """
    # Sums are made in 16 bits, which is twice as quick, for as many steps as cannot overflow them.
    i, partial, present, similar, safe = 0, counts[0], counts[1], counts[2], 0xFFFF // (2 * len(alike))
    while i < len(at):
        start = at[i]
        stop = min(start + np.uint64(len(total)), at[-1] + np.uint64(1))
        total[:], present[:], similar[:] = 0, 0, 0
        for first in range(0, len(steps), safe):
            partial[:] = 0
            for step in steps[first : first + safe]:
                behind, ahead = flat[start - step :], flat[start + step :]
                _add_neighbours(flat[start:stop], behind, ahead, tolerance, partial, present, similar)
            for k in range(len(total)):
                total[k] += partial[k]
        while i < len(at) and at[i] < stop:
            level, p = flat[at[i]], at[i] - start
            alike[level, similar[p]] += 1
            gaps[level, present[p]] += abs(np.int64(level) * present[p] - total[p]) + (present[p] == 0)
            i += 1


@kernel
def _add_neighbours(
    here: NDArray,
    behind: NDArray,
    ahead: NDArray,
    tolerance: np.uint16,
    total: NDArray,
    present: NDArray,
    similar: NDArray,
) -> None:
    for p in range(len(here)):
        a, b = behind[p], ahead[p]
        lowest, highest = max(np.int16(here[p] - tolerance), np.int16(1)), np.int16(here[p] + tolerance)
        total[p] += a + b
        present[p] += (a != 0) + (b != 0)
        similar[p] += ((np.int16(a) >= lowest) & (np.int16(a) <= highest)) + (
            (np.int16(b) >= lowest) & (np.int16(b) <= highest)
        )
