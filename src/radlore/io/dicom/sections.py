"""From flat sections, which are a structure set's contours or a segmentation's frames, to a mask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
    """`points_mm` span it. `fill` takes a grid of one slice parallel to it, and says which pixels it covers."""

    points_mm: NDArray
    fill: Callable[[Grid], NDArray]


@dataclass(frozen=True, eq=False)
class Drawing:
    """One structure's sections, and what its file says of where they were drawn.

    `pixel_mm` holds the two steps of a lattice in their plane, through `origin_mm`. `step_mm` gives the
    distance between the planes that were drawn on, or 0 if that is not known.
    """

    sections: Sequence[Section]
    references: References
    origin_mm: NDArray
    pixel_mm: NDArray
    step_mm: Callable[[], float]


def mask_of(drawing: Drawing, like: Volume | None) -> Mask:
    """On the image's lattice if the sections are parallel to its slices, and otherwise on their own.

    The mask may reach past the image, so that the share which is lost can be reported.
    """
    if like is None:
        return _on_own_lattice(drawing, next(iter(drawing.references.frames), None))
    match, grid = _match(drawing.references, like), like.grid
    indices = [grid.to_index(section.points_mm) for section in drawing.sections]
    if max(np.ptp(index[:, 2]) for index in indices) > _ON_A_SLICE:
        return _on_own_lattice(drawing, grid.frame)
    heights = np.array([index[:, 2].mean() for index in indices])
    own = like.acquisition.slices if like.acquisition else np.arange(grid.shape[2])
    slices = _extended(own, heights)
    on_slices = np.abs(slices[nearest(slices, heights)] - heights).max() <= _ON_A_SLICE * np.diff(slices).min()
    if not (on_slices and match in ("image", "series")):
        step = drawing.step_mm() / _slice_step_mm(grid)
        if step and not (on_slices and step < 1.5 * np.median(np.diff(slices))):
            slices = _drawn_slices(heights, step)
    return _assembled(drawing.sections, grid, slices)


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
    normal = np.cross(*drawing.pixel_mm)
    normal /= np.linalg.norm(normal)
    affine = np.eye(4)
    affine[:3] = np.column_stack([*drawing.pixel_mm, normal * (drawing.step_mm() or 1.0), drawing.origin_mm])
    grid = Grid((1, 1, 1), affine, frame)
    heights = [grid.to_index(section.points_mm)[:, 2] for section in drawing.sections]
    if max(map(np.ptp, heights)) > 0.5:
        raise DataError("The structure's contours are not flat and parallel. Export it again.", "contours not planar")
    return _assembled(drawing.sections, grid, _drawn_slices(np.array([h.mean() for h in heights]), 1.0))


def _assembled(sections: Sequence[Section], grid: Grid, slices: NDArray) -> Mask:
    """Each of the grid's slices takes the sections of the nearest drawn slice, combined even-odd."""
    indices = [grid.to_index(section.points_mm) for section in sections]
    owner = nearest(slices, np.array([index[:, 2].mean() for index in indices]))
    ks = np.arange(np.floor(slices[owner.min() - 1]), np.ceil(slices[owner.max() + 1]) + 1)
    owner_of_k = nearest(slices, ks + (grid.to_index(grid.to_mm((0, 0, 0)) + TIE_BREAK_MM))[2])
    points = np.vstack(indices)[:, :2]
    start, stop = [*np.floor(points.min(axis=0)), ks[0]], [*np.ceil(points.max(axis=0)) + 1, ks[-1] + 1]
    around = grid.crop(box_between(start, stop))
    require_room(around)
    voxels = np.zeros(around.shape, dtype=bool)
    for section, mine in zip(sections, owner, strict=True):
        if len(layers := np.flatnonzero(owner_of_k == mine)):
            layer = around.crop((*around.box[:2], slice(layers[0], layers[0] + 1)))
            voxels[:, :, layers] ^= section.fill(layer)[:, :, None]
    if not voxels.any():
        raise DataError("The structure is so small that it holds no voxel's centre. Check it.", "mask too small")
    if skipped := int(np.ptp(owner) + 1 - len(set(owner))):
        warn(f"The structure has no contour on {skipped} slice(s) between its first and last, which stay empty.")
    return Mask.from_array(voxels, around)


def _extended(slices: NDArray, heights: NDArray) -> NDArray:
    """The image's slices, continued at their end spacing until they enclose the heights."""
    first, last = np.diff(slices)[[0, -1]] if len(slices) > 1 else (1, 1)
    before, after = (
        int(np.clip(n, 0, 10_000)) + 2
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


def _slice_step_mm(grid: Grid) -> float:
    return grid.voxel_mm3 / float(np.linalg.norm(np.cross(grid.affine[:3, 0], grid.affine[:3, 1])))
