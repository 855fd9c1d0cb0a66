"""Checks that an image holds, at a lesion, what its modality promises."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radlore.core.errors import DataError
from radlore.core.resample import resample
from radlore.core.volume import Mask, Volume

_NEIGHBOURHOOD_MM = 25.0
_LIGHTER_THAN_WATER_HU = (-1100, -20)  # air, lung and fat; scanners pad with lower values
_SUV_PEAK = (0.05, 500.0)  # the least and most that the highest SUV near a lesion can be
_LEAST_COVERED = 0.95


def require_hounsfield(ct: Volume, near: Mask) -> None:
    """Refuse a CT that was windowed, normalised or left without its rescale intercept."""
    # One slice nearly always settles it, and the lesion's has been decoded anyway.
    (x, y, z) = near.box if near.grid.equals(ct.grid) else ct.grid.box_around(near.bounds)
    middle = slice((z.start + z.stop) // 2, min((z.start + z.stop) // 2 + 1, z.stop))
    if _shows_air_or_fat(ct.read(ct.grid.grown((x, y, middle), (16, 16, 0)))[::2, ::2]):
        return
    if _shows_air_or_fat(ct.read((*ct.grid.box[:2], middle))[::4, ::4]) or _shows_air_or_fat(values := ct.array):
        return
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    # A tight crop of soft tissue has neither. Unlike a window, it has no values piled up at its floor.
    piled_at_zero = low == 0 and np.mean(values == 0) > 0.01
    if low > _LIGHTER_THAN_WATER_HU[0] and 20 < high < 250 and not piled_at_zero:
        return
    raise DataError(
        f"The CT is not in Hounsfield units: it runs from {low:.4g} to {high:.4g}, with no air or fat. "
        "Export it without windowing or normalising. If it is not a CT, give it as 'pet' or 'image'.",
        "CT not in HU",
    )


def require_coverage(pet: Volume, mask: Mask) -> None:
    """Refuse a PET that misses part of the lesion. One that was resampled is zero past its field of view."""
    if (covered := np.mean(resample(pet, mask.bounds, "nearest")[mask.voxels] != 0)) < _LEAST_COVERED:
        raise DataError(
            f"The PET covers {covered:.0%} of the lesion. Check that it is aligned with the CT, or empty the pet "
            "cell to use the CT alone.",
            "PET does not cover the lesion",
        )


def require_suv(pet: Volume, near: Mask) -> None:
    """Refuse a PET that is in Bq/mL or counts, or is not a PET."""
    values = _neighbourhood(pet, near)
    if values.size and (not _SUV_PEAK[0] <= values.max() <= _SUV_PEAK[1] or values.min() < -20):
        raise DataError(
            f"The PET is not in SUV: it runs from {values.min():.4g} to {values.max():.4g} about the lesion. "
            "Convert it to body-weight SUV.",
            "PET not in SUV",
        )
    if values.size and np.mean(values == 0) > 0.5 and (values == values.round()).all():
        raise DataError(
            "The PET is whole numbers on a background of zeros, as a mask is. Give the PET, in body-weight SUV.",
            "PET not in SUV",
        )


UNIT_CHECKS = {"ct": require_hounsfield, "pet": require_suv}


def require_finite(values: ArrayLike) -> None:
    if not np.isfinite(values).all():
        raise DataError(
            "The image has voxels that are not numbers at or near the lesion. Export it again.",
            "image has missing values",
        )


def _neighbourhood(image: Volume, mask: Mask) -> NDArray:
    """On the lesion's own slices, which have been decoded anyway."""
    return image.read(
        image.grid.box_around(mask.bounds, np.ceil(_NEIGHBOURHOOD_MM / image.grid.spacing_mm) * [1, 1, 0])
    )


def _shows_air_or_fat(values: NDArray) -> bool:
    low, high = _LIGHTER_THAN_WATER_HU
    return bool(np.count_nonzero((values >= low) & (values <= high)) > 0.002 * values.size)
