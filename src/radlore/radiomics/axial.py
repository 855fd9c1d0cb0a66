"""A lesion's largest axial section, as a radiologist would measure it. IBSI does not define these."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from radlore.core.grid import Grid
from radlore.radiomics.formulas import Features
from radlore.radiomics.morphology import widest


def axial_section(shape: NDArray, grid: Grid) -> Features:
    """`grid` must be upright. Of equally large sections, the middle one is taken."""
    areas = shape.sum(axis=(0, 1))
    largest = np.flatnonzero(areas == areas.max())
    section = shape[:, :, largest[len(largest) // 2]]
    pixel_mm = grid.spacing_mm[:2]

    # The ellipse with the section's second moments; a pixel's own variance is a twelfth of its width squared.
    centres = np.argwhere(section) * pixel_mm
    offsets = centres - centres.mean(axis=0)
    (xx, xy), (_, yy) = covariance = offsets.T @ offsets / len(offsets) + np.diag(pixel_mm**2 / 12)
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh(covariance))

    edges = (centres[:, None] + np.vstack([np.diag(pixel_mm), -np.diag(pixel_mm)]) / 2).reshape(-1, 2)
    outline = edges[ConvexHull(edges).vertices]
    sides = np.roll(outline, 1, axis=0) - outline
    normals = sides[:, ::-1] * [1, -1] / np.linalg.norm(sides, axis=1, keepdims=True)
    return {
        "major_diam": major,
        "minor_diam": minor,
        "eccentricity": np.sqrt(max(1 - (minor / major) ** 2, 0)),
        "elongation": minor / major,
        "orientation": np.degrees(np.arctan2(round(2 * xy, 6) + 0.0, round(xx - yy, 6) + 0.0)) / 2,
        "perimeter": _perimeter(section, pixel_mm),
        "long_axis": widest(outline),
        "short_axis": np.ptp(outline @ normals.T, axis=0).min(),  # the narrowest that callipers can close
    }


def _perimeter(section: NDArray, pixel_mm: NDArray) -> float:
    """The length of the marching-squares outline."""
    padded = np.pad(section, 1).astype(np.int8)
    a, b, c, d = padded[:-1, :-1], padded[1:, :-1], padded[:-1, 1:], padded[1:, 1:]
    filled = a + b + c + d
    corners = np.sum(filled % 2 == 1) + 2 * np.sum((filled == 2) & (a == d))
    along_x, along_y = np.sum((filled == 2) & (a == b)), np.sum((filled == 2) & (a == c))
    return float(corners * np.hypot(*pixel_mm) / 2 + along_x * pixel_mm[0] + along_y * pixel_mm[1])
