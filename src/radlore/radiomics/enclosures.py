"""Densities in the smallest box and ellipsoid that enclose the surface (IBSI section 3.1).

IBSI has no reference values for them, because programs search for these solids in different ways.
"""

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel, summing_kernel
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
    areas = np.linalg.norm(hull.normals_mm2, axis=1)
    # Rounding keeps the order of equal faces from turning on the last digit.
    largest = np.argsort(-areas.round(6), kind="stable")[:_STARTING_FACES]
    normals = np.vstack([np.eye(3), hull.normals_mm2[largest] / areas[largest, None]])
    frames = np.ascontiguousarray(np.linalg.svd(normals[:, None]).Vh)  # rows: the normal, and two across it
    for _ in range(_TURNS):
        across = frames[:, 1:] @ hull.corners_mm
        cos, sin = np.array([_tightest_direction(*points) for points in across]).T[:, :, None]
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


@summing_kernel
def _tightest_direction(x: NDArray, y: NDArray) -> tuple[float, float]:
    """The smallest rectangle round points in a plane has a side along their outline, so this walks round it."""
    start = 0
    for p in range(len(x)):
        start = p if x[p] < x[start] else start
    at, least, best = start, np.inf, (1.0, 0.0)
    for _ in range(len(x)):
        dx, dy, following = 0.0, 0.0, at
        for p in range(len(x)):
            turn = dx * (y[p] - y[at]) - dy * (x[p] - x[at])
            if turn < -1e-9 or (turn < 1e-9 and (x[p] - x[at]) ** 2 + (y[p] - y[at]) ** 2 > dx * dx + dy * dy):
                dx, dy, following = x[p] - x[at], y[p] - y[at], p
        cos, sin = dx / np.hypot(dx, dy), dy / np.hypot(dx, dy)
        behind = ahead = wide = 0.0
        for p in range(len(x)):
            along = cos * (x[p] - x[at]) + sin * (y[p] - y[at])
            behind, ahead = min(behind, along), max(ahead, along)
            wide = max(wide, abs(cos * (y[p] - y[at]) - sin * (x[p] - x[at])))
        if (ahead - behind) * wide < least:
            least, best = (ahead - behind) * wide, (cos, sin)
        at = following
        if abs(x[at] - x[start]) + abs(y[at] - y[start]) < 1e-9:
            break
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
