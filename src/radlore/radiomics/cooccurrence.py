"""Grey level co-occurrence features (IBSI section 3.6)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import STRETCH, kernel
from radlore.radiomics.formulas import entropy, mean_and_variance
from radlore.radiomics.levels import Levels


class Cooccurrence(NamedTuple):
    joint_max: float
    joint_avg: float
    joint_var: float
    joint_entr: float
    diff_avg: float
    diff_var: float
    diff_entr: float
    sum_avg: float
    sum_var: float
    sum_entr: float
    energy: float
    contrast: float
    dissimilarity: float
    inv_diff: float
    inv_diff_norm: float
    inv_diff_mom: float
    inv_diff_mom_norm: float
    inv_var: float
    corr: float
    auto_corr: float
    clust_tend: float
    clust_shade: float
    clust_prom: float
    info_corr1: float
    info_corr2: float
    inertia: float


def cooccurrence_matrix(levels: Levels, steps: NDArray) -> NDArray:
    """The symmetric matrix of the pairs that lie one of `steps` apart."""
    counts = np.zeros((levels.count + 1, levels.count + 1), np.uint32)
    _count_pairs(levels.flat, levels.layout.at, levels.values, steps, counts)
    one_way = counts[1:, 1:].astype(float)
    return one_way + one_way.T


def cooccurrence_features(matrix: NDArray) -> Cooccurrence:
    """All NaN for a matrix that holds no pair."""
    n, pairs = len(matrix), matrix.sum()
    if pairs == 0:
        return Cooccurrence._make([np.nan] * len(Cooccurrence._fields))
    return _formulas(matrix, pairs, np.zeros(n), np.zeros(n), np.zeros(2 * n - 1))


@kernel
def _formulas(matrix: NDArray, pairs: float, p_level: NDArray, p_diff: NDArray, p_sum: NDArray) -> Cooccurrence:
    """The three arrays come empty, to hold the distributions of i, |i - j| and i + j."""
    n = len(matrix)
    joint_max = joint_entropy = energy = 0.0
    for i in range(n):
        for j in range(i + 1):
            if matrix[i, j]:
                p = matrix[i, j] / pairs
                both = p if i == j else 2 * p  # the cell and its mirror image
                p_level[i] += both / 2
                p_level[j] += both / 2
                p_diff[i - j] += both
                p_sum[i + j] += both
                joint_max = max(joint_max, p)
                joint_entropy -= both * np.log2(p)
                energy += both * p
    mean, variance = mean_and_variance(p_level, 1.0)
    diff_mean, diff_variance = mean_and_variance(p_diff, 0.0)
    sum_mean, sum_variance = mean_and_variance(p_sum, 2.0)

    contrast = inv_diff = inv_diff_norm = inv_diff_mom = inv_diff_mom_norm = inv_var = shade = prominence = 0.0
    for k in range(n):
        contrast += p_diff[k] * k * k
        inv_diff += p_diff[k] / (1 + k)
        inv_diff_norm += p_diff[k] / (1 + k / n)
        inv_diff_mom += p_diff[k] / (1 + k * k)
        inv_diff_mom_norm += p_diff[k] / (1 + k * k / (n * n))
        inv_var += p_diff[k] / (k * k) if k else 0.0
    for k in range(2 * n - 1):
        shade += p_sum[k] * (k + 2 - sum_mean) ** 3
        prominence += p_sum[k] * (k + 2 - sum_mean) ** 4

    covariance, level_entropy = sum_variance / 2 - variance, entropy(p_level)
    # For a symmetric matrix, both of IBSI's HXY1 and HXY2 equal twice the marginal entropy.
    mutual_information = max(2 * level_entropy - joint_entropy, 0.0)
    varied = 1.0 if level_entropy > 1e-12 else np.nan
    return Cooccurrence(
        joint_max=joint_max,
        joint_avg=mean,
        joint_var=variance,
        joint_entr=joint_entropy,
        diff_avg=diff_mean,
        diff_var=diff_variance,
        diff_entr=entropy(p_diff),
        sum_avg=sum_mean,
        sum_var=sum_variance,
        sum_entr=entropy(p_sum),
        energy=energy,
        contrast=contrast,
        dissimilarity=diff_mean,
        inv_diff=inv_diff,
        inv_diff_norm=inv_diff_norm,
        inv_diff_mom=inv_diff_mom,
        inv_diff_mom_norm=inv_diff_mom_norm,
        inv_var=inv_var,
        corr=varied * covariance / variance,
        auto_corr=covariance + mean * mean,
        clust_tend=sum_variance,
        clust_shade=shade,
        clust_prom=prominence,
        info_corr1=-varied * mutual_information / level_entropy,
        info_corr2=np.sqrt(1 - np.exp(-2 * mutual_information)),
        inertia=contrast,
    )


@kernel
def _count_pairs(flat: NDArray, at: NDArray, values: NDArray, steps: NDArray, counts: NDArray) -> None:
    # Pairs that leave the region land in column 0, which is cheaper than a test.
    for first in range(0, len(at), STRETCH):
        positions, levels = at[first : first + STRETCH], values[first : first + STRETCH]
        # Four steps to a pass share the look-up of each voxel's position and row.
        for k in range(0, len(steps) - 3, 4):
            a, b, c, d = flat[steps[k] :], flat[steps[k + 1] :], flat[steps[k + 2] :], flat[steps[k + 3] :]
            for i in range(len(positions)):
                position, level = positions[i], levels[i]
                counts[level, a[position]] += 1
                counts[level, b[position]] += 1
                counts[level, c[position]] += 1
                counts[level, d[position]] += 1
        for step in steps[len(steps) // 4 * 4 :]:
            for i in range(len(positions)):
                counts[levels[i], flat[positions[i] + step]] += 1
