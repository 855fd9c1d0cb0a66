"""Structure sets."""

from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.grid import TIE_BREAK_MM, Grid
from radlore.io.dicom.elements import decimal, decimals, items, text
from radlore.io.dicom.parsing import Elements
from radlore.io.dicom.references import References, references
from radlore.io.dicom.sections import Drawing, Section, usual_step_mm

_FREE_PIXEL_MM = 0.25  # for contours that lie on no image's slices
_MOST_PIXELS_ACROSS = 600


class StructureSet:
    """Contours are parsed only for the structures that are asked for."""

    def __init__(self, dataset: Elements, path: Path) -> None:
        self.dataset, self.path = dataset, path
        self._rois = {int(decimal(roi, "ROINumber")): roi for roi in items(dataset, "StructureSetROISequence")}
        self._contours = {int(decimal(i, "ReferencedROINumber")): i for i in items(dataset, "ROIContourSequence")}
        self.names = {number: text(roi, "ROIName") for number, roi in self._rois.items()}
        self._step_mm = cache(self._measure_step_mm)

    @cached_property
    def references(self) -> References:
        frames = items(self.dataset, "ReferencedFrameOfReferenceSequence")
        series = [
            s for frame in frames for s in items(frame, "RTReferencedStudySequence", "RTReferencedSeriesSequence")
        ]
        # A contour's own image is the surest: the series' list may hold every phase.
        drawn = (contour for number in self.names for contour in self.outlines(number)[:1])
        images = [image for contour in drawn for image in items(contour, "ContourImageSequence")]
        images = images or [image for item in series for image in items(item, "ContourImageSequence")]
        return references(
            [text(image, "ReferencedSOPInstanceUID") for image in images],
            [text(item, "SeriesInstanceUID") for item in series],
            [text(roi, "ReferencedFrameOfReferenceUID") for roi in self._rois.values()]
            + [text(frame, "FrameOfReferenceUID") for frame in frames],
        )

    def outlines(self, number: int) -> list[Elements]:
        """The structure's closed contours. They are joined to it by number, never by position."""
        contours = items(self._contours[number], "ContourSequence") if number in self._contours else []
        return [contour for contour in contours if text(contour, "ContourGeometricType").startswith("CLOSED")]

    def is_empty(self, number: int) -> bool:
        return not self.outlines(number)

    def drawing(self, number: int) -> Drawing:
        distinct = {}
        for contour in self.outlines(number):
            points = points_of(contour)
            # An exact duplicate, from any start and in either direction, would cancel its twin.
            distinct[frozenset(map(bytes, points + 0.0))] = points
        polygons = [points for key, points in distinct.items() if len(key) > 2]
        if not polygons:
            raise DataError(
                f"The structure {self.names[number]!r} is empty, or only points and lines. Remove the row.",
                "empty mask",
            )
        largest = max(polygons, key=lambda points: np.linalg.norm(_area(points)))
        normal = _area(largest) / (np.linalg.norm(_area(largest)) or 1)
        along = np.eye(3)[np.abs(normal).argmin()]
        along -= normal * (along @ normal)
        along /= np.linalg.norm(along)
        pixel_mm = max(_FREE_PIXEL_MM, np.ptp(np.vstack(polygons), axis=0).max() / _MOST_PIXELS_ACROSS)
        return Drawing(
            sections=[Section(points, partial(_fill, points)) for points in polygons],
            references=self.references,
            origin_mm=largest.mean(axis=0),
            pixel_mm=pixel_mm * np.array([along, np.cross(normal, along)]),
            step_mm=partial(self._step_mm, tuple(normal.round(6))),
        )

    def _measure_step_mm(self, normal: tuple[float, ...]) -> float:
        """Over the whole set, since a small structure may have one contour, or pieces far apart."""
        firsts = [text(c, "ContourData").split("\\", 3)[:3] for number in self.names for c in self.outlines(number)]
        return usual_step_mm(np.array([first for first in firsts if len(first) == 3], dtype=float) @ normal)


def points_of(contour: Elements) -> NDArray:
    values = decimals(contour, "ContourData")
    if (
        len(values) % 3
        or len(values) < 3 * decimal(contour, "NumberOfContourPoints") - 3
        or not np.isfinite(values).all()
    ):
        raise DataError(
            "A contour's points are damaged or cut short. Export the structure set again.", "unreadable file"
        )
    return values.reshape(-1, 3)


def _area(points: NDArray) -> NDArray:
    """Twice a flat polygon's area, along its normal."""
    offsets = points - points[0]
    return np.cross(offsets[:-1], offsets[1:]).sum(axis=0)


def _fill(points_mm: NDArray, layer: Grid) -> NDArray:
    """The pixels whose centres are inside the polygon, by the even-odd rule."""
    x, y, _ = layer.to_index(points_mm - 1e-4 * TIE_BREAK_MM).T
    to_x, to_y = np.roll(x, -1), np.roll(y, -1)
    first_row = np.ceil(np.minimum(y, to_y)).astype(int)
    crossings = np.ceil(np.maximum(y, to_y)).astype(int) - first_row
    edge = np.repeat(np.arange(len(x)), crossings)
    row = first_row[edge] + np.arange(len(edge)) - (crossings.cumsum() - crossings)[edge]
    column = x[edge] + (row - y[edge]) * (to_x - x)[edge] / (to_y - y)[edge]
    # Each crossing flips every pixel after it in its row.
    flips = np.zeros((layer.shape[0] + 1, layer.shape[1] + 1), dtype=bool)
    np.logical_xor.at(flips, (np.ceil(column).astype(int), row), True)
    return np.logical_xor.accumulate(flips, axis=0)[:-1, :-1]
