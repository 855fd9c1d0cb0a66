"""Where voxels lie in the patient."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations, product
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radlore.core.errors import DataError

Box: TypeAlias = tuple[slice, ...]

# A point exactly between two voxels goes to the one on this side in the patient, so that the choice does not
# depend on how a file is stored. It is far above the rounding of a header and far below a voxel.
TIE_BREAK_MM = np.array([1.0e-3, 1.1e-3, 1.2e-3])

_IDENTITY = np.eye(4)
_CORNERS = np.array(list(product((0, 1), repeat=3)))


def box_between(start: ArrayLike, stop: ArrayLike) -> Box:
    return tuple(map(slice, np.asarray(start, dtype=int).tolist(), np.asarray(stop, dtype=int).tolist()))


def box_start(box: Box) -> NDArray:
    return np.array([axis.start for axis in box])


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(axis.stop - axis.start for axis in box)


def box_within(inner: Box, outer: Box) -> Box:
    """The inner box, counted from the outer one's corner."""
    return tuple(slice(i.start - o.start, i.stop - o.start) for i, o in zip(inner, outer, strict=True))


def bounding_box(voxels: NDArray) -> Box | None:
    """The smallest box that holds every non-zero voxel, or None when there is none."""
    if abs(voxels.strides[0]) < abs(voxels.strides[2]):  # as most files store them
        return (box := bounding_box(voxels.T)) and box[::-1]
    x = _occupied_planes(voxels).nonzero()[0].tolist()
    if not x:
        return None
    footprint = _any(voxels[x[0] : x[-1] + 1], 0)
    y, z = (footprint.max(axis=other).nonzero()[0].tolist() for other in (1, 0))
    return tuple(slice(found[0], found[-1] + 1) for found in (x, y, z))


def _occupied_planes(voxels: NDArray) -> NDArray:
    whole_words = voxels.flags.c_contiguous and voxels.dtype.kind in "biu" and voxels[:1].nbytes % 8 == 0
    if voxels.size < 8_000_000 or not whole_words:
        return _any(voxels, (1, 2))
    from radlore.core.occupancy import mark_occupied

    words, occupied = voxels.reshape(len(voxels), -1).view(np.uint64), np.empty(len(voxels), bool)
    words.flags.writeable = False  # as it may be already, so that one compiled version serves
    mark_occupied(words, occupied)
    return occupied


def _any(voxels: NDArray, axes: int | tuple[int, ...]) -> NDArray:
    """The maximum says as much where it can, and much sooner."""
    return np.asarray(voxels.max(axes, initial=0) if voxels.dtype.kind in "bu" else voxels.any(axes))


@dataclass(frozen=True, eq=False)
class Grid:
    """A lattice of voxel centres.

    `affine` takes an array index (i, j, k, 1) to millimetres towards the patient's left, posterior and
    superior (LPS). `frame` is the DICOM frame of reference, where one is known. `by_itk` gives the spacing, origin
    and direction that ITK reads from the grid's file, to the last digit, for matching programs that are built on it.
    """

    shape: tuple[int, ...]
    affine: NDArray
    frame: str | None = None
    by_itk: Callable[[], tuple[Sequence[float], ...]] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        affine = np.array(self.affine, dtype=float)
        if len(self.shape) != 3 or affine.shape != (4, 4):
            raise DataError(f"A grid has three axes and a 4 x 4 affine, not {self.shape} and {affine.shape}.")
        if not np.isfinite(affine).all() or _determinant(affine) == 0:
            raise DataError("The voxel spacing is zero or not a number. Export the image again.", "bad geometry")
        affine.flags.writeable = False
        object.__setattr__(self, "affine", affine)
        object.__setattr__(self, "shape", tuple(map(int, self.shape)))

    @classmethod
    def axial(
        cls, shape: ArrayLike, spacing_mm: ArrayLike, origin_mm: ArrayLike = 0.0, frame: str | None = None
    ) -> Grid:
        """A grid along the patient's own axes, with its first voxel at `origin_mm`."""
        affine = _IDENTITY.copy()
        affine[:3, :3] *= np.asarray(spacing_mm, dtype=float)
        affine[:3, 3] = origin_mm
        return cls(tuple(np.asarray(shape).tolist()), affine, frame)

    @classmethod
    def along(
        cls, shape: Sequence[int], steps_mm: Sequence[ArrayLike], origin_mm: ArrayLike, frame: str | None = None
    ) -> Grid:
        """A grid from the step that each of its three axes takes in the patient."""
        return cls(tuple(shape), np.vstack([np.column_stack([*steps_mm, origin_mm]), [0, 0, 0, 1]]), frame)

    @cached_property
    def spacing_mm(self) -> NDArray:
        spacing_mm = np.array([math.hypot(*step) for step in self.affine.T.tolist()[:3]])
        spacing_mm.flags.writeable = False
        return spacing_mm

    @cached_property
    def inverse(self) -> NDArray:
        if not self._along_the_patient:
            return np.linalg.inv(self.affine)
        (a, _, _, x), (_, b, _, y), (_, _, c, z), _ = self.affine.tolist()
        return np.array([[1 / a, 0, 0, -x / a], [0, 1 / b, 0, -y / b], [0, 0, 1 / c, -z / c], [0, 0, 0, 1]])

    @cached_property
    def _along_the_patient(self) -> bool:
        """As most grids are. Knowing it spares a small lesion a twentieth of its time."""
        x, y, z = self.affine[:3, :3].tolist()
        return min(x[0], y[1], z[2]) > 0 and not any((x[1], x[2], y[0], y[2], z[0], z[1]))

    @property
    def corners_mm(self) -> NDArray:
        """The centres of the eight corner voxels."""
        return self.to_mm(_CORNERS * (np.array(self.shape) - 1))

    @cached_property
    def voxel_mm3(self) -> float:
        return abs(_determinant(self.affine))

    @property
    def box(self) -> Box:
        return tuple(slice(0, n) for n in self.shape)

    def equals(self, other: Grid) -> bool:
        same_frame = self.frame == other.frame or not (self.frame and other.frame)
        return self is other or (same_frame and self.shape == other.shape and (self.affine == other.affine).all())

    def to_mm(self, indices: ArrayLike) -> NDArray:
        return np.asarray(indices) @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_index(self, points_mm: ArrayLike) -> NDArray:
        return (np.asarray(points_mm) - self.affine[:3, 3]) @ self.inverse[:3, :3].T

    def contains(self, points_mm: NDArray) -> NDArray:
        """Whether each point falls in a voxel."""
        index = self.to_index(points_mm + TIE_BREAK_MM)
        return ((index >= -0.5) & (index < np.array(self.shape) - 0.5)).all(axis=-1)

    def crop(self, box: Box) -> Grid:
        """Part of the same lattice. The box may reach past the edge."""
        affine = self.affine.copy()
        affine[:3, 3] = self.to_mm(box_start(box))
        return Grid(box_shape(box), affine, self.frame)

    def grown(self, box: Box, margins: Sequence[int]) -> Box:
        """The box and so many more voxels each way, as far as the grid goes."""
        spans = zip(box, margins, self.shape, strict=True)
        return tuple(slice(max(span.start - more, 0), min(span.stop + more, n)) for span, more, n in spans)

    def box_around(self, other: Grid, margin: ArrayLike = 0) -> Box:
        """The voxels of this grid that span `other`, and `margin` more each way. Empty if the two miss."""
        corners = _CORNERS * other.shape - 0.5
        index = self.to_index(other.to_mm(corners))
        start = np.floor(index.min(axis=0)) - np.asarray(margin)
        stop = np.ceil(index.max(axis=0)) + 1 + np.asarray(margin)
        return box_between(*np.minimum(np.maximum([start, stop], 0), self.shape))

    @cached_property
    def turn(self) -> tuple[list[int], list[bool]]:
        """Which axis is nearest to each of left, posterior and superior, and whether it runs the other way."""
        if self._along_the_patient:
            return [0, 1, 2], [False] * 3
        cosines = (self.affine[:3, :3] / self.spacing_mm).tolist()
        x, y, z = ([abs(cosine) for cosine in row] for row in cosines)
        order = max(permutations(range(3)), key=lambda axes: x[axes[0]] + y[axes[1]] + z[axes[2]])
        return list(order), [row[axis] < 0 for row, axis in zip(cosines, order, strict=True)]

    def upright(self) -> Grid:
        """The same voxel centres, with the axes ordered and signed as near to LPS as they can be."""
        return self if self.turn == ([0, 1, 2], [False] * 3) else self._turned

    @cached_property
    def _turned(self) -> Grid:
        order, flipped = self.turn
        shape, reindex = [self.shape[axis] for axis in order], np.diag([0, 0, 0, 1.0])
        for new, (axis, flip) in enumerate(zip(order, flipped, strict=True)):
            reindex[axis, new], reindex[axis, 3] = (-1, shape[new] - 1) if flip else (1, 0)
        return Grid(tuple(shape), self.affine @ reindex, self.frame)

    def turned(self, voxels: NDArray) -> NDArray:
        """A block of this grid's voxels, with the axes of the upright grid."""
        order, flipped = self.turn
        return voxels.transpose(order)[tuple(slice(None, None, -1 if flip else 1) for flip in flipped)]

    def mirrored(self, box: Box) -> Box:
        """A box in the upright grid's order of axes, counted from the other end of those that were reversed."""
        spans = zip(box, self.upright().shape, self.turn[1], strict=True)
        return tuple(slice(n - span.stop, n - span.start) if flip else span for span, n, flip in spans)

    def squared(self) -> Grid:
        """A grid with perpendicular axes over the same slices; the same grid, unless a tilted gantry sheared it."""
        lean = np.linalg.qr(self.affine[:3, :3]).R
        shear = np.linalg.solve(np.diag(lean.diagonal()), lean)
        if np.abs(shear - np.eye(3)).max() < 2e-3:
            return self
        affine = self.affine.copy()
        affine[:3, :3] = affine[:3, :3] @ np.linalg.inv(shear)
        corners = _CORNERS * (np.array(self.shape) - 1) @ shear.T
        box = box_between(np.floor(corners.min(axis=0).round(3)), np.ceil(corners.max(axis=0).round(3)) + 1)
        return replace(self, affine=affine).crop(box)

    def respaced(self, spacing_mm: ArrayLike) -> Grid:
        """IBSI's interpolation grid: ceil(n x old / new) voxels about the same centre."""
        step = np.asarray(spacing_mm, dtype=float) / self.spacing_mm
        # Rounding first keeps a header's float32 spacing from adding a voxel.
        shape = np.maximum(np.ceil(np.round(np.array(self.shape) / step, 3)), 1)
        reindex = np.diag([*step, 1.0])
        reindex[:3, 3] = (np.array(self.shape) - 1 - step * (shape - 1)) / 2
        return replace(self, shape=tuple(shape), affine=self.affine @ reindex)


def _determinant(affine: NDArray) -> float:
    """Written out, since grids are made often and NumPy's takes ten times as long on a matrix this small."""
    (a, b, c), (d, e, f), (g, h, i) = affine[:3, :3].tolist()
    return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
