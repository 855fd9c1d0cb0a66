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
    _count_runs(
        levels.flat, levels.layout.at, steps, np.empty(STRETCH, np.uint32), np.empty(STRETCH, np.uint16), threes, runs
    )
    # Every voxel that is in no longer run is a run of its own.
    times, lengths = len(steps) // len(runs), np.arange(float(runs.shape[2]))
    runs[:, :, 1] = times * levels.histogram - runs @ lengths
    return [Counts(matrix, lengths[1:], times * len(levels.values)) for matrix in runs[:, 1:, 1:].copy()]


@kernel
def _count_runs(
    flat: NDArray, at: NDArray, steps: NDArray, short: NDArray, long: NDArray, threes: NDArray, runs: NDArray
) -> None:
    """Count the runs of two voxels or more, each at its first voxel.

    Short ones go to `threes` first: by level, group of three directions, and those directions' bits of `short`.
    """
    i, last = 0, len(runs) - 1
    while i < len(at):
        start = at[i]
        count = np.int64(min(np.uint64(len(short)), at[-1] + np.uint64(1) - start))
        short[:], long[:] = 0, 0
        for direction, step in enumerate(steps):
            _mark_runs(flat[start - step :], np.int64(step), count, direction, short, long)
        while i < len(at) and at[i] < start + np.uint64(count):
            level, lengths, directions = flat[at[i]], short[at[i] - start], long[at[i] - start]
            for group in range(5):
                threes[level, group, np.uint32(np.int64(lengths) >> 6 * group & 63)] += 1
            for direction in range(len(steps) if directions else 0):
                if directions >> direction & 1:
                    length = np.uint64(5)
                    while flat[at[i] + length * steps[direction]] == level:
                        length += np.uint64(1)
                    runs[min(direction, last), level, length] += 1
            i += 1
    for row in range(len(threes)):
        for group in range(5):
            for bits in range(1, 64):
                if threes[row, group, bits]:
                    for k in range(3):
                        more = bits >> 2 * k & 3
                        runs[min(3 * group + k, last), row, 1 + more] += threes[row, group, bits] * (more > 0)


@kernel
def _mark_runs(behind: NDArray, step: np.int64, count: np.int64, direction: int, short: NDArray, long: NDArray) -> None:
    """For the voxels one step after `behind`. Where a run of 2 to 4 starts, put its length less one in the
    direction's two bits of `short`; where a longer one does, set the direction's bit of `long`."""
    here, second, third = behind[step:], behind[2 * step :], behind[3 * step :]
    fourth, fifth, unit, bit = behind[4 * step :], behind[5 * step :], 1 << 2 * direction, np.uint16(1 << direction)
    for p in range(count):
        two = (behind[p] != here[p]) & (second[p] == here[p])
        three = two & (third[p] == here[p])
        four = three & (fourth[p] == here[p])
        five = four & (fifth[p] == here[p])
        more = np.uint32(3 * unit) if four else np.uint32(2 * unit) if three else np.uint32(unit)
        short[p] |= more if two ^ five else np.uint32(0)
        long[p] |= bit if five else np.uint16(0)
