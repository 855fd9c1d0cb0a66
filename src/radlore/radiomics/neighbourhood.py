"""Each voxel against its neighbours: NGTDM features (IBSI section 3.10), and the counts for NGLDM."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from radlore.radiomics.formulas import Features
from radlore.radiomics.levels import Levels

_FLAT_COARSENESS = 1e6  # IBSI's stand-in for infinity


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """By grey level: the voxels that have a neighbour, their summed distance from the neighbours' mean,
    and how many have each number of equal neighbours."""

    voxels: NDArray
    difference: NDArray
    dependence: NDArray


def neighbourhoods(levels: Levels) -> Neighbourhoods:
    voxels, difference = np.zeros(levels.count + 1), np.zeros(levels.count + 1)
    dependence = np.zeros((levels.count + 1, levels.neighbours + 1), np.uint32)
    _compare_neighbours(levels.flat, levels.at, levels.steps, voxels, difference, dependence)
    return Neighbourhoods(voxels[1:], difference[1:], dependence[1:])


def tone_difference_features(found: Neighbourhoods) -> Features:
    present = found.voxels > 0
    if not present.any():
        return dict.fromkeys(("coarseness", "contrast", "busyness", "complexity", "strength"), np.nan)
    total, kinds = found.voxels.sum(), present.sum()
    i, p, s = np.flatnonzero(present) + 1.0, found.voxels[present] / total, found.difference[present]
    gap, either = np.abs(np.subtract.outer(i, i)), np.add.outer(p, p)
    return {
        "coarseness": 1 / (p @ s) if p @ s else _FLAT_COARSENESS,
        "contrast": p @ gap**2 @ p / (kinds * (kinds - 1)) * s.sum() / total if kinds > 1 else 0.0,
        "busyness": p @ s / np.abs(np.subtract.outer(i * p, i * p)).sum() if kinds > 1 else 0.0,
        "complexity": (gap * np.add.outer(p * s, p * s) / either).sum() / total,
        "strength": (either * gap**2).sum() / s.sum() if s.sum() else 0.0,
    }


@njit(cache=True, nogil=True)
def _compare_neighbours(
    flat: NDArray, at: NDArray, steps: NDArray, voxels: NDArray, difference: NDArray, dependence: NDArray
) -> None:
    for position in at:
        level = flat[position]
        total, present, equal = np.int64(0), 0, 0
        for step in steps:
            ahead, behind = flat[position + step], flat[position - step]
            total += np.int64(ahead) + np.int64(behind)
            present += (ahead != 0) + (behind != 0)
            equal += (ahead == level) + (behind == level)
        dependence[level, equal] += 1
        if present:
            voxels[level] += 1
            difference[level] += abs(level - total / present)
