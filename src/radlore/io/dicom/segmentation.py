"""Segmentations: binary, fractional and label map."""

from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.grid import Grid, bounding_box
from radlore.core.resample import resample
from radlore.core.volume import Volume
from radlore.io.dicom.elements import decimal, integer, items, of_frame, text
from radlore.io.dicom.headers import Plane, planes_of
from radlore.io.dicom.parsing import Elements
from radlore.io.dicom.pixels import Pixels
from radlore.io.dicom.references import References, references
from radlore.io.dicom.sections import Drawing, Section, usual_step_mm
from radlore.io.dicom.stacks import normal_of

_ENDLESS_MM = 1000.0


class Segmentation:
    """Every frame is placed by its own position and segment, so frames may be omitted or overlap."""

    def __init__(self, dataset: Elements, path: Path) -> None:
        self.dataset, self.path = dataset, path
        self._kind = text(dataset, "SegmentationType")
        self.names = {integer(s, "SegmentNumber"): text(s, "SegmentLabel") for s in items(dataset, "SegmentSequence")}
        if self._kind == "LABELMAP":
            self.names.pop(integer(dataset, "PixelPaddingValue"), None)  # the background
            if self.names.get(0) == "Background":
                del self.names[0]

    def references(self, _number: int) -> References:
        return self._references

    @cached_property
    def _references(self) -> References:
        series = items(self.dataset, "ReferencedSeriesSequence")
        return references(
            [text(i, "ReferencedSOPInstanceUID") for item in series for i in items(item, "ReferencedInstanceSequence")],
            [text(item, "SeriesInstanceUID") for item in series],
            [text(self.dataset, "FrameOfReferenceUID")],
        )

    def is_empty(self, number: int) -> bool:
        return not self._planes_of(number)

    def drawing(self, number: int) -> Drawing:
        planes = list({plane.position: plane for plane in self._planes_of(number)}.values())
        sections = [section for plane in planes if (section := self._section(plane, number))]
        if not sections:
            raise DataError(f"The segment {self.names[number]!r} is empty. Remove the row.", "empty mask")
        return Drawing(sections, self._references, partial(self._own_grid, planes[0]))

    def _own_grid(self, first: Plane) -> tuple[Grid, bool]:
        measured = usual_step_mm(np.array([plane.position for plane in self._planes]) @ normal_of(first))
        declared = abs(decimal(of_frame(self.dataset, first.frame, "PixelMeasuresSequence"), "SpacingBetweenSlices"))
        step_mm = min(filter(None, [measured, declared or first.thickness_mm]), default=0.0)
        # Slices may be thinner than their spacing; but frames twice as far apart as that have omitted ones between.
        step_mm = measured if not declared and measured < 1.9 * step_mm and measured else step_mm
        return _grid_of(first, step_mm or 1.0), step_mm > 0

    @cached_property
    def _planes(self) -> tuple[Plane, ...]:
        return planes_of(self.dataset, self.path)

    def _planes_of(self, number: int) -> list[Plane]:
        def segment(plane: Plane) -> int:
            return integer(
                of_frame(self.dataset, plane.frame, "SegmentIdentificationSequence"), "ReferencedSegmentNumber"
            )

        return [plane for plane in self._planes if self._kind == "LABELMAP" or segment(plane) == number]

    def _section(self, plane: Plane, number: int) -> Section | None:
        pixels = self._pixels.frame(plane.frame).T[:, :, None]
        if self._kind == "LABELMAP":
            inside = pixels == number
        else:
            inside = (
                pixels
                >= (integer(self.dataset, "MaximumFractionalValue", 255) if self._kind == "FRACTIONAL" else 1) / 2
            )
        if (box := bounding_box(inside)) is None:
            return None
        # How thick a frame is, `sections` decides; here it only has to reach the slice that takes it.
        grid = _grid_of(plane, _ENDLESS_MM).crop(box)
        corners = [(i, j, 0) for i in (-0.5, grid.shape[0] - 0.5) for j in (-0.5, grid.shape[1] - 0.5)]
        return Section(grid.to_mm(corners), partial(_fill, Volume.from_array(inside[box].astype(np.uint8), grid)))

    @cached_property
    def _pixels(self) -> Pixels:
        return Pixels(self.dataset)


def _grid_of(plane: Plane, step_mm: float) -> Grid:
    shape, steps = (int(plane.layout[0]), int(plane.layout[1]), 1), (plane.layout[2:5], plane.layout[5:])
    return Grid.along(shape, [*steps, normal_of(plane) * step_mm], plane.position)


def _fill(frame: Volume, grid: Grid, k: int) -> NDArray:
    return resample(frame, grid.crop((*grid.box[:2], slice(k, k + 1))), "nearest")[:, :, 0] > 0
