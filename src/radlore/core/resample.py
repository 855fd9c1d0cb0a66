"""The one function that moves voxels between grids, and its use for masks."""

from typing import Literal, TypeAlias

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from radlore.core.errors import DataError, warn
from radlore.core.grid import TIE_BREAK_MM, Grid, box_between, box_shape
from radlore.core.volume import Mask, Volume

Interpolation: TypeAlias = Literal["nearest", "linear", "cubic"]

MAX_VOXELS = 200_000_000

# Each interpolator, and how many more voxels it must see. A spline's reach decays by 0.27 a voxel.
_INTERPOLATORS = {
    "nearest": (sitk.sitkNearestNeighbor, 0),
    "linear": (sitk.sitkLinear, 0),
    "cubic": (sitk.sitkBSpline, 16),
}


def resample(volume: Volume, onto: Grid, interpolation: Interpolation, *, fill: float = 0.0) -> NDArray:
    """The volume's values at the voxel centres of `onto`, reading only the region that they need.

    An edge voxel holds for its whole width; past that the value is `fill`.
    """
    require_room(onto)
    steps = _whole_steps(volume.grid, onto)
    if steps is not None:
        interpolation = "nearest"
        start, stop = steps[:3, 3], steps[:3, 3] + onto.shape
        if (steps[:3, :3] == np.eye(3)).all() and (start >= 0).all() and (stop <= volume.grid.shape).all():
            return np.array(volume.read(box_between(start, stop)), dtype=float, order="C")
    interpolator, reach = _INTERPOLATORS[interpolation]
    box = volume.grid.box_around(onto, reach)
    if 0 in box_shape(box):
        return np.full(onto.shape, float(fill))
    target = onto.affine.copy()
    if interpolation == "nearest":
        target[:3, 3] += TIE_BREAK_MM
    mapping = np.linalg.solve(volume.grid.crop(box).affine, target)
    # SimpleITK lists an array's axes last to first.
    transform = sitk.AffineTransform(mapping[2::-1, 2::-1].ravel().tolist(), mapping[2::-1, 3].tolist())
    source = sitk.GetImageFromArray(np.ascontiguousarray(volume.read(box), dtype=float))
    moved = sitk.Resample(source, onto.shape[::-1], transform, interpolator, defaultPixelValue=float(fill))
    return sitk.GetArrayFromImage(moved)


def require_room(grid: Grid) -> None:
    if np.prod(grid.shape, dtype=float) > MAX_VOXELS:
        raise DataError(
            f"The region would have {' x '.join(map(str, grid.shape))} voxels, over the limit of "
            f"{MAX_VOXELS:,}. Check the mask and the voxel spacing.",
            "region too large",
        )


def _whole_steps(source: Grid, onto: Grid) -> NDArray | None:
    """The map between the grids' indices, if it takes every voxel centre to a voxel centre."""
    mapping = np.linalg.solve(source.affine, onto.affine)
    drift = np.abs(mapping - mapping.round()) @ [*onto.shape, 1]
    return mapping.round() if drift.max() < 1e-3 else None


def resample_mask(mask: Mask, onto: Grid, interpolation: Interpolation = "nearest") -> Mask:
    """The mask on another grid, matched in millimetres and cut at one half."""
    if mask.grid.frame and onto.frame and mask.grid.frame != onto.frame:
        raise DataError(
            "The mask and the image are in different frames of reference. Align them first.", "images not registered"
        )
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
