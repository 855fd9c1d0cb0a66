"""The convex hull of points on a lattice.

Qhull's set-up alone takes as long as a small lesion's other features. On whole numbers the hull needs no
tolerances, and the incremental algorithm is exact.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray


def convex_hull(points: NDArray) -> NDArray:
    """Triangles as rows of three point numbers, anticlockwise from outside. The points must span a volume."""
    faces = np.empty((2 * len(points), 3), np.int64)
    return faces[
        : _add_points(points, faces, np.empty((len(faces), 4), np.int64), np.empty((3 * len(faces), 2), np.int64))
    ]


@njit(cache=True, nogil=True)
def _add_points(points: NDArray, faces: NDArray, planes: NDArray, rim: NDArray) -> int:
    """Each point replaces the faces that it sees with a cone to their rim. Returns the number of faces."""
    second, apex = 1, 0
    # Begin with both sides of a triangle, and a point off its plane.
    for third in range(2, len(points)):
        _set_face(points, faces, planes, 0, 0, second, third)
        if planes[0, 0] or planes[0, 1] or planes[0, 2]:
            _set_face(points, faces, planes, 1, 0, third, second)
            break
    while _height(planes, 0, points, apex) == 0:
        apex += 1
    count = 2
    for turn in range(len(points) + 1):
        point, edges, face = apex if turn == 0 else turn - 1, 0, 0
        while face < count:
            if _height(planes, face, points, point) <= 0:
                face += 1
                continue
            for corner in range(3):
                edges = _toggle_edge(rim, edges, faces[face, corner], faces[face, (corner + 1) % 3])
            count -= 1
            _set_face(points, faces, planes, face, faces[count, 0], faces[count, 1], faces[count, 2])
        for edge in range(edges):
            _set_face(points, faces, planes, count + edge, rim[edge, 0], rim[edge, 1], point)
        count += edges
    return count


@njit(cache=True, nogil=True)
def _set_face(points: NDArray, faces: NDArray, planes: NDArray, face: int, a: int, b: int, c: int) -> None:
    faces[face, 0], faces[face, 1], faces[face, 2], planes[face, 3] = a, b, c, 0
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        normal = (points[b, i] - points[a, i]) * (points[c, j] - points[a, j])
        normal -= (points[b, j] - points[a, j]) * (points[c, i] - points[a, i])
        planes[face, axis] = normal
        planes[face, 3] -= normal * points[a, axis]


@njit(cache=True, inline="always")
def _height(planes: NDArray, face: int, points: NDArray, p: int) -> int:
    return (
        planes[face, 0] * points[p, 0]
        + planes[face, 1] * points[p, 1]
        + planes[face, 2] * points[p, 2]
        + planes[face, 3]
    )


@njit(cache=True, inline="always")
def _toggle_edge(rim: NDArray, edges: int, start: int, end: int) -> int:
    """An edge between two removed faces comes once each way, and cancels."""
    for edge in range(edges):
        if rim[edge, 0] == end and rim[edge, 1] == start:
            rim[edge, 0], rim[edge, 1] = rim[edges - 1, 0], rim[edges - 1, 1]
            return edges - 1
    rim[edges, 0], rim[edges, 1] = start, end
    return edges + 1
