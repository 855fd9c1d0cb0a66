"""From a filter's settings to its response."""

from collections.abc import Iterator
from typing import assert_never

from numpy.typing import NDArray

from radlore.core.grid import Box
from radlore.core.volume import Volume
from radlore.radiomics.filters import fourier, gabor, separable
from radlore.radiomics.filters import settings as kinds


def responses(scan: Volume, box: Box, settings: kinds.AnyFilter) -> Iterator[tuple[str, NDArray]]:
    """The response over a box, under the name that its columns start with. A wavelet has one per band."""
    match settings:
        case kinds.Wavelet():
            yield from ((f"{settings.label}_{band}", r) for band, r in separable.wavelet_bands(scan, box, settings))
            return
        case kinds.Mean():
            response = separable.mean(scan, settings.support, settings)
        case kinds.LaplacianOfGaussian():
            response = separable.laplacian_of_gaussian(scan, settings)
            response = fourier.riesz(response, settings) if settings.riesz else response
        case kinds.Laws():
            response = separable.laws(scan, settings)
        case kinds.Gabor():
            response = gabor.gabor(scan, settings)
        case kinds.Simoncelli():
            response = fourier.simoncelli(scan, settings)
        case _:
            assert_never(settings)
    yield settings.label, response.read(box)
