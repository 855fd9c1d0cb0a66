"""Marching cubes: the triangles of each of a cube's 256 configurations.

Corner c of a cube lies at (c & 1, c >> 1 & 1, c >> 2 & 1), and is bit c of its configuration.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Point: TypeAlias = tuple[float, ...]
Triangle: TypeAlias = tuple[Point, Point, Point]

# Each face's corners, anticlockwise as seen from outside the cube.
_FACES = ((0, 4, 6, 2), (1, 3, 7, 5), (0, 1, 5, 4), (2, 6, 7, 3), (0, 2, 3, 1), (4, 5, 7, 6))

# Which of `_cuts` gives PyRadiomics' surface, for each outline of the configurations where it is not the first.
_PYRADIOMICS_CUTS = {
    7: (2,), 11: (1,), 14: (3,), 29: (2,), 30: (0, 3), 31: (3,), 35: (3,), 46: (2,), 49: (2,), 50: (1,), 53: (2,),
    54: (1, 0), 55: (1,), 57: (2, 0), 58: (2,), 59: (2,), 61: (23,), 135: (2, 0), 139: (2,), 140: (1,), 143: (2,),
    155: (20,), 156: (0, 1), 157: (41,), 159: (7,), 163: (2,), 167: (28,), 172: (2,), 173: (20,), 176: (3,),
    180: (3, 0), 181: (13,), 183: (3,), 184: (2,), 185: (28,), 188: (18,),
}  # fmt: skip


class Triangles(NamedTuple):
    """Of every triangle: whose it is, its outward normal times its area, and one of its corners."""

    configuration: NDArray
    normal: NDArray
    corner: NDArray

    @classmethod
    def of(cls, surfaces: list[list[Triangle]]) -> "Triangles":
        corners = np.array([triangle for surface in surfaces for triangle in surface])
        normal = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
        return cls(np.repeat(np.arange(256), list(map(len, surfaces))), normal, corners[:, 0].copy())


@cache
def ibsi_triangles() -> Triangles:
    """A bent outline can be cut in several ways. The largest area gives IBSI's reference values."""

    def largest(outline: list[Point]) -> list[Triangle]:
        return max(_cuts(outline), key=lambda cut: round(sum(map(_area, cut)), 9))

    return Triangles.of([[t for outline in _outlines(case) for t in largest(outline)] for case in range(256)])


@cache
def pyradiomics_triangles() -> Triangles:
    """Where corner 6 is inside, PyRadiomics turns the opposite configuration inside out, which can leave gaps."""

    def surface(case: int) -> list[Triangle]:
        if case >> 6 & 1:
            return [(c, b, a) for a, b, c in surface(255 - case)]
        chosen = zip(_outlines(case), _PYRADIOMICS_CUTS.get(case, (0,) * 4), strict=False)
        return [triangle for outline, cut in chosen for triangle in _cuts(outline)[cut]]

    return Triangles.of([surface(case) for case in range(256)])


def _cuts(outline: list[Point]) -> list[list[Triangle]]:
    """Every way to cut a polygon into triangles."""
    if len(outline) < 3:
        return [[]]
    return [
        [*left, (outline[0], outline[apex], outline[-1]), *right]
        for apex in range(1, len(outline) - 1)
        for left in _cuts(outline[: apex + 1])
        for right in _cuts(outline[apex:])
    ]


@cache
def _area(triangle: Triangle) -> float:
    """Heron's formula."""
    a, b, c = (math.dist(triangle[k - 1], triangle[k]) for k in range(3))
    return math.sqrt((a + b + c) * (b + c - a) * (a + c - b) * (a + b - c)) / 4


def _outlines(case: int) -> Iterator[list[Point]]:
    """The closed paths along which the surface meets the cube's faces, through the midpoints of its edges."""
    following = {}
    for face in _FACES:
        inside = [case >> corner & 1 for corner in face]
        for first in range(4):
            if inside[first] and not inside[first - 1]:
                last = first
                while inside[(last + 1) % 4]:
                    last = (last + 1) % 4
                following[_midpoint(face[first - 1], face[first])] = _midpoint(face[last], face[(last + 1) % 4])
    while following:
        outline = [next(iter(following))]
        while (point := following.pop(outline[-1])) != outline[0]:
            outline.append(point)
        yield outline


@cache
def _midpoint(a: int, b: int) -> Point:
    return tuple(((a >> axis & 1) + (b >> axis & 1)) / 2 for axis in range(3))
