"""Convolution of an image that is read by region.

A filtered image reads from its source just the voxels that a box needs. So filters chain, and a value is the
same whatever box it is asked for in.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.grid import Box, box_shape, box_within
from radlore.core.kernels import STRETCH, summing_kernel
from radlore.core.resample import require_room
from radlore.core.volume import Volume
from radlore.radiomics.filters.settings import Filter
from radlore.radiomics.limits import MAX_REACH_VOXELS

_NUMPY_PADDING = {"mirror": "symmetric", "nearest": "edge", "periodic": "wrap", "constant": "edge"}


def convolved(source: Volume, weights: Sequence[float], axis: int, edges: Filter) -> Volume:
    """`weights` has an odd length, and its centre in the middle."""
    reach = [len(weights) // 2 * (other == axis) for other in range(3)]
    taps = np.array(weights[::-1], dtype=float).reshape([2 * r + 1 for r in reach])
    return Volume(source.grid, lambda box: shifted_sums(read_around(source, box, reach, edges), taps))


def read_around(source: Volume, box: Box, reach: Sequence[int], edges: Filter) -> NDArray:
    """The box and `reach` more voxels each way: from the image as far as it goes, then padded."""
    wanted = tuple(slice(axis.start - r, axis.stop + r) for axis, r in zip(box, reach, strict=True))
    require_room(box_shape(wanted))
    indices, there = {}, list(wanted)
    for axis, (span, n) in enumerate(zip(wanted, source.grid.shape, strict=True)):
        if span.start < 0 or span.stop > n:
            index = np.pad(np.arange(n), reach[axis], _NUMPY_PADDING[edges.padding])  # type: ignore[call-overload]
            indices[axis] = index = index[span.start + reach[axis] : span.stop + reach[axis]]
            there[axis] = slice(int(index.min()), int(index.max()) + 1)
    block = source.read(tuple(there)).astype(float, copy=False)
    for axis, index in indices.items():
        block = block.take(index - there[axis].start, axis)
        if edges.padding == "constant":
            block.swapaxes(0, axis)[index != np.arange(wanted[axis].start, wanted[axis].stop)] = edges.padding_value
    return block


def remembered(source: Volume) -> Volume:
    """The same image, which keeps the last block that it read, to serve any box inside that."""
    kept: tuple[Box, NDArray] | None = None

    def read(box: Box) -> NDArray:
        nonlocal kept
        if kept is None or any(a.start < k.start or a.stop > k.stop for a, k in zip(box, kept[0], strict=True)):
            kept = box, source.read(box)
        return kept[1][box_within(box, kept[0])]

    return Volume(source.grid, read)


def require_reach(voxels: float) -> int:
    if voxels > MAX_REACH_VOXELS:
        raise DataError(
            f"A filter reaches {voxels:.0f} voxels each way, over the limit of {MAX_REACH_VOXELS}. "
            "Make it smaller, or use a coarser spacing.",
            "filter too large",
        )
    return int(voxels)


def shifted_sums(block: NDArray, taps: NDArray) -> NDArray:
    """The sum of `taps` times the voxels under them, wherever they fit inside the block."""
    block = np.ascontiguousarray(block)
    _, ny, nz = block.shape
    shape = [n - k + 1 for n, k in zip(block.shape, taps.shape, strict=True)]
    x, y, z = taps.nonzero()
    shifts = (x * ny + y) * nz + z
    # Whole rows are summed, with their useless ends, so that the kernel has long stretches to work on.
    sums = np.empty((shape[0], shape[1], nz))
    runs = 1 if shape[1] == ny else shape[0]
    length = math.prod(sums.shape) // runs - (nz - shape[2])
    _sum_shifted(block.ravel(), shifts, taps[x, y, z], ny * nz, length, sums.reshape(runs, -1))
    return sums[:, :, : shape[2]]


@summing_kernel
def _sum_shifted(flat: NDArray, shifts: NDArray, weights: NDArray, apart: int, length: int, sums: NDArray) -> None:
    """sums[r, p] = the sum over k of weights[k] flat[r apart + p + shifts[k]], for p < length."""
    last = len(shifts) - 1
    for run in range(len(sums)):
        for start in range(0, length, STRETCH):
            out, source = sums[run, start : min(start + STRETCH, length)], flat[run * apart + start :]
            out[:] = 0
            # Three taps at a time, to pass over the sums less often.
            for k in range(0, len(shifts), 3):
                a, b, c = source[shifts[k] :], source[shifts[min(k + 1, last)] :], source[shifts[min(k + 2, last)] :]
                u, v, w = weights[k], weights[k + 1] if k < last else 0.0, weights[k + 2] if k + 1 < last else 0.0
                for p in range(len(out)):
                    out[p] += u * a[p] + v * b[p] + w * c[p]
