"""Moran's I and Geary's C (IBSI section 3.1).

They need sums of w(i - j) a_i b_j over all pairs of voxels, where w is 1 / distance. Along one axis, write w as a
series of cos k(i - j) = cos ki cos kj + sin ki sin kj, and of sin k(i - j) = sin ki cos kj - cos ki sin kj. The sum
then parts into transforms of a and of b alone. As products of real matrices, they are quicker than an FFT, which
must also transform seven times as much padding.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import summing_kernel
from radlore.radiomics.formulas import Features
from radlore.radiomics.region import Region

_WAVES_AT_ONCE = 8  # along x, which bounds the memory


def autocorrelation(region: Region) -> Features:
    (nx, ny, nz), sums = region.inside.shape, np.zeros(3)
    deviation = region.values - region.values.mean()
    deviation /= np.abs(deviation).max()
    # Single precision is twice as quick. The sums are in double, and come out good to about seven digits.
    fields = np.zeros((3, nx, nz, ny), np.float32)
    for field, content in zip(fields, (1, deviation, deviation**2), strict=True):
        field.swapaxes(1, 2)[region.inside] = content
    x, y, z = waves = [_waves(n) for n in (nx, ny, nz)]
    series = list(_series_of_weights(region.grid.affine[:3, :3], waves))
    for first in range(0, nx, _WAVES_AT_ONCE):
        some = slice(first, first + _WAVES_AT_ONCE)
        transforms = _transformed(fields, x[:, some].reshape(-1, nx), y.reshape(-1, ny), z.reshape(-1, nz))
        for odd, weights in series:
            sums += _products(transforms.reshape(3, 2, -1, 2, nz, 2, ny), weights[some], *odd)
    # Over all pairs: the sums of w, of w x_i x_j, and of w x_i^2.
    total, cross, squares = sums
    count, scale = len(deviation), total * (deviation @ deviation)
    return {"moran_i": count * cross / scale, "geary_c": (count - 1) * (squares - cross) / scale}


def _waves(n: int) -> NDArray:
    """Cosines and sines, by frequency and position, with a period that holds every offset between n voxels."""
    angle = np.arange(2 * n - 1) * (2 * np.pi / (2 * n - 1))
    return np.array([np.cos(angle), np.sin(angle)], np.float32)[:, np.outer(np.arange(n), np.arange(n)) % (2 * n - 1)]


def _transformed(fields: NDArray, x: NDArray, y: NDArray, z: NDArray) -> NDArray:
    """Each field times a matrix along each axis. They come and go with the axes x, z and y, which makes long rows."""
    count, nx, nz, ny = fields.shape
    along_x = x @ fields.reshape(count, nx, nz * ny)
    return z @ (along_x.reshape(-1, ny) @ y.T).reshape(-1, nz, len(y))


def _series_of_weights(axes_mm: NDArray, waves: list[NDArray]) -> Iterator[tuple[tuple[int, int, int], NDArray]]:
    """The parts of w that are even or odd along each axis. Only a sheared grid has odd ones."""
    metric, shape = axes_mm.T @ axes_mm, [len(each[0]) for each in waves]
    sheared = np.abs(np.triu(metric, 1)).max() > 1e-6 * metric.diagonal().min()
    for odd in ((0, 0, 0), (1, 1, 0), (1, 0, 1), (0, 1, 1))[: 4 if sheared else 1]:
        mirrors = [(1, 1, 1), (-1, 1, 1), (1, -1, 1), (-1, -1, 1)][: 4 if sheared else 1]
        part = np.zeros((1, shape[0], shape[2], shape[1]))
        for signs in mirrors:
            _add_reciprocal_distances(
                metric * np.outer(signs, signs), np.prod(np.power(signs, odd)) / len(mirrors), part[0]
            )
        # Every offset and frequency but 0 stands for its negative too.
        twice = [np.minimum(np.arange(1, n + 1), 2) for n in shape]
        matrices = (each[sine] * np.outer(t, t) for each, sine, t in zip(waves, odd, twice, strict=True))
        yield odd, _transformed(part, *matrices)


@summing_kernel
def _add_reciprocal_distances(metric: NDArray, share: float, weights: NDArray) -> None:
    for x in range(weights.shape[0]):
        for z in range(weights.shape[1]):
            across = metric[0, 0] * x * x + 2 * metric[0, 2] * x * z + metric[2, 2] * z * z
            lean, along = 2 * (metric[0, 1] * x + metric[1, 2] * z), metric[1, 1]
            for y in range(weights.shape[2]):
                weights[x, z, y] += share / np.sqrt(across + y * (lean + along * y))
    weights[0, 0, 0] = 0


@summing_kernel
def _products(transforms: NDArray, weights: NDArray, odd_x: int, odd_y: int, odd_z: int) -> tuple[float, float, float]:
    """`transforms` are of 1, x and x squared; then by cosine or sine, and frequency, along each of x, z and y."""
    total = cross = squares = 0.0
    for kinds in range(8):
        p, q, r = kinds & 1, kinds >> 1 & 1, kinds >> 2
        sign = 1 - 2 * ((odd_x & ~p) ^ (odd_z & ~q) ^ (odd_y & ~r))
        for i in range(weights.shape[0]):
            for k in range(weights.shape[1]):
                for j in range(weights.shape[2]):
                    w, ones = sign * weights[i, k, j], transforms[0, p ^ odd_x, i, q ^ odd_z, k, r ^ odd_y, j]
                    x = transforms[1, p ^ odd_x, i, q ^ odd_z, k, r ^ odd_y, j]
                    total += w * transforms[0, p, i, q, k, r, j] * ones
                    cross += w * transforms[1, p, i, q, k, r, j] * x
                    squares += w * transforms[2, p, i, q, k, r, j] * ones
    return total, cross, squares
