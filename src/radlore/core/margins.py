"""Margins and rings about a region, in millimetres."""

import math

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError, warn
from radlore.core.grid import box_between, box_shape, box_start
from radlore.core.resample import require_room
from radlore.core.volume import Mask


def ring(mask: Mask, inner_mm: float, outer_mm: float) -> Mask:
    """The region grown by `outer_mm`, less the region grown by `inner_mm`. Negative distances shrink it.

    Distances are between voxel centres. With an `inner_mm` of minus infinity, nothing is taken away.
    """
    grid = mask.grid
    margin = np.ceil(max(outer_mm, 0) / grid.spacing_mm).astype(int) + 1
    require_room(tuple(box_shape(mask.box) + 2 * margin))
    padded, first = np.pad(mask.voxels, np.column_stack([margin, margin])), box_start(mask.box) - margin
    voxels = _grown(padded, outer_mm, grid.spacing_mm) & ~_grown(padded, inner_mm, grid.spacing_mm)
    start, stop = np.maximum(first, 0), np.minimum(first + padded.shape, grid.shape)
    kept = voxels[box_between(start - first, stop - first)]
    if not kept.any():
        asked = f"ring from {inner_mm:g} to {outer_mm:g}" if math.isfinite(inner_mm) else f"margin of {outer_mm:g}"
        raise DataError(
            f"A {asked} mm leaves no voxel of {' x '.join(f'{s:.3g}' for s in grid.spacing_mm)} mm. "
            "Change it, or use a finer spacing.",
            "mask too small",
        )
    if (lost := 1 - kept.sum() / voxels.sum()) > 0:
        warn(f"{lost:.1%} of the grown region lies outside the image and was left out.")
    return Mask.from_array(kept, grid, box_between(start, stop))


def _grown(voxels: NDArray, by_mm: float, spacing_mm: NDArray) -> NDArray:
    from scipy.ndimage import distance_transform_edt

    if by_mm in (0, -math.inf):
        return voxels & (by_mm == 0)
    # The allowance keeps a distance of whole voxels from turning on how a header was rounded.
    near = distance_transform_edt(voxels ^ (by_mm > 0), spacing_mm) <= abs(by_mm) + 1e-4
    return near if by_mm > 0 else ~near
