"""Images and masks: voxels that know where they are."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError, warn
from radlore.core.grid import TIE_BREAK_MM, Box, Grid, bounding_box, box_between, box_shape, box_start


def nearest(ordered: NDArray, values: NDArray) -> NDArray:
    """For each value, the position of the closest of `ordered`."""
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values)


@dataclass(frozen=True, eq=False)
class Acquisition:
    """What DICOM says of a volume.

    `slices` are the scanner's, in steps along the grid's third axis, among them any that are `missing` from the
    export. `protocol` holds contrast, kernel and phase for CT, and for PET how SUV was found. `caveats` are
    warnings for every result that comes of it.
    """

    modality: str
    series: str
    images: frozenset[str]
    slices: NDArray
    missing: NDArray
    protocol: Mapping[str, str]
    caveats: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Volume:
    """An image. `read` returns the voxels of a box inside the grid, and nothing is read before that."""

    grid: Grid
    read: Callable[[Box], NDArray]
    acquisition: Acquisition | None = None

    @classmethod
    def from_array(cls, voxels: NDArray, grid: Grid) -> Volume:
        _require_shape(voxels, grid.shape)
        return cls(grid, voxels.__getitem__)

    @property
    def array(self) -> NDArray:
        """Every voxel, indexed like the grid."""
        return self.read(self.grid.box)

    def upright(self) -> Volume:
        """The same voxels on the upright grid."""
        if (grid := self.grid.upright()) is self.grid:
            return self
        back = [self.grid.turn[0].index(axis) for axis in range(3)]

        def read(box: Box) -> NDArray:
            spans = self.grid.mirrored(box)
            return self.grid.turned(self.read(tuple(spans[axis] for axis in back)))

        return Volume(grid, read)

    def with_caveats_warned(self) -> Volume:
        for caveat in self.acquisition.caveats if self.acquisition else ():
            warn(caveat)
        return self

    def require_no_gap(self, across: Mask) -> None:
        """Refuse a lesion that has a missing slice between its first and last."""
        if (scan := self.acquisition) is None or not len(scan.missing):
            return
        heights = self.grid.to_index(across.points_mm + TIE_BREAK_MM)[:, 2]
        low, high = scan.slices[nearest(scan.slices, np.array([heights.min(), heights.max()]))]
        if count := np.count_nonzero((scan.missing >= low) & (scan.missing <= high)):
            raise DataError(
                f"The {scan.modality} lacks {count} slice(s) across the lesion. Export the whole series again.",
                "slices missing across the lesion",
            )


@dataclass(frozen=True, eq=False)
class Mask:
    """A region on `grid` that is never empty. `voxels` covers its bounding box alone."""

    grid: Grid
    box: Box
    voxels: NDArray

    @classmethod
    def from_array(cls, voxels: NDArray, grid: Grid, box: Box | None = None) -> Mask:
        """The non-zero voxels of an array that covers `box`, or else the whole grid."""
        box = box or grid.box
        _require_shape(voxels, box_shape(box))
        tight = bounding_box(voxels)
        if tight is None:
            raise DataError("The mask is empty. Export the contour again.", "empty mask")
        return cls(grid, _moved(tight, box), voxels[tight].astype(bool, order="C"))

    @classmethod
    def from_labels(cls, labels: NDArray, grid: Grid) -> dict[int, Mask]:
        """A mask for each label of an array of whole numbers, in one pass over it."""
        from scipy.ndimage import find_objects

        _require_shape(labels, grid.shape)
        if (box := bounding_box(labels)) is None:
            return {}
        inner = labels[box]
        found = enumerate(find_objects(inner), start=1)
        return {k: cls(grid, _moved(own, box), np.ascontiguousarray(inner[own] == k)) for k, own in found if own}

    @classmethod
    def union(cls, masks: Sequence[Mask]) -> Mask:
        """Of masks on one grid."""
        spans = zip(*(mask.box for mask in masks), strict=True)
        box = tuple(slice(min(s.start for s in along), max(s.stop for s in along)) for along in spans)
        return cls.from_array(np.any([mask._read(box) for mask in masks], axis=0), masks[0].grid, box)

    def upright(self) -> Mask:
        """The same region on the upright grid."""
        if (grid := self.grid.upright()) is self.grid:
            return self
        box = self.grid.mirrored(tuple(self.box[axis] for axis in self.grid.turn[0]))
        return Mask(grid, box, np.ascontiguousarray(self.grid.turned(self.voxels)))

    @cached_property
    def bounds(self) -> Grid:
        """The grid of `voxels`."""
        return self.grid.crop(self.box)

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.voxels))

    @property
    def volume_mm3(self) -> float:
        return self.count * self.grid.voxel_mm3

    @cached_property
    def points_mm(self) -> NDArray:
        """The centre of every voxel."""
        return self.bounds.to_mm(np.argwhere(self.voxels))

    @property
    def centre_mm(self) -> NDArray:
        return self.points_mm.mean(axis=0)

    @property
    def array(self) -> NDArray:
        """The mask over its whole grid."""
        return self.as_volume().array.astype(bool)

    def share_inside(self, grid: Grid) -> float:
        """The share of the region that lies in the field of view of `grid`."""
        if grid.contains(self.bounds.corners_mm).all():
            return 1.0
        return float(grid.contains(self.points_mm).mean())

    def as_volume(self) -> Volume:
        """The mask as an image of 0 and 1."""
        return Volume(self.grid, self._read)

    def _read(self, box: Box) -> NDArray:
        wanted, mine = box_start(box), box_start(self.box)
        start = np.maximum(wanted, mine)
        stop = np.maximum(np.minimum(wanted + box_shape(box), mine + self.voxels.shape), start)
        voxels = np.zeros(box_shape(box), np.uint8)
        voxels[box_between(start - wanted, stop - wanted)] = self.voxels[box_between(start - mine, stop - mine)]
        return voxels


def _moved(inner: Box, outer: Box) -> Box:
    return tuple(slice(o.start + i.start, o.start + i.stop) for i, o in zip(inner, outer, strict=True))


def _require_shape(voxels: NDArray, shape: tuple[int, ...]) -> None:
    if voxels.shape != shape:
        raise DataError(f"The array has shape {voxels.shape} and its grid {shape}. Index it as (x, y, z).")
