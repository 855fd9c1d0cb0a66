"""A lesion's largest axial section, as a radiologist would measure it. IBSI does not define these."""

import numpy as np
from numpy.typing import NDArray

from radlore.core.grid import Grid
from radlore.radiomics.formulas import Features
from radlore.radiomics.hull import widest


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

    corners = section_outline(centres, pixel_mm)
    outline = corners[:2].T
    sides = np.roll(outline, 1, axis=0) - outline
    normals = sides[:, ::-1] * [1, -1] / np.linalg.norm(sides, axis=1, keepdims=True)
    return {
        "major_diam": major,
        "minor_diam": minor,
        "eccentricity": np.sqrt(max(1 - (minor / major) ** 2, 0)),
        "elongation": minor / major,
        "orientation": np.degrees(np.arctan2(round(2 * xy, 6) + 0.0, round(xx - yy, 6) + 0.0)) / 2,
        "perimeter": outline_length_and_area(section, pixel_mm)[0],
        "long_axis": widest(corners),
        "short_axis": np.ptp(outline @ normals.T, axis=0).min(),  # the narrowest that callipers can close
    }


def section_outline(centres_mm: NDArray, pixel_mm: NDArray) -> NDArray:
    """The corners of the pixels' convex outline, in order, as rows x, y and a z of 0."""
    from scipy.spatial import ConvexHull

    edges = (centres_mm[:, None] + np.vstack([np.diag(pixel_mm), -np.diag(pixel_mm)]) / 2).reshape(-1, 2)
    corners = edges[ConvexHull(edges).vertices]
    return np.array([*corners.T, np.zeros(len(corners))])


def outline_length_and_area(section: NDArray, pixel_mm: NDArray) -> tuple[float, float]:
    """Of the marching-squares outline, which passes between pixels that touch at a corner."""
    padded = np.pad(section, 1).astype(np.int8)
    a, b, c, d = padded[:-1, :-1], padded[1:, :-1], padded[:-1, 1:], padded[1:, 1:]
    filled = a + b + c + d
    cut_off, filled_in = np.sum(filled == 1) + 2 * np.sum((filled == 2) & (a == d)), np.sum(filled == 3)
    along_x, along_y = np.sum((filled == 2) & (a == b)), np.sum((filled == 2) & (a == c))
    length = (cut_off + filled_in) * np.hypot(*pixel_mm) / 2 + along_x * pixel_mm[0] + along_y * pixel_mm[1]
    return float(length), float((section.sum() + (filled_in - cut_off) / 8) * pixel_mm.prod())
