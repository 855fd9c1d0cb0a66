"""Morphological features (IBSI section 3.1)."""

import math

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel
from radlore.radiomics.cubes import Triangles, ibsi_triangles
from radlore.radiomics.formulas import Features
from radlore.radiomics.hull import widest
from radlore.radiomics.mesh import mesh_volume_and_area
from radlore.radiomics.region import Region


def morphology(region: Region, triangles: Triangles | None = None) -> Features:
    axes_mm, hull = region.grid.affine[:3, :3], region.hull
    volume, area = mesh_volume_and_area(region.shape, region.grid, triangles or ibsi_triangles())
    sphericity = (36 * math.pi * volume**2) ** (1 / 3) / area
    layout, count = region.layout, len(region.layout.shape_at)
    moments, mass, same = np.zeros((4, 4)), np.zeros(4), layout.shape_at is layout.at
    _moments(layout.at, region.values, layout.strides, moments if same else moments.copy(), mass)
    if not same:
        _moments(layout.shape_at, np.zeros(count), layout.strides, moments, mass)
    centre = moments[3, :3] / count
    scatter = moments[:3, :3] - centre * moments[:3, 3:]
    variances = np.linalg.eigvalsh(axes_mm @ scatter @ axes_mm.T) / (count - 1)
    c, b, a = 2 * np.sqrt(variances * (variances > 1e-9))  # the semi-axes, shortest first
    x, y, z = (region.grid.spacing_mm * region.shape.shape).tolist()
    return {
        "volume": volume,
        "vol_approx": count * region.grid.voxel_mm3,
        "area_mesh": area,
        "av": area / volume,
        "comp_1": volume / math.sqrt(math.pi * area**3),
        "comp_2": sphericity**3,
        "sph_dispr": 1 / sphericity,
        "sphericity": sphericity,
        "asphericity": 1 / sphericity - 1,
        "com": math.hypot(*axes_mm @ (centre - mass[:3] / mass[3])),
        "diam": widest(hull.corners_mm),
        "pca_maj_axis": 2 * a,
        "pca_min_axis": 2 * b,
        "pca_least_axis": 2 * c,
        "pca_elongation": b / a,
        "pca_flatness": c / a,
        "vol_dens_aabb": volume / (x * y * z),
        "area_dens_aabb": area / box_area(x, y, z),
        "vol_dens_aee": volume / ellipsoid_volume(a, b, c),
        "area_dens_aee": area / ellipsoid_area(a, b, c),
        "vol_dens_conv_hull": volume / hull.volume_mm3,
        "area_dens_conv_hull": area / hull.areas_mm2.sum(),
        "integ_int": volume * mass[3] / len(region.values),
        "vol_aabb": x * y * z,
    }


def box_area(x: float, y: float, z: float) -> float:
    return 2 * (x * y + y * z + z * x)


def ellipsoid_volume(a: float, b: float, c: float) -> float:
    return 4 / 3 * math.pi * a * b * c


@kernel
def ellipsoid_area(a: float, b: float, c: float) -> float:
    """IBSI's Legendre series for semi-axes a >= b >= c. It defines the features, and falls short of the true area."""
    if not b > 0:
        return np.nan
    alpha2, beta2 = 1 - (b / a) ** 2, 1 - (c / a) ** 2
    # Term k is (alpha beta)^k P_k((alpha^2 + beta^2) / (2 alpha beta)), by Bonnet's recursion.
    total, term, before = 1.0, 1.0, 0.0
    for k in range(1, 10_000):
        term, before = ((2 * k - 1) * (alpha2 + beta2) / 2 * term - (k - 1) * alpha2 * beta2 * before) / k, term
        total += term / (1 - 4 * k * k)
        if term < 1e-12:
            break
    return 4 * math.pi * a * b * total


@kernel
def _moments(at: NDArray, weights: NDArray, strides: NDArray, moments: NDArray, mass: NDArray) -> None:
    """Add up the outer product of each voxel's (x, y, z, 1) with itself, and in `mass` that vector times its weight."""
    i = 0
    while i < len(at):
        row = np.int64(at[i]) // strides[1] * strides[1]
        n, sum_z, sum_zz, weight, weighted_z = 0, 0, 0, 0.0, 0.0
        while i < len(at) and np.int64(at[i]) < row + strides[1]:
            z = np.int64(at[i]) - row
            n, sum_z, sum_zz = n + 1, sum_z + z, sum_zz + z * z
            weight, weighted_z, i = weight + weights[i], weighted_z + weights[i] * z, i + 1
        place = (float(row // strides[0]), float(row % strides[0] // strides[1]), 0.0, 1.0)
        for a in range(4):
            for b in range(4):
                moments[a, b] += n * place[a] * place[b]
            moments[a, 2] += sum_z * place[a]
            moments[2, a] += sum_z * place[a]
            mass[a] += weight * place[a]
        moments[2, 2] += sum_zz
        mass[2] += weighted_z
