"""Runs of one grey level (IBSI section 3.7)."""

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel
from radlore.radiomics.levels import Levels
from radlore.radiomics.sizes import Counts


def run_lengths(levels: Levels, steps: NDArray) -> Counts:
    """The runs along all of `steps` together."""
    counts = np.zeros((levels.count + 1, max(levels.layout.inside.shape) + 1), np.uint32)
    _count_runs(levels.flat, levels.layout.at, levels.values, steps, np.empty(len(levels.flat), np.uint32), counts)
    return Counts.by_size(counts[1:, 1:], len(steps) * len(levels.values))


@kernel
def _count_runs(flat: NDArray, at: NDArray, values: NDArray, steps: NDArray, length: NDArray, counts: NDArray) -> None:
    # Positions ascend, so a voxel's predecessor already knows how long its run is so far. Multiplying by
    # the comparisons avoids branches, which noisy texture would mispredict.
    for step in steps:
        for i in range(len(at)):
            position, level = at[i], values[i]
            so_far = np.uint32(1 + length[position - step] * (flat[position - step] == level))
            length[position] = so_far
            counts[level, so_far] += flat[position + step] != level
