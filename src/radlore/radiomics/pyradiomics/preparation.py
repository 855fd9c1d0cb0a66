"""Normalising, resampling and re-segmenting as PyRadiomics does.

It keeps the file's axes and number type, so an interpolated 99.99999999 becomes 99. Only the same ITK filters, on
the whole image, put every voxel in the same grey level.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.grid import Box, Grid, box_between, box_shape, box_start
from radlore.core.resample import require_room, resample_mask
from radlore.core.units import require_finite
from radlore.core.volume import Mask, Volume
from radlore.radiomics.pyradiomics.parameters import Setting


def prepare(image: Volume, mask: Mask, setting: Setting) -> tuple[Volume, Mask]:
    """The image that filters see, and the mask on its grid."""
    on_image = resample_mask(mask, image.grid)
    image.require_no_gap(on_image)
    if image.acquisition and image.acquisition.modality in ("CT", "MR"):
        image = _as_itk_reads_dicom(image)
    if setting.normalize:
        image = _normalised(image, setting)
    if setting.resampledPixelSpacing and setting.interpolator != "none":
        # An axis along which the region is one voxel thick is left alone.
        kept = (np.array(setting.resampledPixelSpacing) == 0) | (np.array(mask.voxels.shape) == 1)
        spacing_mm = np.where(kept, _geometry(mask.grid)[0], setting.resampledPixelSpacing)
        if not np.allclose(image.grid.spacing_mm, spacing_mm):
            return _resampled(image, mask, spacing_mm, setting)
    elif not setting.preCrop:
        return image, on_image
    box = image.grid.grown(on_image.box, [setting.padDistance] * 3)
    cropped = Volume.from_array(image.read(box), image.grid.crop(box))
    return cropped, Mask.from_array(on_image.as_volume().read(box), cropped.grid)


def resegmented(image: Volume, mask: Mask, setting: Setting) -> Mask:
    if not setting.resegmentRange:
        return mask
    block = image.read(mask.box)
    values, limits = block.T[mask.voxels.T], sorted(setting.resegmentRange)
    require_finite(values)
    if setting.resegmentMode == "relative":
        limits = [values.max() * float(share) for share in limits]
    elif setting.resegmentMode == "sigma":
        limits = [values.mean() + values.std() * deviations for deviations in limits]
    inside = mask.voxels & (block >= limits[0]) & (block <= [*limits, np.inf][1])
    if not inside.any():
        raise DataError("resegmentRange leaves no voxel. Check the mask, or widen the range.", "no voxel in range")
    return Mask.from_array(inside, mask.grid, mask.box)


def require_size(mask: Mask, setting: Setting) -> None:
    axes = sum(n > 1 for n in mask.voxels.shape)
    if axes < setting.minimumROIDimensions or mask.count <= setting.minimumROISize:
        raise DataError(
            f"The region has {mask.count} voxel(s) along {axes} axes, too few for minimumROISize "
            f"{setting.minimumROISize} and minimumROIDimensions {setting.minimumROIDimensions}. Check the contour.",
            "mask too small",
        )


def to_itk(volume: Volume, box: Box | None = None) -> Any:
    import SimpleITK as sitk

    voxels, grid = (volume.read(box), volume.grid.crop(box)) if box else (volume.array, volume.grid)
    image = sitk.GetImageFromArray(voxels.T.astype(voxels.dtype.newbyteorder("="), copy=False))
    spacing, origin, direction = _geometry(grid)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    image.SetDirection(direction)
    return image


def from_itk(image: Any) -> NDArray:
    import SimpleITK as sitk

    return sitk.GetArrayFromImage(image).T


def _geometry(grid: Grid) -> tuple[Sequence[float], ...]:
    """ITK's own where it agrees with the grid, since its last digits decide which of two voxels is the nearer."""
    own = (
        grid.spacing_mm.tolist(),
        grid.affine[:3, 3].tolist(),
        (grid.affine[:3, :3] / grid.spacing_mm).ravel().tolist(),
    )
    theirs = grid.by_itk() if grid.by_itk else ()
    return theirs if theirs and np.allclose(np.concatenate(theirs), np.concatenate(own), 1e-5, 1e-4) else own


def _as_itk_reads_dicom(image: Volume) -> Volume:
    """As whole numbers, where they are."""
    voxels = image.array
    whole = voxels.astype(np.int32)
    return Volume.from_array(whole if (whole == voxels).all() else voxels, image.grid)


def _normalised(image: Volume, setting: Setting) -> Volume:
    import SimpleITK as sitk

    voxels, limit = from_itk(sitk.Normalize(to_itk(image))), setting.removeOutliers or np.inf
    return Volume.from_array(voxels.clip(-limit, limit) * setting.normalizeScale, image.grid)


def _resampled(image: Volume, mask: Mask, spacing_mm: NDArray, setting: Setting) -> tuple[Volume, Mask]:
    """Onto a grid that shares the corner of the mask's, cropped to the region and `padDistance`."""
    import SimpleITK as sitk

    own_mm, first = np.array(_geometry(mask.grid)[0]), box_start(mask.box)
    ratio = own_mm / spacing_mm
    start = np.maximum(np.floor((first - 0.5) * ratio - setting.padDistance), 0)
    last = np.ceil((first + mask.voxels.shape - 0.5) * ratio + setting.padDistance)
    shape = box_shape(box_between(start, np.minimum(last + 1, np.ceil(mask.grid.shape * ratio))))
    require_room(shape)
    labels = to_itk(mask.as_volume())
    origin = labels.TransformContinuousIndexToPhysicalPoint(0.5 * (spacing_mm - own_mm) / own_mm + start / ratio)

    def moved(source: Any, interpolator: str) -> NDArray:
        placing = origin, spacing_mm.tolist(), labels.GetDirection()
        return from_itk(sitk.Resample(source, shape, sitk.Transform(), getattr(sitk, interpolator), *placing))

    grid = Grid.along(shape, list((mask.grid.affine[:3, :3] / own_mm * spacing_mm).T), origin)
    inside = moved(labels, "sitkNearestNeighbor")
    if not inside.any():
        raise DataError("Resampling leaves no voxel of the mask. Use a finer spacing.", "mask too small")
    if setting.interpolator == "sitkBSpline" and 2 in image.grid.shape:
        # ITK's spline reads outside its buffer along an axis of two voxels. It mirrors them, so this changes nothing.
        more = 2 * (np.array(image.grid.shape) == 2)
        wider = image.grid.crop(box_between(-more, image.grid.shape + more))
        image = Volume.from_array(np.pad(image.array, np.c_[more, more], "reflect"), wider)
    return Volume.from_array(moved(to_itk(image), setting.interpolator), grid), Mask.from_array(inside, grid)
