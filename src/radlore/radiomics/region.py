"""IBSI's processing chain: from an image and a mask to the voxels that features are computed on."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.grid import Box, Grid, box_between, box_shape, box_start
from radlore.core.resample import resample, resample_mask
from radlore.core.units import require_finite
from radlore.core.volume import Mask, Volume
from radlore.radiomics.settings import Processing


@dataclass(frozen=True, eq=False)
class Region:
    """Intensities and both of IBSI's masks, over the shape's bounding box."""

    grid: Grid
    intensities: NDArray
    shape: NDArray
    inside: NDArray

    @cached_property
    def values(self) -> NDArray:
        """The intensities in the intensity mask."""
        return self.intensities[self.inside]


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The intensities that a filter needs, in which the region is `box`."""

    intensities: NDArray
    box: Box


def prepare(image: Volume, mask: Mask, processing: Processing, margin: int = 0) -> tuple[Region, Surroundings]:
    """Interpolate and re-segment, reading the lesion and `margin` voxels around it and no more."""
    grid = _target(image.grid, processing.spacing_mm)
    shape = resample_mask(mask, grid, processing.mask_interpolation)
    image.require_no_gap(mask)
    first, size = box_start(shape.box), box_shape(shape.box)
    start, stop = np.maximum(first - margin, 0), np.minimum(first + size + margin, grid.shape)
    intensities = resample(image, grid.crop(box_between(start, stop)), processing.interpolation)
    if processing.round:
        # Halfway values are common, and must not turn on the last digits of a header.
        intensities = intensities.round(3).round()
    around = Surroundings(intensities, box_between(first - start, first - start + size))
    cropped = intensities[around.box]
    require_finite(intensities if margin else cropped[shape.voxels])
    return Region(shape.bounds, cropped, shape.voxels, _resegment(cropped, shape.voxels, processing)), around


@lru_cache(8)
def _target(grid: Grid, spacing_mm: tuple[float, ...]) -> Grid:
    """The same for all the lesions of a scan."""
    return grid.upright().squared().respaced(spacing_mm) if spacing_mm else grid.upright()


def _resegment(intensities: NDArray, shape: NDArray, processing: Processing) -> NDArray:
    low, high = processing.range
    inside = shape & (intensities >= low) & (intensities <= high)
    if inside.any() and processing.outlier_sigma:
        values = intensities[inside]
        inside &= np.abs(intensities - values.mean()) <= processing.outlier_sigma * values.std()
    if not inside.any():
        raise DataError(
            f"No voxel of the mask is left in the intensity range {low:g} to {high:g}. "
            "Check that the mask is on the lesion, or widen the range.",
            "no voxel in range",
        )
    return inside
