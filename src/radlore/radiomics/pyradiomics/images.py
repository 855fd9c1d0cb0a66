"""PyRadiomics' image types, over a box. They are not IBSI 2's filters, and use the libraries that it does."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radlore.core.grid import Box, box_within
from radlore.core.volume import Volume
from radlore.radiomics.pyradiomics.parameters import ImageSetting
from radlore.radiomics.pyradiomics.preparation import from_itk, to_itk

_LOG_REACH = 20  # standard deviations, past which ITK's recursive filter has forgotten a voxel


def derived(image: Volume, box: Box, kind: str, setting: ImageSetting) -> Iterator[tuple[str, NDArray | None]]:
    """Each image of a type, under its name; None for one that the scan is too small for."""
    if kind == "Original":
        yield "original", image.read(box)
    elif kind == "Wavelet":
        yield from _wavelet_bands(image, box, setting)
    elif kind == "LoG":
        for sigma in setting.sigma:
            yield f"log-sigma-{sigma}-mm-3D".replace(".", "-"), _laplacian(image, box, sigma)
    elif kind == "Gradient":
        import SimpleITK as sitk

        yield (
            "gradient",
            _filtered(image, box, [1] * 3, lambda block: sitk.GradientMagnitude(block, setting.gradientUseSpacing)),
        )
    else:
        whole = image.array
        yield kind.lower(), _remapped(image.read(box).astype(float), kind, max(-float(whole.min()), float(whole.max())))


def _remapped(x: NDArray, kind: str, largest: float) -> NDArray:
    """Each keeps the image's largest magnitude."""
    match kind:
        case "Square":
            return (1 / np.sqrt(largest) * x) ** 2
        case "SquareRoot":
            return np.sign(x) * np.sqrt(np.abs(x) * largest)
        case "Logarithm":
            return np.sign(x) * np.log(np.abs(x) + 1) * (largest / np.log(largest + 1))
        case _:
            return np.exp(np.log(largest) / largest * x)


def _laplacian(image: Volume, box: Box, sigma_mm: float) -> NDArray | None:
    import SimpleITK as sitk

    sigma = sigma_mm / image.grid.spacing_mm
    if (image.grid.shape < np.maximum(np.ceil(sigma) + 1, 4)).any():
        return None
    margin = np.ceil(_LOG_REACH * np.maximum(sigma, 1)).astype(int).tolist()
    return _filtered(image, box, margin, lambda block: sitk.LaplacianRecursiveGaussian(block, sigma_mm, True))


def _filtered(image: Volume, box: Box, margin: list[int], itk_filter: Callable[[Any], Any]) -> NDArray:
    around = image.grid.grown(box, margin)
    return from_itk(itk_filter(to_itk(image, around)))[box_within(box, around)]


def _wavelet_bands(image: Volume, box: Box, setting: ImageSetting) -> Iterator[tuple[str, NDArray]]:
    """The scan wraps round, after an odd axis has gained a voxel. Every level applies the same undilated filters."""
    import pywt

    axes = [axis for axis in range(3) if not setting.force2D or axis != 2 - setting.force2Ddimension]
    reach = pywt.Wavelet(setting.wavelet).dec_len // 2 * (setting.start_level + setting.level)
    indices, inner = [], []
    for span, n in zip(box, image.grid.shape, strict=True):
        length, period = span.stop - span.start, n + n % 2
        start, count = (span.start - reach, length + length % 2 + 2 * reach) if length + 2 * reach < n else (0, period)
        indices.append(np.arange(start, start + count) % period % n)
        inner.append(slice(span.start - start, span.stop - start))
    there = tuple(slice(index.min(), index.max() + 1) for index in indices)
    smooth = image.read(there)[np.ix_(*(index - index.min() for index in indices))]
    for level in range(1 - setting.start_level, setting.level + 1):
        (bands,) = pywt.swtn(smooth, setting.wavelet, 1, axes=axes)
        smooth, name = bands.pop("a" * len(axes)), f"wavelet{level if level > 1 else ''}-"
        for letters, band in bands.items() if level > 0 else ():
            yield name + letters.replace("a", "L").replace("d", "H"), band[tuple(inner)]
    yield name + "L" * len(axes), smooth[tuple(inner)]
