"""Runs of one grey level (IBSI section 3.7).

Nearly all runs are short, and their lengths are found for many voxels at once. Only long ones are walked.
"""

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import STRETCH, kernel
from radlore.radiomics.levels import Levels
from radlore.radiomics.sizes import Counts


def run_lengths(levels: Levels, steps: NDArray, *, merged: bool = False) -> list[Counts]:
    """The runs along each of up to 13 steps, or along all of them together."""
    runs = np.zeros((1 if merged else len(steps), levels.count + 1, max(*levels.layout.inside.shape, 4) + 1))
    threes = np.zeros((levels.count + 1, 5, 64), np.uint32)
    marks = np.empty((3, STRETCH), np.uint16)
    _count_runs(levels.alike(steps), levels.layout.at, levels.values, steps, marks, threes, runs)
    # Every voxel that is in no longer run is a run of its own.
    times, lengths = len(steps) // len(runs), np.arange(float(runs.shape[2]))
    runs[:, :, 1] = times * levels.histogram - runs @ lengths
    return [Counts(matrix, lengths[1:], times * len(levels.values)) for matrix in runs[:, 1:, 1:].copy()]


@kernel
def _count_runs(
    alike: NDArray, at: NDArray, levels: NDArray, steps: NDArray, marks: NDArray, threes: NDArray, runs: NDArray
) -> None:
    """Count the runs of two voxels or more, each at its first voxel.

    Short ones go to `threes` first: by level, group of three directions, and those directions' bits of `marks`.
    """
    i, last, ones, twos, long = 0, len(runs) - 1, marks[0], marks[1], marks[2]
    while i < len(at):
        start = at[i]
        count = np.int64(min(np.uint64(len(long)), at[-1] + np.uint64(1) - start))
        ones[:], twos[:], long[:] = 0, 0, 0
        for direction, step in enumerate(steps):
            _mark_runs(alike[start:], np.int64(step), count, np.uint16(1 << direction), ones, twos, long)
        while i < len(at) and at[i] < start + np.uint64(count):
            level, p = levels[i], at[i] - start
            one, two, directions = np.int64(ones[p]), np.int64(twos[p]) << 3, long[p]
            for group in range(5):
                threes[level, group, np.uint32(one >> 3 * group & 7 | two >> 3 * group & 56)] += 1
            for direction in range(len(steps) if directions else 0):
                if directions >> direction & 1:
                    length = np.uint64(5)
                    while alike[at[i] + length * steps[direction]] >> direction & 1:
                        length += np.uint64(1)
                    runs[min(direction, last), level, length] += 1
            i += 1
    for row in range(len(threes)):
        for group in range(5):
            for bits in range(1, 64):
                if threes[row, group, bits]:
                    for k in range(3):
                        more = bits >> k & 1 | bits >> k + 2 & 2
                        runs[min(3 * group + k, last), row, 1 + more] += threes[row, group, bits] * (more > 0)


@kernel
def _mark_runs(
    alike: NDArray, step: np.int64, count: np.int64, bit: np.uint16, ones: NDArray, twos: NDArray, long: NDArray
) -> None:
    """Where a run of 2 to 4 starts, put its length less one, in binary, into the direction's `bit` of `ones` and
    `twos`. Where a longer one does, set that bit of `long`."""
    second, third, fourth, fifth = alike[step:], alike[2 * step :], alike[3 * step :], alike[4 * step :]
    for p in range(count):
        two = ~alike[p] & second[p] & bit
        three = two & third[p]
        four = three & fourth[p]
        five = four & fifth[p]
        ones[p] |= two ^ three ^ four ^ five
        twos[p] |= three ^ five
        long[p] |= five
