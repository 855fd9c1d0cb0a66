"""Grey level co-occurrence features (IBSI section 3.6)."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from radlore.radiomics.formulas import PerMatrix, entropy, mean_and_variance
from radlore.radiomics.levels import Levels


def cooccurrence_matrices(levels: Levels, distance: int = 1) -> NDArray:
    """A symmetric matrix of counts per direction. The border must be as wide as the distance."""
    counts = np.zeros((len(levels.steps), levels.count + 1, levels.count + 1), np.uint32)
    _count_pairs(levels.flat, levels.at, levels.steps * np.uint64(distance), counts)
    return counts[:, 1:, 1:] + counts[:, 1:, 1:].transpose(0, 2, 1)


def cooccurrence_features(counts: NDArray) -> PerMatrix:
    """A value per matrix; NaN for a matrix that holds no pair."""
    matrices, n, _ = counts.shape
    p_level, p_diff, p_sum = np.zeros((matrices, n)), np.zeros((matrices, n)), np.zeros((matrices, 2 * n - 1))
    joint = np.zeros((3, matrices))
    _marginals(np.ascontiguousarray(counts, np.uint32), p_level, p_diff, p_sum, joint)
    joint_max, joint_entropy, energy = joint
    level, diff, total = np.arange(1.0, n + 1), np.arange(0.0, n), np.arange(2.0, 2 * n + 1)
    mean, variance = mean_and_variance(p_level, level)
    diff_mean, diff_variance = mean_and_variance(p_diff, diff)
    sum_mean, sum_variance = mean_and_variance(p_sum, total)
    centred_sum = total - sum_mean[:, None]
    covariance = sum_variance / 2 - variance
    contrast = p_diff @ diff**2
    level_entropy = entropy(p_level)
    # For a symmetric matrix, both of IBSI's HXY1 and HXY2 equal twice the marginal entropy.
    mutual_information = np.maximum(2 * level_entropy - joint_entropy, 0)
    varied = np.where(level_entropy > 1e-12, 1, np.nan)
    features = {
        "joint_max": joint_max,
        "joint_avg": mean,
        "joint_var": variance,
        "joint_entr": joint_entropy,
        "diff_avg": diff_mean,
        "diff_var": diff_variance,
        "diff_entr": entropy(p_diff),
        "sum_avg": sum_mean,
        "sum_var": sum_variance,
        "sum_entr": entropy(p_sum),
        "energy": energy,
        "contrast": contrast,
        "dissimilarity": diff_mean,
        "inv_diff": p_diff @ (1 / (1 + diff)),
        "inv_diff_norm": p_diff @ (1 / (1 + diff / n)),
        "inv_diff_mom": p_diff @ (1 / (1 + diff**2)),
        "inv_diff_mom_norm": p_diff @ (1 / (1 + (diff / n) ** 2)),
        "inv_var": p_diff[:, 1:] @ (1 / diff[1:] ** 2),
        "corr": varied * covariance / variance,
        "auto_corr": covariance + mean**2,
        "clust_tend": sum_variance,
        "clust_shade": (p_sum * centred_sum * centred_sum**2).sum(axis=1),
        "clust_prom": (p_sum * (centred_sum**2) ** 2).sum(axis=1),
        "info_corr1": -varied * mutual_information / level_entropy,
        "info_corr2": np.sqrt(1 - np.exp(-2 * mutual_information)),
        "inertia": contrast,
    }
    has_pairs = np.where(energy > 0, 1, np.nan)
    return {name: values * has_pairs for name, values in features.items()}


@njit(cache=True, nogil=True)
def _count_pairs(flat: NDArray, at: NDArray, steps: NDArray, counts: NDArray) -> None:
    # Pairs that leave the region land in column 0, which is cheaper than a test.
    for direction in range(len(steps)):
        matrix, step = counts[direction], steps[direction]
        for position in at:
            matrix[flat[position], flat[position + step]] += 1


@njit(cache=True, nogil=True)
def _marginals(counts: NDArray, p_level: NDArray, p_diff: NDArray, p_sum: NDArray, joint: NDArray) -> None:
    """Fill the distributions of i, |i - j| and i + j, and each matrix's maximum, entropy and energy."""
    for m in range(len(counts)):
        pairs = counts[m].sum()
        for i in range(counts.shape[1]):
            for j in range(i + 1):
                if counts[m, i, j]:
                    p = counts[m, i, j] / pairs
                    both = p if i == j else 2 * p  # the cell and its mirror image
                    p_level[m, i] += both / 2
                    p_level[m, j] += both / 2
                    p_diff[m, i - j] += both
                    p_sum[m, i + j] += both
                    joint[0, m] = max(joint[0, m], p)
                    joint[1, m] -= both * np.log2(p)
                    joint[2, m] += both * p
