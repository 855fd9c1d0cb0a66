"""IBSI's texture matrices, counted the slow and obvious way. Levels are 0 outside the region."""

from collections import Counter
from itertools import product

import numpy as np
from scipy import ndimage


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


def zones(levels, shape, flat):
    """Each zone's level, size and least distance from outside the shape; in 3D, or within axial slices."""
    touching, faces = np.ones((3, 3, 3), bool), ndimage.generate_binary_structure(3, 1)
    if flat:
        touching[:, :, ::2] = faces[:, :, ::2] = False
    depth = np.zeros(shape.shape, int)
    while shape.any():
        depth, shape = depth + shape, ndimage.binary_erosion(shape, faces)
    for level in np.unique(levels[levels > 0]):
        labels, count = ndimage.label(levels == level, touching)
        yield from ((level, (labels == k + 1).sum(), depth[labels == k + 1].min()) for k in range(count))


def neighbourhoods(levels, distance):
    """Each voxel's level, and those of its neighbours in the region."""
    around = [step for step in product(range(-distance, distance + 1), repeat=3) if any(step)]
    for index in np.argwhere(levels):
        yield levels[tuple(index)], [v for step in around if (v := level_at(levels, index + step))]
