"""Morphological features (IBSI section 3.1)."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.spatial.distance import cdist
from scipy.special import elliprg

from radlore.radiomics.formulas import Features
from radlore.radiomics.hull import convex_hull
from radlore.radiomics.mesh import mesh_volume_and_area, normals, outer_vertices
from radlore.radiomics.region import Region


def morphology(region: Region) -> Features:
    axes_mm = region.grid.affine[:3, :3]
    volume, area = mesh_volume_and_area(region.shape, axes_mm)
    count, centre, covariance = _moments(region.shape)
    sphericity = (36 * np.pi * volume**2) ** (1 / 3) / area
    shift_mm = axes_mm @ (centre - _centre_of_mass(np.where(region.inside, region.intensities, 0)))

    variances = np.linalg.eigvalsh(axes_mm @ covariance @ axes_mm.T) if count > 1 else np.full(3, np.nan)
    c, b, a = 2 * np.sqrt(np.where(variances < 1e-9, 0, variances))  # the semi-axes, shortest first
    # The sum of IBSI's Legendre series, which defines the feature. It falls short of the ellipsoid's true area.
    ellipsoid_area = 4 * np.pi * b * elliprg(a**2, b**2, c**2)

    extent = np.array(region.shape.shape) * region.grid.spacing_mm
    corners = outer_vertices(region.shape)
    hull = convex_hull((2 * corners).astype(np.int64))
    corners = corners @ axes_mm.T
    facets = normals(corners[hull])
    return {
        "volume": volume,
        "vol_approx": count * region.grid.voxel_mm3,
        "area_mesh": area,
        "av": area / volume,
        "comp_1": volume / np.sqrt(np.pi * area**3),
        "comp_2": sphericity**3,
        "sph_dispr": 1 / sphericity,
        "sphericity": sphericity,
        "asphericity": 1 / sphericity - 1,
        "com": float(np.linalg.norm(shift_mm)),
        "diam": widest(corners[np.bincount(hull.ravel(), minlength=len(corners)) > 0]),
        "pca_maj_axis": 2 * a,
        "pca_min_axis": 2 * b,
        "pca_least_axis": 2 * c,
        "pca_elongation": b / a,
        "pca_flatness": c / a,
        "vol_dens_aabb": volume / extent.prod(),
        "area_dens_aabb": area / (2 * extent @ extent[[1, 2, 0]]),
        "vol_dens_aee": volume / (4 / 3 * np.pi * a * b * c),
        "area_dens_aee": area / ellipsoid_area,
        "vol_dens_conv_hull": volume / abs(np.vdot(facets, corners[hull[:, 0]]) / 3),
        "area_dens_conv_hull": area / np.sqrt(np.square(facets).sum(axis=1)).sum(),
        "integ_int": volume * region.values.mean(),
        "vol_aabb": extent.prod(),
    }


def autocorrelation(region: Region) -> Features:
    """Moran's I and Geary's C. Their sums over all pairs, weighted by 1 / distance, are convolutions."""
    inside, count = region.inside, len(region.values)
    deviation = np.where(inside, region.intensities - region.values.mean(), 0)
    size = [fft.next_fast_len(2 * n - 1, real=True) for n in inside.shape]
    offsets = np.meshgrid(*(np.fft.fftfreq(n, 1 / n) for n in size), indexing="ij", sparse=True)
    distance_mm = np.sqrt(sum(sum(map(np.multiply, row, offsets)) ** 2 for row in region.grid.affine[:3, :3]))
    kernel = fft.rfftn(np.divide(1, distance_mm, out=np.zeros(size), where=distance_mm > 0))

    def weighted_sum_of_others(field: NDArray) -> NDArray:
        return fft.irfftn(fft.rfftn(field, size) * kernel, size)[tuple(map(slice, inside.shape))][inside]

    x, weight = deviation[inside], weighted_sum_of_others(inside.astype(float))
    cross, scale = x @ weighted_sum_of_others(deviation), weight.sum() * (x @ x)
    return {"moran_i": count * cross / scale, "geary_c": (count - 1) * (weight @ x**2 - cross) / scale}


def widest(points: NDArray) -> float:
    return float(max(cdist(points[i : i + 512], points[i:]).max() for i in range(0, len(points), 512)))


def _moments(shape: NDArray) -> tuple[int, NDArray, NDArray]:
    """The count, mean and sample covariance of the voxels' indices, from the mask's three projections."""
    planes = {(0, 1): shape.sum(axis=2), (1, 2): shape.sum(axis=0), (2, 0): shape.sum(axis=1).T}
    count = int(planes[0, 1].sum())
    centre = np.array([plane.sum(axis=1) @ np.arange(len(plane)) for plane in planes.values()]) / count
    offset = [np.arange(n) - middle for n, middle in zip(shape.shape, centre, strict=True)]
    scatter = np.empty((3, 3))
    for (i, j), plane in planes.items():
        scatter[i, i] = plane.sum(axis=1) @ offset[i] ** 2
        scatter[i, j] = scatter[j, i] = offset[i] @ plane @ offset[j]
    return count, centre, scatter / (count - 1)


def _centre_of_mass(weights: NDArray) -> NDArray:
    profiles = (weights.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1)))
    return np.array([profile @ np.arange(len(profile)) / profile.sum() for profile in profiles])
