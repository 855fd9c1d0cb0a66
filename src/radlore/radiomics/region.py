"""IBSI's processing chain: from an image and a mask to the voxels that features are computed on."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.grid import Box, Grid, box_between
from radlore.core.margins import ring
from radlore.core.resample import require_room, resample, resample_mask
from radlore.core.units import require_finite
from radlore.core.volume import Mask, Volume
from radlore.radiomics.hull import Hull
from radlore.radiomics.layout import Layout
from radlore.radiomics.settings import Processing


@dataclass(frozen=True, eq=False)
class Region:
    """Intensities over the shape's bounding box, which is `box` of the `surroundings`; and both of IBSI's masks."""

    surroundings: Volume
    box: Box
    intensities: NDArray
    layout: Layout

    @property
    def grid(self) -> Grid:
        return self.surroundings.grid

    @property
    def shape(self) -> NDArray:
        return self.layout.shape

    @property
    def inside(self) -> NDArray:
        return self.layout.inside

    @cached_property
    def stored(self) -> NDArray:
        """The intensities in the intensity mask, in the image's own number type."""
        return self.intensities[self.inside]

    @cached_property
    def values(self) -> NDArray:
        return self.stored.astype(float, copy=False)

    @cached_property
    def ordered(self) -> NDArray:
        stored = self.stored
        if stored.dtype.kind in "iu" and stored.itemsize <= 2:
            # Counted, since NumPy is slow to sort 16 bits on most processors.
            counts = np.bincount(np.subtract(stored, lowest := int(stored.min()), dtype=np.intp))
            return np.arange(lowest, lowest + len(counts), dtype=float).repeat(counts)
        ordered = np.sort(stored).astype(float, copy=False)
        require_finite(ordered[0] + ordered[-1])
        return ordered

    @cached_property
    def hull(self) -> Hull:
        return Hull.around(self.shape, self.grid)


def prepare(
    image: Volume, mask: Mask, processing: Processing, ring_mm: tuple[float, float] | None, border: int
) -> Region:
    """Interpolate and re-segment. Only the lesion is read; its surroundings wait until a filter needs them.

    `border` is how many voxels away texture will look.
    """
    scan = interpolated(image, processing)
    if not processing.spacing_mm and mask.grid.equals(image.grid):
        shape = mask.upright()
    else:
        shape = resample_mask(mask, scan.grid, processing.mask_interpolation)
    if ring_mm:
        mask = shape = ring(shape, *ring_mm)
    image.require_no_gap(mask)
    require_room(shape.voxels.shape)
    intensities = scan.read(shape.box)
    inside = _resegment(intensities, shape.voxels, processing)
    return Region(scan, shape.box, intensities, Layout.of(shape.voxels, inside, border))


def interpolated(image: Volume, processing: Processing) -> Volume:
    """The image with the patient's axes, at the spacing asked for."""
    upright = image.upright()
    grid = _respaced(upright.grid, processing.spacing_mm) if processing.spacing_mm else upright.grid

    tilted = processing.spacing_mm and upright.grid.squared() is not upright.grid
    source = _extended(image, grid) if tilted else image

    def read(box: Box) -> NDArray:
        if processing.spacing_mm:
            voxels = resample(source, grid.crop(box), processing.interpolation)
        else:
            voxels = upright.read(box)
        # Halfway values are common, and must not turn on the last digits of a header.
        return voxels.astype(float, copy=False).round(3).round() if processing.round else voxels

    return Volume(grid, read)


def _extended(image: Volume, over: Grid) -> Volume:
    """With its edge voxels repeated, since a square grid about a tilted scan has corners that were never imaged."""
    corners = image.grid.to_index(over.corners_mm)
    start, stop = np.floor(corners.min(axis=0)).astype(int) - 1, np.ceil(corners.max(axis=0)) + 2

    def read(box: Box) -> NDArray:
        spans = zip(box, start, image.grid.shape, strict=True)
        wanted = [(np.arange(span.start, span.stop) + first).clip(0, n - 1) for span, first, n in spans]
        return image.read(tuple(slice(i[0], i[-1] + 1) for i in wanted))[np.ix_(*(i - i[0] for i in wanted))]

    return Volume(image.grid.crop(box_between(start, stop)), read)


@lru_cache(8)
def _respaced(grid: Grid, spacing_mm: tuple[float, ...]) -> Grid:
    """The same for all the lesions of a scan."""
    square = grid.squared()
    return square.respaced([wanted or own for wanted, own in zip(spacing_mm, square.spacing_mm, strict=True)])


def _resegment(intensities: NDArray, shape: NDArray, processing: Processing) -> NDArray:
    low, high = processing.range
    if (low, high) == (-np.inf, np.inf) and not processing.outlier_sigma:
        return shape
    require_finite(intensities[shape])
    inside = shape & (intensities >= low) & (intensities <= high)
    if inside.any() and processing.outlier_sigma:
        values = intensities[inside].astype(float)
        inside &= np.abs(intensities - values.mean()) <= processing.outlier_sigma * values.std()
    if not inside.any():
        raise DataError(
            f"No voxel of the mask is left in the intensity range {low:g} to {high:g}. "
            "Check that the mask is on the lesion, or widen the range.",
            "no voxel in range",
        )
    return inside
