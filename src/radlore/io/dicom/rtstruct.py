"""Structure sets."""

from collections import defaultdict
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.grid import TIE_BREAK_MM, Grid
from radlore.io.dicom.elements import decimal, decimals, items, text
from radlore.io.dicom.parsing import Elements
from radlore.io.dicom.references import References, references
from radlore.io.dicom.sections import Drawing, Section, usual_step_mm

MAX_POINTS = 3_000_000  # of one structure; a body outline has a few hundred thousand

_FREE_PIXEL_MM = 0.25  # for contours that lie on no image's slices
_MOST_PIXELS_ACROSS = 600


class StructureSet:
    """Contours are parsed only for the structures that are asked for."""

    def __init__(self, dataset: Elements, path: Path) -> None:
        self.dataset, self.path = dataset, path
        rois = items(dataset, "StructureSetROISequence")
        self.names = {int(decimal(roi, "ROINumber")): text(roi, "ROIName") for roi in rois}
        if len(self.names) < len(rois):
            raise DataError(f"{path} gives two structures one number. Export it again.", "unreadable file")
        self._frames = dict(zip(self.names, (text(roi, "ReferencedFrameOfReferenceUID") for roi in rois), strict=True))
        self._contours = defaultdict(list)
        for item in items(dataset, "ROIContourSequence"):
            self._contours[int(decimal(item, "ReferencedROINumber"))].append(item)
        self._step_mm, self._in_frame = cache(self._measure_step_mm), cache(self._references_in)

    def references(self, number: int) -> References:
        """One set may hold structures of several frames of reference; those of one frame share their scan."""
        return self._in_frame(self._frames[number])

    def _references_in(self, frame: str) -> References:
        frames = items(self.dataset, "ReferencedFrameOfReferenceSequence")
        if len(set(self._frames.values())) > 1 or len(frames) > 1:
            frames = [item for item in frames if text(item, "FrameOfReferenceUID") == frame]
        series = [s for item in frames for s in items(item, "RTReferencedStudySequence", "RTReferencedSeriesSequence")]
        # A contour's own image is the surest: the series' list may hold every phase.
        drawn = (contour for n in self.names if self._frames[n] == frame for contour in self.outlines(n)[:1])
        images = [image for contour in drawn for image in items(contour, "ContourImageSequence")]
        images = images or [image for item in series for image in items(item, "ContourImageSequence")]
        return references(
            [text(image, "ReferencedSOPInstanceUID") for image in images],
            [text(item, "SeriesInstanceUID") for item in series],
            [frame, *(text(item, "FrameOfReferenceUID") for item in frames)],
        )

    def outlines(self, number: int) -> list[Elements]:
        """The structure's closed contours. They are joined to it by number, never by position."""
        contours = (contour for item in self._contours[number] for contour in items(item, "ContourSequence"))
        return [contour for contour in contours if text(contour, "ContourGeometricType").startswith("CLOSED")]

    def is_empty(self, number: int) -> bool:
        return not self.outlines(number)

    def drawing(self, number: int) -> Drawing:
        if sum(text(c, "ContourData").count("\\") + 1 for c in self.outlines(number)) > 3 * MAX_POINTS:
            raise DataError(
                f"The structure {self.names[number]!r} is over the limit of {MAX_POINTS:,} points. Simplify it.",
                "contour too large",
            )
        distinct = {}
        for contour in self.outlines(number):
            points = points_of(contour)
            # An exact duplicate, from any start and in either direction, would cancel its twin.
            distinct[frozenset(map(tuple, points.tolist()))] = points
        polygons = [points for key, points in distinct.items() if len(key) > 2]
        if not polygons:
            raise DataError(
                f"The structure {self.names[number]!r} is empty, or only points and lines. Remove the row.",
                "empty mask",
            )
        sections = [Section(points, partial(_fill, points)) for points in polygons]
        return Drawing(sections, self.references(number), partial(self._own_grid, polygons))

    def _own_grid(self, polygons: list[NDArray]) -> tuple[Grid, bool]:
        largest = max(polygons, key=lambda points: np.linalg.norm(_area(points)))
        normal = _area(largest) / (np.linalg.norm(_area(largest)) or 1)
        along = np.eye(3)[np.abs(normal).argmin()]
        along -= normal * (along @ normal)
        along /= np.linalg.norm(along)
        pixel_mm = max(_FREE_PIXEL_MM, np.ptp(np.vstack(polygons), axis=0).max() / _MOST_PIXELS_ACROSS)
        step_mm = self._step_mm(tuple(normal.round(6)))
        axes = pixel_mm * along, pixel_mm * np.cross(normal, along), normal * (step_mm or 1.0)
        return Grid.along((1, 1, 1), axes, largest.mean(axis=0)), step_mm > 0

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


def _fill(points_mm: NDArray, grid: Grid, _k: int) -> NDArray:
    """The pixels whose centres are inside the polygon, by the even-odd rule."""
    x, y, _ = grid.to_index(np.concatenate([points_mm, points_mm[:1]]) - 1e-4 * TIE_BREAK_MM).T
    next_row = np.ceil(y).astype(int)
    crossings = np.abs(next_row[1:] - next_row[:-1])
    if crossings.sum() > MAX_POINTS:
        raise DataError(
            f"A contour crosses the image's rows more than {MAX_POINTS:,} times. Export it again.", "contour too large"
        )
    edge = np.arange(len(crossings)).repeat(crossings)
    row = (np.minimum(next_row[1:], next_row[:-1]) + crossings - crossings.cumsum())[edge] + np.arange(len(edge))
    column = x[edge] + (row - y[edge]) * (x[edge + 1] - x[edge]) / (y[edge + 1] - y[edge])
    # Each crossing flips every pixel after it in its row.
    flips = np.zeros((grid.shape[0] + 1, grid.shape[1] + 1), dtype=bool)
    np.logical_xor.at(flips, (np.ceil(column).astype(int), row), True)
    return np.logical_xor.accumulate(flips, axis=0)[:-1, :-1]
