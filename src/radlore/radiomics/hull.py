"""The convex hull of a mask's surface.

Qhull's set-up alone takes as long as a small lesion's other features. On a lattice the hull needs no
tolerances, and the incremental algorithm is exact.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radlore.core.grid import Grid
from radlore.core.kernels import kernel, summing_kernel
from radlore.radiomics.layout import bordered


@dataclass(frozen=True, eq=False)
class Hull:
    """Corners in rows x, y and z; and for each face a row with its outward normal times its area."""

    corners_mm: NDArray
    normals_mm2: NDArray
    volume_mm3: float

    @classmethod
    def around(cls, shape: NDArray, grid: Grid) -> Hull:
        points = _candidates(shape)
        faces, planes = np.empty((2 * len(points), 3), np.int64), np.empty((4, 2 * len(points)))
        count = _add_points(points, faces, planes, np.empty(len(faces)), np.empty((3 * len(faces), 2), np.int64))
        is_corner = np.zeros(len(points), bool)
        is_corner[faces[:count]] = True
        # The points are in half voxels, and the planes' normals are twice their faces' areas.
        normals = planes[:3, :count].T @ (grid.inverse[:3, :3] * (grid.voxel_mm3 / 8))
        volume = -planes[3, :count].sum() * grid.voxel_mm3 / 48
        return cls(grid.affine[:3, :3] @ (points[is_corner].T / 2), normals, volume)

    @property
    def area_mm2(self) -> float:
        return np.sqrt(np.einsum("ij,ij->i", self.normals_mm2, self.normals_mm2)).sum()


@summing_kernel
def widest(points: NDArray) -> float:
    """The largest distance between points whose coordinates are in three rows."""
    x, y, z, most = points[0], points[1], points[2], 0.0
    for i in range(len(x)):
        for j in range(i):
            most = max(most, (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + (z[i] - z[j]) ** 2)
    return np.sqrt(most)


def _candidates(shape: NDArray) -> NDArray:
    """A few of the surface's vertices, in half voxels, that include every corner of the hull."""
    padded = bordered(shape, 2).view(np.uint8)
    flat, (x, y, _) = padded.ravel(), padded.strides
    exposed = flat.copy()
    _drop_those_between(flat, x, y, exposed)
    vertices = np.empty((2 * sum(shape.size // n for n in shape.shape), 3))
    return vertices[: _find_open_faces(flat, exposed.view(bool).nonzero()[0], *padded.shape, vertices)]


@kernel
def _drop_those_between(flat: NDArray, x_step: int, y_step: int, exposed: NDArray) -> None:
    """A voxel midway between two others gives no corner. Those within two steps each way are tried."""
    for x in range(3):
        for y in range(-2, 3):
            for z in range(-2, 3):
                step = x * x_step + y * y_step + z
                if step > 0:
                    here, ahead = exposed[step:], flat[2 * step :]
                    for p in range(len(ahead)):
                        here[p] &= ~(flat[p] & ahead[p])


@kernel
def _find_open_faces(flat: NDArray, exposed: NDArray, nx: int, ny: int, nz: int, vertices: NDArray) -> int:
    """A voxel gives a corner only on a face with nothing beyond it."""
    found = 0
    for at in exposed:
        x, y, z = at // (ny * nz), at // nz % ny, at % nz
        for axis, (index, length, step) in enumerate(((x, nx, ny * nz), (y, ny, nz), (z, nz, np.int64(1)))):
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
def _add_points(points: NDArray, faces: NDArray, planes: NDArray, heights: NDArray, rim: NDArray) -> int:
    """Each point replaces the faces that it sees with a cone to their rim. Returns the number of faces.

    The points are whole numbers and span a volume. Faces are anticlockwise from outside.
    """
    first, second, third, apex, count = np.int64(0), np.int64(1), np.int64(1), np.int64(0), np.int64(2)
    # Begin with both sides of a triangle, and a point off its plane.
    planes[:, 0] = 0
    while not (planes[0, 0] or planes[1, 0] or planes[2, 0]):
        third += 1
        _set_face(points, faces, planes, first, first, second, third)
    _set_face(points, faces, planes, second, first, third, second)
    while not _measure_heights(planes, count, points, apex, heights):
        apex += 1
    for turn in range(len(points) + 1):
        # A large stride mixes the points, so that few faces are built only to be removed.
        point, edges = apex if turn == 0 else turn * 1_000_003 % len(points), np.int64(0)
        seen, face = _measure_heights(planes, count, points, point, heights), count
        while seen:
            face -= 1
            if heights[face] > 0:
                seen, count = seen - 1, count - 1
                for k in range(3):
                    edges = _toggle_edge(rim, edges, faces[face, k], faces[face, (k + 1) % 3])
                _set_face(points, faces, planes, face, faces[count, 0], faces[count, 1], faces[count, 2])
        for edge in range(edges):
            _set_face(points, faces, planes, count + edge, rim[edge, 0], rim[edge, 1], point)
        count += edges
    return count


@kernel
def _set_face(points: NDArray, faces: NDArray, planes: NDArray, face: int, a: int, b: int, c: int) -> None:
    faces[face, 0], faces[face, 1], faces[face, 2], planes[3, face] = a, b, c, 0
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        normal = (points[b, i] - points[a, i]) * (points[c, j] - points[a, j])
        normal -= (points[b, j] - points[a, j]) * (points[c, i] - points[a, i])
        planes[axis, face] = normal
        planes[3, face] -= normal * points[a, axis]


@kernel
def _measure_heights(planes: NDArray, count: int, points: NDArray, point: int, heights: NDArray) -> int:
    """How far the point is above each face; and how many faces it is above."""
    x, y, z, seen = points[point, 0], points[point, 1], points[point, 2], 0
    for face in range(count):
        height = planes[0, face] * x + planes[1, face] * y + planes[2, face] * z + planes[3, face]
        heights[face] = height
        seen += height > 0
    return seen


@kernel
def _toggle_edge(rim: NDArray, edges: int, start: int, end: int) -> int:
    """An edge between two removed faces comes once each way, and cancels."""
    for edge in range(edges):
        if rim[edge, 0] == end and rim[edge, 1] == start:
            rim[edge, 0], rim[edge, 1] = rim[edges - 1, 0], rim[edges - 1, 1]
            return edges - 1
    rim[edges, 0], rim[edges, 1] = start, end
    return edges + 1
