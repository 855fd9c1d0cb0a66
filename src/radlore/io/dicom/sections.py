"""From flat sections, which are a structure set's contours or a segmentation's frames, to a mask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError, warn
from radlore.core.grid import TIE_BREAK_MM, Grid, box_between
from radlore.core.resample import require_room
from radlore.core.volume import Mask, Volume, nearest
from radlore.io.dicom.references import References

_ON_A_SLICE = 0.15  # of a slice's step
_WIDEST_STEP_MM = 10.0


@dataclass(frozen=True, eq=False)
class Section:
    """`points_mm` span it. `fill` takes a grid parallel to it and a slice, and says which pixels it covers."""

    points_mm: NDArray
    fill: Callable[[Grid, int], NDArray]


@dataclass(frozen=True, eq=False)
class Drawing:
    """One structure's sections, and what its file says of where they were drawn.

    `own_grid` gives a lattice with a slice on each plane that was drawn on, and whether their distance is known.
    """

    sections: Sequence[Section]
    references: References
    own_grid: Callable[[], tuple[Grid, bool]]


def mask_of(drawing: Drawing, like: Volume | None) -> Mask:
    """On the image's lattice if the sections are parallel to its slices, and otherwise on their own.

    The mask may reach past the image, so that the share which is lost can be reported.
    """
    if like is None:
        return _on_own_lattice(drawing, next(iter(drawing.references.frames), None))
    match, grid = _match(drawing.references, like), like.grid
    low, high = _extents(drawing.sections, grid)
    if (high - low)[:, 2].max() > _ON_A_SLICE:
        return _on_own_lattice(drawing, grid.frame)
    heights = (low + high)[:, 2] / 2
    slices = _extended(like.acquisition.slices if like.acquisition else np.arange(grid.shape[2]), heights)
    on_slices = np.abs(slices[nearest(slices, heights)] - heights).max() <= _ON_A_SLICE * np.diff(slices).min()
    if not (on_slices and match in ("image", "series")):
        own, known = drawing.own_grid()
        step = own.spacing_mm[2] * np.linalg.norm(grid.inverse[2, :3])  # in the image's slices
        if known and not (on_slices and step < 1.5 * np.median(np.diff(slices))):
            slices = _drawn_slices(heights, step)
    return _assembled(drawing.sections, grid, slices, low, high)


def usual_step_mm(heights_mm: NDArray) -> float:
    """The distance between neighbouring planes among these heights; 0 if none are neighbours."""
    steps = np.diff(np.sort(heights_mm))
    steps = steps[(steps > 0.1) & (steps <= _WIDEST_STEP_MM)]
    return float(np.sort(steps)[(len(steps) - 1) // 2]) if len(steps) else 0.0


def _match(references: References, like: Volume) -> str | None:
    if like.acquisition is None:
        return None
    match = references.match(like.acquisition.images, like.acquisition.series, like.grid.frame)
    if match is None and references.frames and like.grid.frame:
        raise DataError(
            "The contours belong to another scan: they name none of its images, nor its series or frame of "
            "reference. Give the scan that they were drawn on.",
            "contours belong to another scan",
        )
    if match not in ("image", "series") and like.acquisition.modality == "CT":
        warn(f"The contours do not name this CT; they were matched to it by {match or 'position'} alone.")
    return match


def _on_own_lattice(drawing: Drawing, frame: str | None) -> Mask:
    grid = replace(drawing.own_grid()[0], frame=frame)
    low, high = _extents(drawing.sections, grid)
    if (high - low)[:, 2].max() > 0.5:
        raise DataError("The structure's contours are not flat and parallel. Export it again.", "contours not planar")
    return _assembled(drawing.sections, grid, _drawn_slices((low + high)[:, 2] / 2, 1.0), low, high)


def _extents(sections: Sequence[Section], grid: Grid) -> tuple[NDArray, NDArray]:
    """A row per section of its lowest index along each axis, and of its highest."""
    index = grid.to_index(np.concatenate([section.points_mm for section in sections]))
    starts = np.cumsum([0, *(len(section.points_mm) for section in sections[:-1])])
    return np.minimum.reduceat(index, starts), np.maximum.reduceat(index, starts)


def _assembled(sections: Sequence[Section], grid: Grid, slices: NDArray, low: NDArray, high: NDArray) -> Mask:
    """Each of the grid's slices takes the sections of the nearest drawn slice, combined even-odd."""
    owner = nearest(slices, (low + high)[:, 2] / 2)
    start, stop = np.floor(low.min(axis=0)), np.ceil(high.max(axis=0)) + 1
    start[2], stop[2] = np.floor(slices[max(owner.min() - 1, 0)]), np.ceil(slices[: owner.max() + 2][-1]) + 1
    around = grid.crop(box_between(start, stop))
    require_room(around.shape)
    owner_of_k = nearest(slices, np.arange(start[2], stop[2]) + grid.inverse[2, :3] @ TIE_BREAK_MM).tolist()
    voxels = np.zeros(around.shape, dtype=bool)
    for section, mine in zip(sections, owner.tolist(), strict=True):
        if count := owner_of_k.count(mine):
            first = owner_of_k.index(mine)
            voxels[:, :, first : first + count] ^= section.fill(around, first)[:, :, None]
    if not voxels.any():
        raise DataError("The structure is so small that it holds no voxel's centre. Check it.", "mask too small")
    if skipped := int(np.ptp(owner) + 1 - len(set(owner))):
        warn(f"The structure has no contour on {skipped} slice(s) between its first and last, which stay empty.")
    return Mask.from_array(voxels, around)


def _extended(slices: NDArray, heights: NDArray) -> NDArray:
    """The image's slices, continued at their end spacing until they enclose the heights."""
    first, last = np.diff(slices)[[0, -1]] if len(slices) > 1 else (1, 1)
    before, after = (
        int(min(max(n, 0), 10_000)) + 2
        for n in ((slices[0] - heights.min()) / first, (heights.max() - slices[-1]) / last)
    )
    return np.r_[slices[0] - first * np.arange(before, 0, -1), slices, slices[-1] + last * np.arange(1, after + 1)]


def _drawn_slices(heights: NDArray, step: float) -> NDArray:
    """The sections' planes, with an empty one a step past each that has no neighbour there."""
    planes = np.sort(heights)
    planes = planes[np.r_[True, np.diff(planes) > 0.1 * step]]
    apart = np.diff(planes) > 1.6 * step
    empty = np.r_[planes[np.r_[apart, True]] + step, planes[np.r_[True, apart]] - step]
    return np.unique(np.r_[planes, empty].round(2))
