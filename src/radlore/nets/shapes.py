"""How large a patch has to be. Preparing one needs this, and no torch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from radlore.nets.settings import Augmentation

# Each of the node network's convolutions: its kernel, and whether padding keeps the size.
NODE_CONVOLUTIONS = (
    [((5, 5, 5), False)]
    + [((3, 3, 3), False)] * 5
    + [((2, 2, 2), False)]
    + [((3, 3, 3), True)] * 2
    + [((3, 3, 1), True)] * 3
)
NODE_POOL_AFTER = {5: 2, 8: 3}  # by the convolution's number, the pooling's width; its stride is 2


def final_shape(patch: Sequence[int]) -> list[int]:
    """The size of the node network's last maps, which is below 1 when the patch is too small."""
    shape = list(patch)
    for number, (kernel, padded) in enumerate(NODE_CONVOLUTIONS, start=1):
        if not padded:
            shape = [n - k + 1 for n, k in zip(shape, kernel, strict=True)]
        if number in NODE_POOL_AFTER:
            shape = [(n - NODE_POOL_AFTER[number]) // 2 + 1 for n in shape]
    return shape


def margin_needed(how: Augmentation, shape: Sequence[int], spacing_mm: Sequence[float]) -> NDArray:
    """How many voxels past the patch augmentation can look, along each axis."""
    half_mm = (np.array(shape) / 2 + how.max_shift) * spacing_mm
    other_mm = np.maximum(np.roll(half_mm, 1), np.roll(half_mm, 2))
    angle = np.minimum(math.radians(how.max_rotation_degrees), np.arctan2(other_mm, half_mm))
    reach = (half_mm * np.cos(angle) + other_mm * np.sin(angle)) / spacing_mm
    return np.ceil((reach - np.array(shape) / 2).round(6)).astype(int)
