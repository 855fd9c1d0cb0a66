"""The convex hull of a mask's surface.

Qhull's set-up alone takes as long as a small lesion's other features. On a lattice the hull needs no
tolerances, and the incremental algorithm is exact.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radlore.core.grid import Grid
from radlore.core.kernels import STRETCH, kernel
from radlore.radiomics.layout import bordered, offsets

_REACH = 3
_NEARBY = np.concatenate([offsets(distance + 1) for distance in range(_REACH)])
_whole: Any = np.int64  # numba would compile a kernel once more for each literal that it is given


@dataclass(frozen=True, eq=False)
class Hull:
    """Corners in rows x, y and z; and each face's outward normal times its area, in the same way."""

    corners_mm: NDArray
    normals_mm2: NDArray
    volume_mm3: float

    @classmethod
    def around(cls, shape: NDArray, grid: Grid) -> Hull:
        points = _candidates(shape)
        most = (len(points) // 32 + 1) * 64
        faces, planes, rough = np.empty((most, 3), np.int64), np.empty((most, 4)), np.zeros((4, most), np.float32)
        near, rim = np.empty(most, np.uint8), np.empty((3 * most, 2), np.int64)
        count = _add_points(points, faces, planes, rough, near, rim, 2.0 * max(shape.shape) + 8)
        corners = points.take(np.bincount(faces[:count].ravel()).nonzero()[0], axis=0)
        # The points are in half voxels, and the planes' normals are twice their faces' areas.
        normals = (grid.inverse[:3, :3].T * (grid.voxel_mm3 / 8)) @ planes[:count, :3].T
        return cls(grid.affine[:3, :3] / 2 @ corners.T, normals, -planes[:count, 3].sum() * grid.voxel_mm3 / 48)

    @property
    def areas_mm2(self) -> NDArray:
        x, y, z = self.normals_mm2**2
        return np.sqrt(x + y + z)


def widest(points: NDArray) -> float:
    """The largest distance between points whose coordinates are in three rows."""
    return widest_over(0.0, *points)


@kernel
def widest_over(least: float, x: NDArray, y: NDArray, z: NDArray) -> float:
    """The largest distance between the points, or `least` if that is more."""
    most = least * least
    for i in range(len(x)):
        # Counting is several times quicker than taking a maximum, and seldom finds any.
        farther = 0
        for j in range(i):
            farther += (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + (z[i] - z[j]) ** 2 > most
        for j in range(i if farther else 0):
            most = max(most, (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + (z[i] - z[j]) ** 2)
    return np.sqrt(most)


def _candidates(shape: NDArray) -> NDArray:
    """A few of the surface's vertices, in half voxels, that include every corner of the hull."""
    padded = bordered(shape, _REACH).view(np.uint8)
    flat, (nx, ny, nz) = padded.ravel(), padded.shape
    exposed, steps = flat.copy(), _NEARBY @ (ny * nz, nz, 1)
    _drop_those_between(flat, steps[:13], exposed)
    left = exposed.view(bool).nonzero()[0]
    left = left[: _keep_those_not_between(flat, steps[13:].view(np.uint64), left.view(np.uint64))]
    vertices = np.empty((6 * len(left), 3))
    return vertices[: _find_open_faces(flat, left, nx, ny, nz, vertices)]


@kernel
def _drop_those_between(flat: NDArray, steps: NDArray, exposed: NDArray) -> None:
    """A voxel midway between two others gives no corner. This tries every voxel, with the nearest steps."""
    for first in range(0, len(flat), 8 * STRETCH):
        for step in steps:
            here, behind, ahead = exposed[first + step :], flat[first:], flat[first + 2 * step :]
            for p in range(min(len(ahead), 8 * STRETCH)):
                here[p] &= ~(behind[p] & ahead[p])


@kernel
def _keep_those_not_between(flat: NDArray, steps: NDArray, left: NDArray) -> int:
    """The same for the few that are left, with longer steps. Those kept move to the front, and are counted."""
    kept = 0
    for at in left:
        for step in steps:
            if flat[at - step] & flat[at + step]:
                break
        else:
            left[kept] = at
            kept += 1
    return kept


@kernel
def _find_open_faces(flat: NDArray, exposed: NDArray, nx: int, ny: int, nz: int, vertices: NDArray) -> int:
    """A voxel gives a corner only on a face with nothing beyond it."""
    found = 0
    for at in exposed:
        x, y, z = at // (ny * nz), at // nz % ny, at % nz
        for axis, (index, length, step) in enumerate(((x, nx, ny * nz), (y, ny, nz), (z, nz, _whole(1)))):
            for side, steps in ((-1, index), (1, length - 1 - index)):
                beyond = 1
                while beyond <= steps and not flat[at + side * beyond * step]:
                    beyond += 1
                if beyond > steps:
                    vertices[found, 0], vertices[found, 1], vertices[found, 2] = 2 * x, 2 * y, 2 * z
                    vertices[found, axis] += side
                    found += 1
    return found


@kernel
def _add_points(
    points: NDArray, faces: NDArray, planes: NDArray, rough: NDArray, near: NDArray, rim: NDArray, extent: float
) -> int:
    """Each point replaces the faces that it sees with a cone to their rim. Returns the number of faces.

    The points are whole numbers below `extent`, and span a volume. Faces are anticlockwise from outside.
    """
    first, second, third, apex, count = _whole(0), _whole(1), _whole(1), _whole(0), _whole(2)
    eights = near.view(np.uint64)
    # Begin with both sides of a triangle, and a point off its plane.
    planes[0, :] = 0
    while not (planes[0, 0] or planes[0, 1] or planes[0, 2]):
        third += 1
        _set_face(points, faces, planes, rough, extent, first, first, second, third)
    _set_face(points, faces, planes, rough, extent, second, first, third, second)
    while not _height(planes, first, points, apex):
        apex += 1
    for turn in range(len(points) + 1):
        # A large stride mixes the points, so that few faces are built only to be removed.
        point, edges = apex if turn == 0 else turn * 1_000_003 % len(points), _whole(0)
        x, y, z = np.float32(points[point, 0]), np.float32(points[point, 1]), np.float32(points[point, 2])
        # A rough test of all faces at once, whose answers are then read eight at a time.
        for face in range((count + 63) // 64 * 64):
            near[face] = rough[0, face] * x + rough[1, face] * y + rough[2, face] * z + rough[3, face] > 0
        for eight in range((count - 1) // 8, -1, -1):
            for face in range(min(8 * eight + 8, count) - 1 if eights[eight] else -1, 8 * eight - 1, -1):
                if near[face] and _height(planes, face, points, point) > 0:
                    count -= 1
                    for corner in range(3):
                        edges = _toggle_edge(rim, edges, faces[face, corner], faces[face, (corner + 1) % 3])
                    for k in range(4):
                        planes[face, k], rough[k, face] = planes[count, k], rough[k, count]
                    faces[face, 0], faces[face, 1], faces[face, 2] = faces[count, 0], faces[count, 1], faces[count, 2]
        for edge in range(edges):
            _set_face(points, faces, planes, rough, extent, count + edge, rim[edge, 0], rim[edge, 1], point)
        count += edges
    return count


@kernel
def _set_face(
    points: NDArray, faces: NDArray, planes: NDArray, rough: NDArray, extent: float, face: int, a: int, b: int, c: int
) -> None:
    """Its plane is exact. Its rough plane, in single precision, is lowered by more than that can be wrong."""
    offset = slack = 0.0
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        normal = (points[b, i] - points[a, i]) * (points[c, j] - points[a, j])
        normal -= (points[b, j] - points[a, j]) * (points[c, i] - points[a, i])
        planes[face, axis] = rough[axis, face] = normal
        offset, slack = offset - normal * points[a, axis], slack + abs(normal) * extent * 1e-6
    faces[face, 0], faces[face, 1], faces[face, 2] = a, b, c
    planes[face, 3], rough[3, face] = offset, offset + slack - 0.5  # a height that is not 0 is at least 1


@kernel
def _height(planes: NDArray, face: int, points: NDArray, p: int) -> float:
    x, y, z = points[p, 0], points[p, 1], points[p, 2]
    return planes[face, 0] * x + planes[face, 1] * y + planes[face, 2] * z + planes[face, 3]


@kernel
def _toggle_edge(rim: NDArray, edges: int, start: int, end: int) -> int:
    """An edge between two removed faces comes once each way, and cancels."""
    for edge in range(edges):
        if rim[edge, 0] == end and rim[edge, 1] == start:
            rim[edge, 0], rim[edge, 1] = rim[edges - 1, 0], rim[edges - 1, 1]
            return edges - 1
    rim[edges, 0], rim[edges, 1] = start, end
    return edges + 1
