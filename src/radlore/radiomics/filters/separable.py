"""The filters that work one axis at a time: mean, Laplacian of Gaussian, Laws and separable wavelets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import groupby, permutations, product
from math import prod
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import warn
from radlore.core.grid import Box
from radlore.core.volume import Volume
from radlore.radiomics.filters.convolution import convolved, remembered, require_reach
from radlore.radiomics.filters.settings import Filter, LaplacianOfGaussian, Laws, Pooling, Wavelet

Weights: TypeAlias = tuple[float, ...]
Chain: TypeAlias = tuple[Weights, ...]  # what is applied along one axis, in turn
Product: TypeAlias = tuple[Chain, ...]  # a chain for each axis

_LAWS = {
    "L3": (1, 2, 1),
    "L5": (1, 4, 6, 4, 1),
    "E3": (-1, 0, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S3": (-1, 2, -1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}


def mean(scan: Volume, support: int, settings: Filter) -> Volume:
    require_reach(support // 2)
    for axis in range(settings.axes):
        scan = convolved(scan, (1 / support,) * support, axis, settings)
    return scan


def laplacian_of_gaussian(scan: Volume, settings: LaplacianOfGaussian) -> Volume:
    """Per voxel squared, as IBSI has it; on an uneven grid, per the voxel's width along x."""
    spacing_mm, smooth, curved = scan.grid.spacing_mm[: settings.axes], [], []
    if settings.sigma_mm < 0.7 * spacing_mm.max():
        warn(f"A sigma of {settings.sigma_mm:g} mm is poorly sampled by voxels of {spacing_mm.max():.3g} mm.")
    for step_mm in spacing_mm:
        sigma = settings.sigma_mm / step_mm
        reach = require_reach(settings.cutoff * sigma + 0.5)
        x = np.arange(-reach, reach + 1) / sigma
        gaussian = np.exp(-(x**2) / 2) / np.exp(-(x**2) / 2).sum()
        smooth.append((tuple(gaussian.tolist()),))
        curved.append((tuple((gaussian * (x**2 - 1) * (spacing_mm[0] / settings.sigma_mm) ** 2).tolist()),))
    terms = [(*smooth[:axis], curved[axis], *smooth[axis + 1 :]) for axis in range(settings.axes)]
    return Volume(scan.grid, lambda box: reduce(np.add, (term for _, term in _products(scan, terms, box, settings))))


def laws(scan: Volume, settings: Laws) -> Volume:
    kernels = (np.array(_LAWS[settings.kernels[2 * axis : 2 * axis + 2]]) for axis in range(settings.axes))
    chains = tuple((tuple(kernel / np.linalg.norm(kernel)),) for kernel in kernels)
    response = Volume(scan.grid, lambda box: _over_rotations(scan, chains, box, settings))
    if not settings.energy_distance:
        return response
    return mean(Volume(scan.grid, lambda box: np.abs(response.read(box))), 2 * settings.energy_distance + 1, settings)


def wavelet_bands(scan: Volume, box: Box, settings: Wavelet) -> Iterator[tuple[str, NDArray]]:
    """Each band over the box, named by its filters along x, y and z."""
    chains = _wavelet_chains(settings.wavelet, settings.level)
    bands = settings.bands or ["".join(letters) for letters in product("LH", repeat=settings.axes)]
    if settings.rotations == "none":
        names = {tuple(chains[letter] for letter in band): band for band in bands}
        for chosen, response in _products(scan, names, box, settings):
            yield names[chosen], response
        return
    # Bands with the same letters in another order are rotations of each other.
    for band in settings.bands or [band for band in bands if "HL" not in band]:
        yield band, _over_rotations(scan, tuple(chains[letter] for letter in band), box, settings)


def pooled(responses: Iterable[tuple[int, NDArray]], how: Pooling) -> NDArray:
    """Of responses that each count so many times."""
    if how in ("max", "min"):
        return reduce(np.maximum if how == "max" else np.minimum, (response for _, response in responses))
    count, total = reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), ((n, n * response) for n, response in responses))
    return total / count


@cache
def _wavelet_chains(name: str, level: int) -> dict[str, Chain]:
    """The 'a trous' algorithm: low-pass filters with ever more zeros between their taps, then the band's own."""
    import pywt

    def dilated(taps: Sequence[float], depth: int) -> Weights:
        # IBSI gives a kernel of even length a centre by appending a zero.
        weights = np.zeros(2 * require_reach(len(taps) // 2 * 2**depth) + 1)
        weights[:: 2**depth][: len(taps)] = taps
        return tuple(weights.tolist())

    wavelet = pywt.Wavelet(name)
    before = tuple(dilated(wavelet.dec_lo, depth) for depth in range(level - 1))
    return {"L": (*before, dilated(wavelet.dec_lo, level - 1)), "H": (*before, dilated(wavelet.dec_hi, level - 1))}


def _over_rotations(scan: Volume, chains: Product, box: Box, settings: Laws | Wavelet) -> NDArray:
    counts = Counter([chains] if settings.rotations == "none" else _rotations(chains))
    responses = _products(scan, sorted(counts), box, settings)
    return pooled(((counts[chosen], response) for chosen, response in responses), settings.rotations)


def _rotations(chains: Product) -> Iterator[Product]:
    """The 4 or 24 ways to swap and reverse the axes that are not mirror images."""
    for order, signs in product(permutations(range(len(chains))), product((1, -1), repeat=len(chains))):
        if np.linalg.det(np.eye(len(order))[list(order)]) * prod(signs) > 0:
            yield tuple(tuple(w[::sign] for w in chains[axis]) for axis, sign in zip(order, signs, strict=True))


def _products(
    source: Volume, wanted: Iterable[Product], box: Box, edges: Filter, axis: int = 0
) -> Iterator[tuple[Product, NDArray]]:
    """Each product's response over the box. Successive products that start alike share those stages."""
    source = remembered(source)
    for chain, group in groupby(wanted, key=lambda chains: chains[axis]):
        stage = source
        for weights in chain:
            stage = convolved(stage, weights, axis, edges)
        if axis + 1 < edges.axes:
            yield from _products(stage, group, box, edges, axis + 1)
        else:
            yield from ((chains, stage.read(box)) for chains in group)
