"""The volume and area of a mask's marching-cubes surface, without building the surface.

A cube of eight voxels has one of 256 configurations, and each adds fixed triangles. So it is enough to count
the configurations. Corner c of a cube lies at (c & 1, c >> 1 & 1, c >> 2 & 1).
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

_CORNERS = np.array([(c & 1, c >> 1 & 1, c >> 2 & 1) for c in range(8)], dtype=float)
# Each face's corners, anticlockwise as seen from outside the cube.
_FACES = ((0, 4, 6, 2), (1, 3, 7, 5), (0, 1, 5, 4), (2, 6, 7, 3), (0, 2, 3, 1), (4, 5, 7, 6))


def mesh_volume_and_area(shape: NDArray, axes_mm: NDArray) -> tuple[float, float]:
    """In mm3 and mm2. The columns of `axes_mm` are the steps from a voxel to the next."""
    cubes, summed_x = np.zeros(256), np.zeros(256)
    _count_configurations(np.pad(shape, 1).view(np.uint8), cubes, summed_x)
    configuration, normal, centre_x = _triangles()
    voxel_mm3 = abs(np.linalg.det(axes_mm))
    # The divergence theorem for the field (x, 0, 0).
    volume = normal[:, 0] @ (summed_x[configuration] + cubes[configuration] * centre_x)
    area = cubes[configuration] @ np.linalg.norm(normal @ np.linalg.inv(axes_mm), axis=1)
    return volume * voxel_mm3, area * voxel_mm3


def outer_vertices(shape: NDArray) -> NDArray:
    """A few of the surface's vertices, as indices, that include every corner of its convex hull."""
    outer = shape.copy()
    for axis, length in enumerate(shape.shape):
        # A voxel between two others of its row cannot give a corner.
        position = np.arange(length).reshape([-1 if a == axis else 1 for a in range(3)])
        first = shape.argmax(axis, keepdims=True)
        last = length - 1 - np.flip(shape, axis).argmax(axis, keepdims=True)
        outer &= (position == first) | (position == last)
    return (np.argwhere(outer)[:, None] + np.vstack([np.eye(3), -np.eye(3)]) / 2).reshape(-1, 3)


@cache
def _triangles() -> tuple[NDArray, NDArray, NDArray]:
    """Every configuration's triangles: whose each is, its outward normal times its area, and its mean x."""
    configuration, corners = [], []
    for case in range(256):
        for loop in _outlines(case):
            # A bent outline can be cut in several ways. The largest area gives IBSI's reference values.
            ways = loop[np.array(_triangulations(0, len(loop) - 1))]
            areas = np.linalg.norm(_normals(ways), axis=-1).sum(axis=1)
            corners += list(ways[areas.round(9).argmax()])
            configuration += [case] * (len(loop) - 2)
    return np.array(configuration), _normals(np.array(corners)), np.array(corners)[..., 0].mean(axis=1)


def _normals(triangles: NDArray) -> NDArray:
    a, b, c = np.moveaxis(triangles, -2, 0)
    return np.cross(b - a, c - a) / 2


@cache
def _triangulations(first: int, last: int) -> list[list[tuple[int, int, int]]]:
    """Every way to cut the polygon of vertices `first` to `last` into triangles."""
    if last - first < 2:
        return [[]]
    return [
        [*left, (first, apex, last), *right]
        for apex in range(first + 1, last)
        for left in _triangulations(first, apex)
        for right in _triangulations(apex, last)
    ]


def _outlines(case: int) -> Iterator[NDArray]:
    """The closed paths along which the surface meets the cube's faces, through the midpoints of its edges."""
    following = {}
    for face in _FACES:
        inside = [case >> corner & 1 for corner in face]
        for first in range(4):
            if inside[first] and not inside[first - 1]:
                last = first
                while inside[(last + 1) % 4]:
                    last = (last + 1) % 4
                entry, leave = (sorted((face[first - 1], face[first])), sorted((face[last], face[(last + 1) % 4])))
                following[tuple(entry)] = tuple(leave)
    while following:
        edges = [next(iter(following))]
        while (edge := following.pop(edges[-1])) != edges[0]:
            edges.append(edge)
        yield _CORNERS[np.array(edges)].mean(axis=1)


@njit(cache=True, nogil=True)
def _count_configurations(padded: NDArray, cubes: NDArray, summed_x: NDArray) -> None:
    for x in range(padded.shape[0] - 1):
        for y in range(padded.shape[1] - 1):
            a, b, c, d = padded[x, y], padded[x + 1, y], padded[x, y + 1], padded[x + 1, y + 1]
            case = 0
            for z in range(1, padded.shape[2]):
                case = case >> 4 | a[z] << 4 | b[z] << 5 | c[z] << 6 | d[z] << 7
                if 0 < case < 255:
                    cubes[case] += 1
                    summed_x[case] += x
