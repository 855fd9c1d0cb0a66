"""Run length, size zone, distance zone and dependence features (IBSI sections 3.7 to 3.9 and 3.11).

All four count things by grey level and by size, and ask the same questions of the counts.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel
from radlore.radiomics.formulas import Features, averaged, mean_and_variance

# IBSI's tags for the fields of `Sizes`, in their order.
_TAGS = {
    "rlm": "sre lre lgre hgre srlge srhge lrlge lrhge glnu glnu_norm rlnu rlnu_norm r_perc gl_var rl_var rl_entr",
    "szm": "sze lze lgze hgze szlge szhge lzlge lzhge glnu glnu_norm zsnu zsnu_norm z_perc gl_var zs_var zs_entr",
    "dzm": "sde lde lgze hgze sdlge sdhge ldlge ldhge glnu glnu_norm zdnu zdnu_norm z_perc gl_var zd_var zd_entr",
    "ngl": "lde hde lgce hgce ldlge ldhge hdlge hdhge glnu glnu_norm dcnu dcnu_norm dc_perc gl_var dc_var dc_entr "
    "dc_energy",
}
_TAGS_IN_ORDER = {family: tags.split() for family, tags in _TAGS.items()}


class Counts(NamedTuple):
    """Row i counts the things of grey level i + 1, and column j those of size `sizes[j]`, among so many `voxels`."""

    matrix: NDArray
    sizes: NDArray
    voxels: float

    @classmethod
    def by_size(cls, matrix: NDArray, voxels: float) -> "Counts":
        """For columns of size 1, 2, 3 and so on."""
        return cls(matrix.astype(float), np.arange(1.0, matrix.shape[1] + 1), voxels)


class Sizes(NamedTuple):
    small: float
    large: float
    low: float
    high: float
    small_low: float
    small_high: float
    large_low: float
    large_high: float
    level_nonuniformity: float
    level_nonuniformity_norm: float
    size_nonuniformity: float
    size_nonuniformity_norm: float
    per_voxel: float
    level_variance: float
    size_variance: float
    entropy: float
    energy: float


def size_features(family: str, matrices: Iterable[Counts]) -> Features:
    """The mean over the matrices, under the family's tags."""
    rows = [_formulas(m, sizes, float(voxels), np.zeros(len(m)), np.zeros(len(sizes))) for m, sizes, voxels in matrices]
    return dict(zip(_TAGS_IN_ORDER[family], rows[0] if len(rows) == 1 else averaged(rows).values(), strict=False))


@kernel
def _formulas(matrix: NDArray, sizes: NDArray, voxels: float, p_level: NDArray, p_size: NDArray) -> Sizes:
    """The last two arrays come empty, to hold the marginal distributions."""
    total = 0.0
    for i in range(len(p_level)):
        for j in range(len(p_size)):
            p_size[j] += matrix[i, j]
    for j in range(len(p_size)):
        total += p_size[j]

    small_low = small_high = large_low = large_high = bits = energy = 0.0
    low = high = level_uniformity = 0.0
    for i in range(len(p_level)):
        level2 = (i + 1.0) ** 2
        for j in range(len(p_size)):
            if matrix[i, j]:
                p, size2 = matrix[i, j] / total, sizes[j] ** 2
                p_level[i] += p
                small_low += p / (size2 * level2)
                small_high += p * level2 / size2
                large_low += p * size2 / level2
                large_high += p * size2 * level2
                bits -= p * np.log2(p)
                energy += p * p
        low += p_level[i] / level2
        high += p_level[i] * level2
        level_uniformity += p_level[i] ** 2

    small = large = size_uniformity = mean_size = size_variance = 0.0
    for j in range(len(p_size)):
        p_size[j] /= total
        small += p_size[j] / sizes[j] ** 2
        large += p_size[j] * sizes[j] ** 2
        size_uniformity += p_size[j] ** 2
        mean_size += p_size[j] * sizes[j]
    for j in range(len(p_size)):
        size_variance += p_size[j] * (sizes[j] - mean_size) ** 2
    return Sizes(
        small=small,
        large=large,
        low=low,
        high=high,
        small_low=small_low,
        small_high=small_high,
        large_low=large_low,
        large_high=large_high,
        level_nonuniformity=level_uniformity * total,
        level_nonuniformity_norm=level_uniformity,
        size_nonuniformity=size_uniformity * total,
        size_nonuniformity_norm=size_uniformity,
        per_voxel=total / voxels,
        level_variance=mean_and_variance(p_level, 1.0)[1],
        size_variance=size_variance,
        entropy=bits,
        energy=energy,
    )
