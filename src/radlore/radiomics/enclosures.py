"""Densities in the smallest box and ellipsoid that enclose the surface (IBSI section 3.1).

IBSI has no reference values for them, because programs search for these solids in different ways.
"""

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel
from radlore.radiomics.formulas import Features
from radlore.radiomics.hull import Hull
from radlore.radiomics.morphology import box_area, ellipsoid_area, ellipsoid_volume

_STARTING_FACES = 12
_TURNS = 3
_TOLERANCE = 1e-3  # IBSI's, for the ellipsoid


def enclosures(hull: Hull, volume_mm3: float, area_mm2: float) -> Features:
    box, ellipsoid = smallest_box(hull), smallest_ellipsoid(hull.corners_mm)
    return {
        "vol_dens_ombb": volume_mm3 / box.prod(),
        "area_dens_ombb": area_mm2 / box_area(*box),
        "vol_dens_mvee": volume_mm3 / ellipsoid_volume(*ellipsoid),
        "area_dens_mvee": area_mm2 / ellipsoid_area(*ellipsoid),
    }


def smallest_box(hull: Hull) -> NDArray:
    """The sides of a small enclosing box, by local search (Barequet and Har-Peled 2001).

    From each of the largest faces: keep one axis, turn the box about it to the least cross-section, and repeat.
    """
    areas = hull.areas_mm2
    # Rounding keeps the order of equal faces from turning on the last digit.
    largest = np.argsort(-areas.round(6), kind="stable")[:_STARTING_FACES]
    normals = np.vstack([np.eye(3), hull.normals_mm2.T[largest] / areas[largest, None]])
    frames = np.ascontiguousarray(np.linalg.svd(normals[:, None]).Vh)  # rows: the normal, and two across it
    for _ in range(_TURNS):
        across = frames[:, 1:] @ hull.corners_mm
        order = np.argsort(across[:, 0] + 1e-7 * across[:, 1])  # by x, and by y where x is the same
        outline = np.empty(2 * across.shape[2], np.int64)
        found = [_tightest_direction(x, y, ranks, outline) for (x, y), ranks in zip(across, order, strict=True)]
        cos, sin = np.array(found).T[:, :, None]
        u, v, kept = frames[:, 1], frames[:, 2], frames[:, 0]
        frames = np.stack([cos * u + sin * v, cos * v - sin * u, kept], axis=1)
    sides = np.ptp(frames @ hull.corners_mm, axis=2)
    return sides[sides.prod(axis=1).argmin()]


def smallest_ellipsoid(points: NDArray) -> NDArray:
    """The semi-axes, longest first, by Khachiyan's algorithm with away steps (Todd and Yildirim 2007)."""
    count = points.shape[1]
    lifted = np.vstack([points - points.mean(axis=1, keepdims=True), np.ones(count)])
    weights, inverse = np.full(count, 1 / count), np.linalg.inv(lifted @ lifted.T / count)
    reach = np.einsum("ip,ip->p", lifted, inverse @ lifted)
    _weigh_points(lifted, weights, inverse, reach, np.empty(4))
    variances = np.linalg.eigvalsh(np.cov(points, aweights=weights.clip(0), bias=True))
    return np.sqrt((reach.max() - 1) * variances[::-1])


@kernel
def _tightest_direction(x: NDArray, y: NDArray, order: NDArray, outline: NDArray) -> tuple[float, float]:
    """The smallest rectangle round points in a plane has a side along their outline (Andrew's monotone chain)."""
    corners = 0
    for half in (order[::1], order[::-1]):
        fixed = corners
        for p in half:
            while corners >= fixed + 2:
                a, b = outline[corners - 2], outline[corners - 1]
                if (x[b] - x[a]) * (y[p] - y[a]) - (y[b] - y[a]) * (x[p] - x[a]) > 1e-9:
                    break
                corners -= 1
            outline[corners], corners = p, corners + 1
        corners -= 1
    least, best = np.inf, (1.0, 0.0)
    for side in range(corners):
        a, b = outline[side], outline[side + 1]
        length = np.hypot(x[b] - x[a], y[b] - y[a])
        cos, sin = (x[b] - x[a]) / length, (y[b] - y[a]) / length
        behind = ahead = wide = 0.0
        for p in outline[:corners]:
            along = cos * (x[p] - x[a]) + sin * (y[p] - y[a])
            behind, ahead = min(behind, along), max(ahead, along)
            wide = max(wide, abs(cos * (y[p] - y[a]) - sin * (x[p] - x[a])))
        if (ahead - behind) * wide < least and length > 1e-6:
            least, best = (ahead - behind) * wide, (cos, sin)
    return best


@kernel
def _weigh_points(lifted: NDArray, weights: NDArray, inverse: NDArray, reach: NDArray, pull: NDArray) -> None:
    """Move weight to the farthest point, or from the nearest, until every `reach` is about 4 at most.

    `inverse` is that of the weighted points' second moments, and `reach` each point's squared length under it.
    """
    for _ in range(100_000):
        far, near, most, least = 0, 0, 0.0, np.inf
        for p in range(len(reach)):
            if reach[p] > most:
                far, most = p, reach[p]
            if reach[p] < least and weights[p] > 1e-15:
                near, least = p, reach[p]
        if max(most - 4, 4 - least) < 4 * _TOLERANCE:
            return
        j = far if most - 4 > 4 - least else near
        step = max((reach[j] - 4) / (4 * (reach[j] - 1)), -weights[j] / (1 - weights[j]))
        # Sherman and Morrison's update.
        gain, scale = step / (1 - step + step * reach[j]), 1 / (1 - step)
        for a in range(4):
            pull[a] = 0
            for b in range(4):
                pull[a] += inverse[a, b] * lifted[b, j]
        for a in range(4):
            for b in range(4):
                inverse[a, b] = (inverse[a, b] - gain * pull[a] * pull[b]) * scale
        x, y, z, one = pull[0], pull[1], pull[2], pull[3]
        for p in range(len(reach)):
            reach[p] = (reach[p] - gain * (x * lifted[0, p] + y * lifted[1, p] + z * lifted[2, p] + one) ** 2) * scale
            weights[p] *= 1 - step
        weights[j] += step
