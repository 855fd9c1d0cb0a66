"""PyRadiomics' shape classes, where they go beyond IBSI's morphology or differ from it."""

import math

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel
from radlore.radiomics.axial import outline_length_and_area, section_outline
from radlore.radiomics.cubes import pyradiomics_triangles
from radlore.radiomics.formulas import Features
from radlore.radiomics.hull import widest, widest_over
from radlore.radiomics.layout import bordered
from radlore.radiomics.morphology import morphology
from radlore.radiomics.region import Region


def solid(region: Region) -> Features:
    found, count = morphology(region, pyradiomics_triangles()), np.count_nonzero(region.shape)
    for rank in ("maj", "min", "least"):  # from the population's covariance, not the sample's
        found[f"pca_{rank}_axis"] *= math.sqrt(1 - 1 / count)
    padded = bordered(region.shape, 1)
    side = 2 * max(padded.shape)
    first, last = np.full((3, side, side), float(side)), np.full((3, side, side), -1.0)
    _find_ends_of_rows(padded, first, last)
    for axis, name in enumerate("xyz"):
        row_mm, along_mm = region.grid.spacing_mm[[(axis + 1) % 3, (axis + 2) % 3]] / 2
        found[f"diam_across_{name}"] = _widest_in_a_plane(
            first[axis], last[axis], row_mm, along_mm, np.zeros((3, 2 * side + 1))
        )
    return found


def flat(section: NDArray, pixel_mm: NDArray) -> Features:
    centres = np.argwhere(section) * pixel_mm
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh(np.cov(centres.T, bias=True)).clip(0))
    (perimeter, area), outline = outline_length_and_area(section, pixel_mm), section_outline(centres, pixel_mm)
    return {
        "area": area,
        "pixel_area": len(centres) * pixel_mm.prod(),
        "perimeter": perimeter,
        "perimeter_per_area": perimeter / area,
        "circularity": 2 * math.sqrt(math.pi * area) / perimeter,
        "disproportion": perimeter / (2 * math.sqrt(math.pi * area)),
        "diameter": widest(outline),
        "major": major,
        "minor": minor,
        "elongation": minor / major,
    }


@kernel
def _find_ends_of_rows(padded: NDArray, first: NDArray, last: NDArray) -> None:
    """For each axis, plane across it and row in that plane: where the mesh's vertices begin and end, in half voxels."""
    nx, ny, nz = padded.shape
    for x in range(nx - 1):
        for y in range(ny - 1):
            for z in range(nz - 1):
                for dx, dy, dz in ((1, 0, 0), (0, 1, 0), (0, 0, 1)):
                    if padded[x, y, z] != padded[x + dx, y + dy, z + dz]:
                        a, b, c = 2 * x + dx, 2 * y + dy, 2 * z + dz
                        for axis, (plane, row, along) in enumerate(((a, b, c), (b, c, a), (c, a, b))):
                            first[axis, plane, row] = min(first[axis, plane, row], along)
                            last[axis, plane, row] = max(last[axis, plane, row], along)


@kernel
def _widest_in_a_plane(first: NDArray, last: NDArray, row_mm: float, along_mm: float, points: NDArray) -> float:
    most = 0.0
    for turn in range(len(first)):
        plane, count, low, high = turn * 1_000_003 % len(first), 0, np.inf, 0.0  # mixed, to meet a wide one early
        for row in range(first.shape[1]):
            for end in (first[plane, row], last[plane, row]):
                points[0, count], points[1, count] = row * row_mm, end * along_mm
                count += last[plane, row] >= 0
            low, high = min(low, first[plane, row]), max(high, last[plane, row])
        if count and np.hypot(points[0, count - 1] - points[0, 0], (high - low) * along_mm) > most:
            most = widest_over(most, points[0, :count], points[1, :count], points[2, :count])
    return most
