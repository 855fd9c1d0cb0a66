"""Small changes to a contour, of the size by which two observers differ."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from radlore.core.errors import DataError
from radlore.core.grid import box_between, box_start
from radlore.core.margins import ring
from radlore.core.volume import Mask

Nudge: TypeAlias = Literal["left", "right", "back", "front", "up", "down", "grown", "shrunk"]

NUDGES: tuple[Nudge, ...] = get_args(Nudge)
_STEP_MM = 1.0


def nudged(mask: Mask, how: Nudge) -> Mask:
    """By a millimetre, or by one voxel where that is more. What leaves the image is lost."""
    grid = mask.grid
    if how in ("grown", "shrunk"):
        step_mm = max(_STEP_MM, *grid.upright().spacing_mm[:2])
        return ring(mask, -np.inf, step_mm if how == "grown" else -step_mm)
    direction, backwards = divmod(NUDGES.index(how), 2)
    axis, flipped = (part[direction] for part in grid.turn)
    first = box_start(mask.box)
    first[axis] += max(round(_STEP_MM / grid.spacing_mm[axis] + 1e-3), 1) * (1 if flipped == backwards else -1)
    start, stop = np.maximum(first, 0), np.minimum(first + mask.voxels.shape, grid.shape)
    if (stop <= start).any():
        raise DataError("The shifted mask is outside the image.", "mask misses the image")
    return Mask.from_array(mask.voxels[box_between(start - first, stop - first)], grid, box_between(start, stop))
