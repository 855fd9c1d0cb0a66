"""Run length, size zone and dependence features (IBSI sections 3.7, 3.8 and 3.11).

All three count things by grey level and by size, and ask the same questions of the counts.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from radlore.radiomics.formulas import PerMatrix, entropy, mean_and_variance
from radlore.radiomics.levels import Levels

# IBSI's tags for the formulas of `_size_features`, in its order.
_RUN_TAGS = "sre lre lgre hgre srlge srhge lrlge lrhge glnu glnu_norm rlnu rlnu_norm r_perc gl_var rl_var rl_entr"
_ZONE_TAGS = "sze lze lgze hgze szlge szhge lzlge lzhge glnu glnu_norm zsnu zsnu_norm z_perc gl_var zs_var zs_entr"
_DEPENDENCE_TAGS = "lde hde lgce hgce ldlge ldhge hdlge hdhge glnu glnu_norm dcnu dcnu_norm dc_perc "
_DEPENDENCE_TAGS += "gl_var dc_var dc_entr dc_energy"


def run_length_matrices(levels: Levels, longest: int) -> NDArray:
    """Per direction, the runs by grey level and length. No run can be longer than `longest`."""
    counts = np.zeros((len(levels.steps), levels.count + 1, longest + 1), np.uint32)
    _count_runs(levels.flat, levels.at, levels.steps, np.zeros(len(levels.flat), np.uint32), counts)
    return counts[:, 1:, 1 : np.flatnonzero(counts.any(axis=(0, 1)))[-1] + 1]


def run_length_features(counts: NDArray) -> PerMatrix:
    return _size_features(counts, np.arange(1.0, counts.shape[2] + 1), _RUN_TAGS)


def size_zone_matrix(levels: Levels) -> tuple[NDArray, NDArray]:
    """The zones by grey level and size, and the size that each column stands for."""
    zones = np.empty((len(levels.at), 2), np.int64)
    found = _find_zones(levels.flat.copy(), levels.at, levels.steps, np.empty_like(levels.at), zones)
    sizes, column = np.unique(zones[:found, 1], return_inverse=True)
    counts = np.bincount((zones[:found, 0] - 1) * len(sizes) + column, minlength=levels.count * len(sizes))
    return counts.reshape(1, levels.count, len(sizes)), sizes.astype(float)


def size_zone_features(counts: NDArray, sizes: NDArray) -> PerMatrix:
    return _size_features(counts, sizes, _ZONE_TAGS)


def dependence_features(counts: NDArray) -> PerMatrix:
    """Column k counts the voxels with k equal neighbours; IBSI numbers it k + 1."""
    features = _size_features(counts, np.arange(1.0, counts.shape[2] + 1), _DEPENDENCE_TAGS)
    # Every voxel has a neighbourhood, complete or not, so the share that is counted is always 1.
    return features | {"dc_perc": np.ones(len(counts))}


def _size_features(counts: NDArray, size: NDArray, tags: str) -> PerMatrix:
    total = counts.sum(axis=(1, 2), dtype=float)
    p = counts / total[:, None, None]
    level = np.arange(1.0, counts.shape[1] + 1)
    p_level, p_size, p_flat = p.sum(axis=2), p.sum(axis=1), p.reshape(len(p), -1)
    small, large, low, high = 1 / size**2, size**2, 1 / level**2, level**2
    mean_size, size_variance = mean_and_variance(p_size, size)
    level_uniformity, size_uniformity = (p_level**2).sum(axis=1), (p_size**2).sum(axis=1)
    values = [
        p_size @ small,
        p_size @ large,
        p_level @ low,
        p_level @ high,
        p @ small @ low,
        p @ small @ high,
        p @ large @ low,
        p @ large @ high,
        level_uniformity * total,
        level_uniformity,
        size_uniformity * total,
        size_uniformity,
        1 / mean_size,  # runs or zones per voxel
        mean_and_variance(p_level, level)[1],
        size_variance,
        entropy(p_flat),
        (p_flat**2).sum(axis=1),
    ]
    return dict(zip(tags.split(), values, strict=False))


@njit(cache=True, nogil=True)
def _count_runs(flat: NDArray, at: NDArray, steps: NDArray, length: NDArray, counts: NDArray) -> None:
    # Positions ascend, so a voxel's predecessor already knows how long its run is so far. Multiplying by
    # the comparisons avoids branches, which noisy texture would mispredict.
    for direction in range(len(steps)):
        matrix, step = counts[direction], steps[direction]
        for position in at:
            level = flat[position]
            length[position] = 1 + length[position - step] * (flat[position - step] == level)
            matrix[level, length[position]] += flat[position + step] != level


@njit(cache=True, nogil=True)
def _find_zones(unvisited: NDArray, at: NDArray, steps: NDArray, queue: NDArray, zones: NDArray) -> int:
    """Fill `zones` with each zone's level and size, and return how many there are."""
    found = 0
    for seed in at:
        level = unvisited[seed]
        if level == 0:
            continue
        unvisited[seed], queue[0] = 0, seed
        visited, size = 0, 1
        while visited < size:
            for step in steps:
                for neighbour in (queue[visited] + step, queue[visited] - step):
                    if unvisited[neighbour] == level:
                        unvisited[neighbour], queue[size] = 0, neighbour
                        size += 1
            visited += 1
        zones[found, 0], zones[found, 1] = level, size
        found += 1
    return found
