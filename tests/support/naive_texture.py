"""IBSI's texture matrices, counted the slow and obvious way. Levels are 0 outside the region."""

from collections import Counter
from itertools import product

import numpy as np
from scipy import ndimage

NEIGHBOURS = [step for step in product((-1, 0, 1), repeat=3) if any(step)]


def level_at(levels, index):
    return levels[tuple(index)] if all(0 <= i < n for i, n in zip(index, levels.shape, strict=True)) else 0


def pairs(levels, step):
    found = Counter()
    for index, sign in product(np.argwhere(levels), (1, -1)):
        if other := level_at(levels, index + sign * step):
            found[levels[tuple(index)], other] += 1
    return found


def runs(levels, step):
    found = Counter()
    for index in np.argwhere(levels):
        level, length = levels[tuple(index)], 1
        if level_at(levels, index - step) != level:
            while level_at(levels, index + length * step) == level:
                length += 1
            found[level, length] += 1
    return found


def zones(levels):
    return Counter(
        (level, size)
        for level in np.unique(levels[levels > 0])
        for size in np.bincount(ndimage.label(levels == level, np.ones((3, 3, 3)))[0].ravel())[1:]
    )


def neighbourhoods(levels):
    """Each voxel's level, and those of its neighbours in the region."""
    for index in np.argwhere(levels):
        yield levels[tuple(index)], [v for step in NEIGHBOURS if (v := level_at(levels, index + step))]
