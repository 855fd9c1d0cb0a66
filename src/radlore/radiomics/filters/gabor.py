"""The Gabor filter, which is two-dimensional."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from radlore.core.grid import Box, box_shape
from radlore.core.volume import Volume
from radlore.radiomics.filters.convolution import read_around, require_reach
from radlore.radiomics.filters.separable import pooled
from radlore.radiomics.filters.settings import Gabor

_CUTOFF = 5  # standard deviations


def gabor(scan: Volume, settings: Gabor) -> Volume:
    planes = [(0, 1)] if settings.by_slice else [(0, 1), (0, 2), (1, 2)]

    def read(box: Box) -> NDArray:
        in_planes = (pooled(_moduli(scan, box, axes, settings), settings.rotations) for axes in planes)
        return pooled(((1, response) for response in in_planes), "mean")

    return Volume(scan.grid, read)


def _moduli(scan: Volume, box: Box, axes: tuple[int, int], settings: Gabor) -> Iterator[tuple[int, NDArray]]:
    """The response to each direction in the planes of two axes."""
    from scipy import fft

    radius_mm, spacing_mm = _CUTOFF * settings.sigma_mm / min(settings.gamma, 1), scan.grid.spacing_mm
    reach = [require_reach(radius_mm / spacing_mm[axis]) if axis in axes else 0 for axis in range(3)]
    block = read_around(scan, box, reach, settings)
    size = [fft.next_fast_len(block.shape[axis]) for axis in axes]
    spectrum = fft.fftn(block, size, axes)
    offsets = np.ix_(*(np.arange(-r, r + 1) * step for r, step in zip(reach, spacing_mm, strict=True)))
    x, y = offsets[axes[0]], offsets[axes[1]]
    valid = tuple(slice(2 * r, 2 * r + n) for r, n in zip(reach, box_shape(box), strict=True))
    for angle in settings.angles:
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        envelope = -(along**2 + (settings.gamma * across) ** 2) / (2 * settings.sigma_mm**2)
        kernel = np.exp(envelope + 2j * np.pi * along / settings.wavelength_mm)
        yield 1, np.abs(fft.ifftn(spectrum * fft.fftn(kernel, size, axes), axes=axes, overwrite_x=True)[valid])
