"""The one function that moves voxels between grids, and its use for masks."""

import math
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError, warn
from radlore.core.grid import TIE_BREAK_MM, Grid, box_between, box_shape, box_start
from radlore.core.volume import Mask, Volume

Interpolation: TypeAlias = Literal["nearest", "linear", "cubic"]

MAX_VOXELS = 200_000_000

_SAME_AXES = np.eye(3)
_SPLINE_REACH = 16  # voxels; a voxel's hold on a cubic spline falls by 0.27 with each


def resample(volume: Volume, onto: Grid, interpolation: Interpolation, *, fill: float = 0.0) -> NDArray:
    """The volume's values at the voxel centres of `onto`, reading only the region that they need.

    An edge voxel holds for its whole width; past that the value is `fill`.
    """
    require_room(onto.shape)
    mapping = volume.grid.inverse @ onto.affine
    steps = mapping.round()
    if (np.abs(mapping - steps) @ [*onto.shape, 1]).max() < 1e-3:  # every voxel centre falls on a voxel centre
        interpolation = "nearest"
        start, stop = steps[:3, 3], steps[:3, 3] + onto.shape
        if (steps[:3, :3] == _SAME_AXES).all() and (start >= 0).all() and (stop <= volume.grid.shape).all():
            return np.array(volume.read(box_between(start, stop)), dtype=float, order="C")
    box = volume.grid.box_around(onto, _SPLINE_REACH if interpolation == "cubic" else 0)
    if 0 in box_shape(box):
        return np.full(onto.shape, float(fill))
    mapping[:3, 3] -= box_start(box)
    if interpolation == "nearest":
        mapping[:3, 3] += volume.grid.inverse[:3, :3] @ TIE_BREAK_MM
    from radlore.core.interpolation import interpolate

    source, moved = np.array(volume.read(box), dtype=float, order="C"), np.empty(onto.shape)
    interpolate(source, mapping, interpolation == "linear", np.nan if interpolation == "cubic" else float(fill), moved)
    if interpolation == "cubic":
        from scipy.ndimage import affine_transform

        return np.where(np.isnan(moved), fill, affine_transform(source, mapping, 0, onto.shape, order=3, mode="mirror"))
    return moved


def require_room(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_VOXELS:
        raise DataError(
            f"The region would have {' x '.join(map(str, shape))} voxels, over the limit of "
            f"{MAX_VOXELS:,}. Check the mask and the voxel spacing.",
            "region too large",
        )


def resample_mask(mask: Mask, onto: Grid, interpolation: Interpolation = "nearest") -> Mask:
    """The mask on another grid, matched in millimetres and cut at one half."""
    if mask.grid.frame and onto.frame and mask.grid.frame != onto.frame:
        raise DataError(
            "The mask and the image are in different frames of reference. Align them first.", "images not registered"
        )
    if mask.grid.equals(onto):
        return Mask(onto, mask.box, mask.voxels)
    share = mask.share_inside(onto)
    if share == 0:
        centre = onto.to_mm((np.array(onto.shape) - 1) / 2)
        raise DataError(
            f"The mask misses its image: they are centred {np.linalg.norm(mask.centre_mm - centre):.0f} mm "
            "apart. Check that both come from the same scan and kept their origin.",
            "mask misses the image",
        )
    if share < 1:
        warn(f"{1 - share:.1%} of the mask lies outside the image and was left out.")
    box = onto.box_around(mask.bounds)
    # The allowance keeps a voxel exactly on the boundary inside, however a header was rounded.
    inside = resample(mask.as_volume(), onto.crop(box), interpolation) >= 0.5 - 1e-4
    if not inside.any():
        raise DataError(
            f"The mask ({mask.volume_mm3:.1f} mm3) holds no voxel centre of a grid of "
            f"{' x '.join(f'{s:.3g}' for s in onto.spacing_mm)} mm. Check the contour, or use a finer spacing.",
            "mask too small",
        )
    return Mask.from_array(inside, onto, box)
