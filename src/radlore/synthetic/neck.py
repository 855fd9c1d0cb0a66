"""A synthetic neck cohort, with signs of malignancy that only one of the two classifiers can see.

A malignant node tends to be larger, coarser in texture and brighter on PET, which both can see. The fat round it
tends to be denser, which is outside the contour and so hidden from the radiomic features. Its contour tends to
be drawn narrower than the node, which is not in the images and so hidden from a CNN without the contour.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from radlore.core.grid import Grid
from radlore.core.resample import resample
from radlore.core.volume import Volume
from radlore.synthetic.anatomy import blend, depth_in_ellipsoid, smooth_noise
from radlore.synthetic.patient import Patient

# How far each sign moves in a malignant node, in standard deviations.
_SIGNS = {"size": 0.6, "texture": 0.8, "uptake": 1.0, "dense_fat": 2.2, "narrow_contour": 1.6}
_PLACES_MM = np.array([(19, 19, 19), (57, 19, 19), (19, 51, 19), (57, 51, 19)])


def neck_patients(count: int, rng: np.random.Generator, prefix: str = "SYN") -> Iterator[Patient]:
    """Three or four nodes each, a fifth of them malignant. Of five patients, three have oropharynx cancer;
    of four, three have PET."""
    for number in range(count):
        grid = Grid.axial((77, 71, 20), (1, 1, 2), rng.uniform(-100, 50, 3).round())
        ct, uptake = -80 + 10 * smooth_noise(grid, 4, rng), np.full(grid.shape, rng.uniform(0.7, 1.2))
        labels, lesions = np.zeros(grid.shape, np.uint8), {}
        site = "oropharynx" if number % 5 < 3 else "larynx"
        for label, place in enumerate(rng.permutation(_PLACES_MM)[: rng.integers(3, 5)], start=1):
            malignant = rng.random() < 0.2
            signs = {name: np.clip(rng.normal(shift * malignant), -2.5, 4) for name, shift in _SIGNS.items()}
            centre_mm = grid.to_mm((0, 0, 0)) + place + rng.uniform(-1.5, 1.5, 3)
            ct, uptake, contour = _with_node(ct, uptake, grid, centre_mm, signs, rng)
            labels[contour] = label
            lesions[f"LN{label}"] = {"site": site, "malignant": int(malignant)}
        images = {"ct": Volume.from_array((ct + rng.normal(0, 8, grid.shape)).round().astype(np.int16), grid)}
        if number % 4 != 3:
            images["pet"] = _pet(uptake, grid, rng)
        yield Patient(f"{prefix}-N{number + 1:03}", images, Volume.from_array(labels, grid), lesions)


def _with_node(
    ct: NDArray, uptake: NDArray, grid: Grid, centre_mm: NDArray, signs: dict[str, float], rng: np.random.Generator
) -> tuple[NDArray, NDArray, NDArray]:
    radius_mm = 6 * np.exp(0.13 * signs["size"])
    depth = depth_in_ellipsoid(grid, centre_mm, radius_mm * np.array([1, 1, 1.2]))
    ct = ct + 28 * (signs["dense_fat"] + 1) * np.exp(-(((depth + 5.5) / 2) ** 2))
    ct = blend(ct, 70 + 12 * np.exp(0.3 * signs["texture"]) * smooth_noise(grid, 1.2, rng), depth + 1, 0.5)
    uptake = uptake + 2 * np.exp(0.45 * signs["uptake"]) * (depth > 0)
    narrowing = np.exp(-0.09 * (signs["narrow_contour"] + 2.5))
    contour = depth_in_ellipsoid(grid, centre_mm, radius_mm * np.array([narrowing, 1, 1.2])) > 0
    return ct, uptake, contour


def _pet(uptake: NDArray, grid: Grid, rng: np.random.Generator) -> Volume:
    coarse = grid.respaced((3, 3, 3.3))
    blurred = Volume.from_array(gaussian_filter(uptake, 2.2 / grid.spacing_mm), grid)
    suv = resample(blurred, coarse, "linear", fill=1) * rng.lognormal(0, 0.06, coarse.shape)
    return Volume.from_array(suv.astype(np.float32), coarse)
