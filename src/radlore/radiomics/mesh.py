"""The volume and area of a mask's marching-cubes surface, without building the surface.

A cube of eight voxels has one of 256 configurations, and each adds fixed triangles. So it is enough to count
the configurations. Corner c of a cube lies at (c & 1, c >> 1 & 1, c >> 2 & 1).
"""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

_CORNERS = np.array([(c & 1, c >> 1 & 1, c >> 2 & 1) for c in range(8)], dtype=float)
# Each face's corners, anticlockwise as seen from outside the cube.
_FACES = ((0, 4, 6, 2), (1, 3, 7, 5), (0, 1, 5, 4), (2, 6, 7, 3), (0, 2, 3, 1), (4, 5, 7, 6))


def mesh_volume_and_area(shape: NDArray, axes_mm: NDArray) -> tuple[float, float]:
    """In mm3 and mm2. The columns of `axes_mm` are the steps from a voxel to the next."""
    cubes, summed_x = np.zeros(256), np.zeros(256)
    _count_configurations(_padded(shape), cubes, summed_x)
    configuration, normal, centre_x = _triangles()
    voxel_mm3 = abs(np.linalg.det(axes_mm))
    # The divergence theorem for the field (x, 0, 0).
    volume = normal[:, 0] @ (summed_x[configuration] + cubes[configuration] * centre_x)
    area = cubes[configuration] @ _triangle_areas(tuple(axes_mm.ravel().tolist()))
    return volume * voxel_mm3, area * voxel_mm3


@lru_cache(8)
def _triangle_areas(axes_mm: tuple[float, ...]) -> NDArray:
    """In mm2, per mm3 of a voxel."""
    return np.linalg.norm(_triangles()[1] @ np.linalg.inv(np.reshape(axes_mm, (3, 3))), axis=1)


def outer_vertices(shape: NDArray) -> NDArray:
    """A few of the surface's vertices, as indices, that include every corner of its convex hull."""
    vertices = np.empty((2 * sum(shape.size // n for n in shape.shape), 3))
    return vertices[: _find_outer_vertices(_padded(shape), vertices)]


def _padded(shape: NDArray, width: int = 2) -> NDArray:
    padded = np.zeros([n + 2 * width for n in shape.shape], np.uint8)
    padded[(slice(width, -width),) * 3] = shape
    return padded


@cache
def _triangles() -> tuple[NDArray, NDArray, NDArray]:
    """Every configuration's triangles: whose each is, its outward normal times its area, and its mean x."""
    configuration, corners = [], []
    for case in range(256):
        for loop in _outlines(case):
            # A bent outline can be cut in several ways. The largest area gives IBSI's reference values.
            ways = loop[np.array(_triangulations(0, len(loop) - 1))]
            areas = np.linalg.norm(normals(ways), axis=-1).sum(axis=1)
            corners += list(ways[areas.round(9).argmax()])
            configuration += [case] * (len(loop) - 2)
    return np.array(configuration), normals(np.array(corners)), np.array(corners)[..., 0].mean(axis=1)


def normals(triangles: NDArray) -> NDArray:
    """Each triangle's normal times its area."""
    u, v = triangles[..., 1, :] - triangles[..., 0, :], triangles[..., 2, :] - triangles[..., 0, :]
    return (u[..., [1, 2, 0]] * v[..., [2, 0, 1]] - u[..., [2, 0, 1]] * v[..., [1, 2, 0]]) / 2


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


@njit(cache=True, nogil=True)
def _find_outer_vertices(padded: NDArray, vertices: NDArray) -> int:
    """A voxel between two others gives no corner; and one that does, gives it on a face with nothing beyond."""
    flat, found = padded.ravel(), 0
    nx, ny, nz = padded.shape
    strides = (ny * nz, nz, 1)
    for x in range(2, nx - 2):
        for y in range(2, ny - 2):
            for z in range(2, nz - 2):
                at = (x * ny + y) * nz + z
                if not flat[at] or _lies_between(flat, at, ny * nz, nz):
                    continue
                for axis, (index, length) in enumerate(((x, nx), (y, ny), (z, nz))):
                    for side, steps in ((-1, index), (1, length - 1 - index)):
                        beyond = 1
                        while beyond <= steps and not flat[at + side * beyond * strides[axis]]:
                            beyond += 1
                        if beyond > steps:
                            vertices[found, 0], vertices[found, 1], vertices[found, 2] = x - 2, y - 2, z - 2
                            vertices[found, axis] += side / 2
                            found += 1
    return found


@njit(cache=True, nogil=True)
def _lies_between(flat: NDArray, at: int, x_stride: int, y_stride: int) -> bool:
    """Whether the voxel is midway between two others, within two steps each way."""
    if flat[at + 1] and flat[at - 1]:
        return True
    for x in range(3):
        for y in range(-2, 3):
            for z in range(-2, 3):
                step = x * x_stride + y * y_stride + z
                if step and flat[at + step] and flat[at - step]:
                    return True
    return False
