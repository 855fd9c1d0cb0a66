"""One level of the undecimated separable wavelet transform, by IBSI 2's conventions."""

from collections.abc import Iterator

import pywt
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

from radlore.radiomics.region import Surroundings


def reach(name: str) -> int:
    """How many voxels away the filters look."""
    return pywt.Wavelet(name).dec_len // 2


def bands(around: Surroundings, name: str, padding: str = "reflect") -> Iterator[tuple[str, NDArray]]:
    """The eight bands over the region, named by the filter along x, y and z.

    Bands that start with the same letters share those stages. SciPy's `reflect` is IBSI's mirror padding.
    """
    wavelet = pywt.Wavelet(name)
    kernels = {"L": wavelet.dec_lo, "H": wavelet.dec_hi}

    def descend(letters: str, image: NDArray) -> Iterator[tuple[str, NDArray]]:
        axis = len(letters)
        if axis == 3:
            yield letters, image
            return
        for letter, kernel in kernels.items():
            filtered = convolve1d(image, kernel, axis=axis, mode=padding)
            yield from descend(letters + letter, filtered[(slice(None),) * axis + (around.box[axis],)])

    return descend("", around.intensities)
