"""Simoncelli's wavelet and the Riesz transform, which are defined on the spectrum.

Every voxel has a part in each response, so the whole scan is filtered, whatever the region.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import factorial, prod, sqrt

import numpy as np
from numpy.typing import NDArray

from radlore.core.grid import Box
from radlore.core.volume import Volume
from radlore.radiomics.filters.convolution import read_around
from radlore.radiomics.filters.settings import Filter, LaplacianOfGaussian, Simoncelli

_PADDING_VOXELS = 16


def simoncelli(scan: Volume, settings: Simoncelli) -> Volume:
    def transfer(shape: Sequence[int], cells: Sequence[NDArray]) -> NDArray:
        # IBSI's reference maps spread n frequencies from -1 to 1, so an axis of even length has none at 0.
        axes = [np.fft.ifftshift(np.linspace(-1, 1, n) * (n > 1)) for n in shape]
        radius = 2 ** (settings.level - 1) * np.sqrt(sum(f[k] ** 2 for f, k in zip(axes, cells, strict=True)))
        band = np.cos(np.pi / 2 * np.log2(2 * radius.clip(0.25, 1)))
        return band * _riesz_transfer(shape, cells, settings.riesz) if settings.riesz else band

    return _filtered(scan, transfer, settings, _PADDING_VOXELS << settings.level - 1)


def riesz(source: Volume, settings: LaplacianOfGaussian) -> Volume:
    return _filtered(source, partial(_riesz_transfer, orders=settings.riesz), settings, _PADDING_VOXELS)


def _riesz_transfer(shape: Sequence[int], cells: Sequence[NDArray], orders: Sequence[int]) -> NDArray:
    frequencies, total = [np.fft.fftfreq(n)[k] for n, k in zip(shape, cells, strict=True)], sum(orders)
    radius = np.sqrt(sum(f**2 for f in frequencies)).clip(1e-12)
    scale = (-1j) ** total * sqrt(factorial(total) / prod(map(factorial, orders)))
    return np.multiply(scale, prod((f / radius) ** order for f, order in zip(frequencies, orders, strict=True)))


def _filtered(
    source: Volume, transfer: Callable[[Sequence[int], Sequence[NDArray]], NDArray], settings: Filter, padding: int
) -> Volume:
    """The real part of the response. `transfer` gives the gain of some cells of a spectrum of some shape."""
    from scipy import fft

    axes = tuple(range(settings.axes))
    reach = [padding * (axis in axes and settings.padding != "periodic") for axis in range(3)]

    def read(box: Box) -> NDArray:
        whole = (*source.grid.box[:2], box[2] if settings.by_slice else source.grid.box[2])
        block = read_around(source, whole, reach, settings)
        shape, spectrum = block.shape[: len(axes)], fft.rfftn(block, axes=axes)
        del block
        cells = np.ix_(*map(np.arange, spectrum.shape[1 : len(axes)]))
        for x, plane in enumerate(spectrum):
            here = (np.array(x), *cells)
            gain = (transfer(shape, here) + transfer(shape, [-k for k in here]).conj()) / 2
            plane *= gain[:, None] if settings.by_slice else gain
        response = fft.irfftn(spectrum, shape, axes, overwrite_x=True)
        spans = zip(box, whole, reach, strict=True)
        return response[tuple(slice(b.start - w.start + r, b.stop - w.start + r) for b, w, r in spans)].copy()

    return Volume(source.grid, read)
