"""Morphological features (IBSI section 3.1)."""

import math

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel, summing_kernel
from radlore.radiomics.cubes import Triangles, ibsi_triangles
from radlore.radiomics.formulas import Features
from radlore.radiomics.hull import widest
from radlore.radiomics.mesh import mesh_volume_and_area
from radlore.radiomics.region import Region


def morphology(region: Region, triangles: Triangles | None = None) -> Features:
    axes_mm, hull = region.grid.affine[:3, :3], region.hull
    volume, area = mesh_volume_and_area(region.shape, region.grid, triangles or ibsi_triangles())
    sphericity = (36 * math.pi * volume**2) ** (1 / 3) / area
    scatter, shift = np.empty((3, 3)), np.empty(3)
    count, intensity = _moments(region.shape, region.inside, region.intensities, scatter, shift)
    variances = np.linalg.eigvalsh(axes_mm @ scatter @ axes_mm.T) / (count - 1)
    c, b, a = 2 * np.sqrt(variances * (variances > 1e-9))  # the semi-axes, shortest first
    x, y, z = (region.shape.shape * region.grid.spacing_mm).tolist()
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
        "com": math.hypot(*axes_mm @ shift),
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
        "area_dens_conv_hull": area / hull.area_mm2,
        "integ_int": volume * intensity / len(region.values),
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


@summing_kernel
def _moments(
    shape: NDArray, inside: NDArray, intensities: NDArray, scatter: NDArray, shift: NDArray
) -> tuple[float, float]:
    """The voxel count and summed intensity. Fills the indices' scatter matrix, and the shift of the centre of mass."""
    n = sx = sy = sz = xx = yy = zz = xy = xz = yz = mass = mx = my = mz = 0.0
    for x in range(shape.shape[0]):
        for y in range(shape.shape[1]):
            row = row_z = row_zz = 0
            row_mass = 0.0
            for z in range(shape.shape[2]):
                there, weight = np.int64(shape[x, y, z]), intensities[x, y, z] if inside[x, y, z] else 0.0
                row, row_z, row_zz = row + there, row_z + there * z, row_zz + there * z * z
                row_mass, mz = row_mass + weight, mz + weight * z
            n, sx, sy, sz = n + row, sx + row * x, sy + row * y, sz + row_z
            xx, yy, zz = xx + row * x * x, yy + row * y * y, zz + row_zz
            xy, xz, yz = xy + row * x * y, xz + x * row_z, yz + y * row_z
            mass, mx, my = mass + row_mass, mx + row_mass * x, my + row_mass * y
    sums, products, weighted = (sx, sy, sz), ((xx, xy, xz), (xy, yy, yz), (xz, yz, zz)), (mx, my, mz)
    for i in range(3):
        shift[i] = sums[i] / n - weighted[i] / mass
        for j in range(3):
            scatter[i, j] = products[i][j] - sums[i] * sums[j] / n
    return n, mass
