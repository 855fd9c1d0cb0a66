"""Moran's I and Geary's C (IBSI section 3.1).

Their sums over all pairs of voxels, weighted by 1 / distance, are convolutions, so Parseval's theorem gives them.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import summing_kernel
from radlore.radiomics.formulas import Features
from radlore.radiomics.region import Region

_CELLS_AT_ONCE = 30_000  # of a spectrum, so that it stays in the processor's cache


def autocorrelation(region: Region) -> Features:
    values, size = region.values, [_fast_length(2 * n - 1) for n in region.inside.shape]
    deviation = values - values.mean()
    fields = np.zeros((3, *region.inside.shape))
    for field, content in zip(fields, (1, deviation, deviation**2), strict=True):
        field[region.inside] = content
    sums = np.zeros(3)
    for spectra, weights in _spectra(fields, _weights_along_z(region.grid.affine[:3, :3], size), size):
        sums += _weighted_products(*spectra.reshape(3, -1), weights.ravel())
    # Over all pairs (i, j): the sums of w, of w x_i x_j, and of w x_i^2.
    total, cross, squares = sums
    scale = total * (deviation @ deviation)
    return {"moran_i": len(values) * cross / scale, "geary_c": (len(values) - 1) * (squares - cross) / scale}


def _spectra(fields: NDArray, weights: NDArray, size: list[int]) -> Iterator[tuple[NDArray, NDArray]]:
    """The fields' spectra and the weights', a few frequencies of z at a time."""
    fields = np.fft.rfft(fields, size[2]).transpose(0, 3, 1, 2)
    # Each frequency of z but 0 and the highest stands for its negative too.
    weights[1 : (size[2] + 1) // 2] *= 2
    step = max(_CELLS_AT_ONCE // (size[0] * size[1]), 1)
    for first in range(0, len(weights), step):
        across = np.fft.fft(np.fft.fft(fields[:, first : first + step], size[0], axis=2), size[1])
        yield across, np.fft.hfft(np.fft.fft(weights[first : first + step]), size[0], axis=1)


def _weights_along_z(axes_mm: NDArray, size: list[int]) -> NDArray:
    """1 / distance, transformed along z, which comes first. It is even, so the offsets with x >= 0 are enough."""
    y, z = (np.fft.fftfreq(n, 1 / n) for n in size[1:])
    weights = np.empty((size[0] // 2 + 1, size[1], size[2]))
    _reciprocal_distances(axes_mm.T @ axes_mm, y, z, weights)
    return np.ascontiguousarray(np.fft.rfft(weights).transpose(2, 0, 1))


def _fast_length(least: int) -> int:
    return next(n for n in count(least) if pow(30, 20, n) == 0)  # a product of 2, 3 and 5


@summing_kernel
def _reciprocal_distances(metric: NDArray, ys: NDArray, zs: NDArray, weights: NDArray) -> None:
    for x in range(len(weights)):
        for j, y in enumerate(ys):
            across = metric[0, 0] * x * x + 2 * metric[0, 1] * x * y + metric[1, 1] * y * y
            lean, up = 2 * (metric[0, 2] * x + metric[1, 2] * y), metric[2, 2]
            for k in range(len(zs)):
                weights[x, j, k] = 1 / np.sqrt(across + zs[k] * (lean + up * zs[k]))
    weights[0, 0, 0] = 0


@summing_kernel
def _weighted_products(ones: NDArray, x: NDArray, x2: NDArray, weights: NDArray) -> tuple[float, float, float]:
    total = cross = squares = 0.0
    for k in range(len(weights)):
        total += weights[k] * (ones[k].real ** 2 + ones[k].imag ** 2)
        cross += weights[k] * (x[k].real ** 2 + x[k].imag ** 2)
        squares += weights[k] * (x2[k].real * ones[k].real + x2[k].imag * ones[k].imag)
    return total, cross, squares
