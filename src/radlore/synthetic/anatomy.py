"""The pieces that synthetic scans are made of."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import gaussian_filter

from radlore.core.grid import Grid


def smooth_noise(grid: Grid, grain_mm: float, rng: np.random.Generator) -> NDArray:
    """A random field of unit variance that varies over about `grain_mm`."""
    field = gaussian_filter(rng.standard_normal(grid.shape), grain_mm / grid.spacing_mm, mode="wrap")
    return (field - field.mean()) / field.std()


def depth_in_ellipsoid(grid: Grid, centre_mm: ArrayLike, radii_mm: NDArray) -> NDArray:
    """About how many millimetres each voxel lies under the surface; negative outside."""
    along = zip(np.indices(grid.shape, sparse=True), grid.spacing_mm, grid.to_index(centre_mm), radii_mm, strict=True)
    return (
        1 - np.sqrt(sum(((i - middle) * step / radius) ** 2 for i, step, middle, radius in along))
    ) * radii_mm.mean()


def blend(background: NDArray, tissue: NDArray | float, depth_mm: NDArray, edge_mm: float) -> NDArray:
    """The tissue where the depth is positive, fading into the background over `edge_mm`."""
    return background + (tissue - background) * (1 + np.tanh(depth_mm / edge_mm)) / 2
