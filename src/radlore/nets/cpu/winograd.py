"""Convolution by Winograd's minimal filtering along x and y (Lavin and Gray 2016), and directly along z.

A tile d of 6 x 6 voxels and a kernel g of n x n give (7 - n) x (7 - n) outputs as A' [(G g G') * (B' d B)] A. For n = 3
that takes a quarter of the multiplications. Summed over channels and along z, each of the 36 is a matrix product.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from radlore.core.kernels import kernel_for
from radlore.nets.cpu.maps import empty_maps, lines
from radlore.nets.cpu.products import multiply
from radlore.nets.threads import each, pieces

# With infinity, where the polynomials are evaluated. These round a quarter as much as 0, 1, -1, 2 and -2.
_POINTS = np.array([0, 0.625, -0.625, 1.5, -1.5])
_ROWS_AT_ONCE = 72  # of each matrix product, so that a group of tiles stays in the cache
_PRODUCTS_WORTH_A_THREAD = 400_000


def transformed(weight: Tensor) -> Tensor:
    """G g G', as (6, 6, z and input channel, output channel)."""
    size = weight.shape[2]
    return (_kernel_transform(size) @ weight.permute(2, 3, 4, 1, 0).reshape(size**2, -1)).view(6, 6, -1, len(weight))


def convolve(maps: Tensor, weight: Tensor, padding: Sequence[int], ready: Tensor | None = None) -> Tensor:
    """torch's conv3d, for a kernel of 2 x 2 to 5 x 5 in x and y. `ready` is its `transformed`, if that is at hand."""
    return _Convolve.apply(maps, weight, padding, ready)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, padding: Sequence[int], ready: Tensor | None) -> Tensor:
        ctx.padding = padding
        ctx.save_for_backward(maps if weight.requires_grad else None, weight)
        return _outputs(maps, transformed(weight) if ready is None else ready, weight.shape[2:], padding)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (maps, weight), of_maps, of_weight = ctx.saved_tensors, None, None
        outputs, inputs, *size = weight.shape
        if ctx.needs_input_grad[0]:
            padding = [n - 1 - p for n, p in zip(size, ctx.padding, strict=True)]
            of_maps = _outputs(gradient, transformed(weight.flip(2, 3, 4).transpose(0, 1)), size, padding)
        if ctx.needs_input_grad[1]:
            total = _swept(maps, None, gradient, size, ctx.padding)
            of_weight = (_kernel_transform(size[0]).T @ total.view(36, -1)).view(*size, inputs, outputs)
            of_weight = of_weight.permute(4, 3, 0, 1, 2)
        return of_maps, of_weight, None, None


def _outputs(maps: Tensor, kernels: Tensor, size: Sequence[int], padding: Sequence[int]) -> Tensor:
    shape = [n + 2 * p - k + 1 for n, p, k in zip(maps.shape[2:], padding, size, strict=True)]
    out = empty_maps(len(maps), kernels.shape[3], *shape)
    _swept(maps, kernels, out, size, padding)
    return out


def _swept(maps: Tensor, kernels: Tensor | None, out: Tensor, size: Sequence[int], padding: Sequence[int]) -> Tensor:
    """Fill `out`. Without `kernels`, take `out` for a gradient and return that of the transformed kernels."""
    x, y, inputs, side = lines(maps), lines(out), maps.shape[1], 7 - size[0]
    tiles, shape = (
        len(y) * math.ceil(y.shape[1] / side) * math.ceil(y.shape[2] / side),
        (size[2] * inputs, out.shape[1]),
    )

    pad_x, pad_y, pad_z = padding

    def sweep(span: tuple[int, int]) -> NDArray:
        u = np.zeros((6, 6, *shape), np.float32) if kernels is None else kernels.numpy()
        _sweep(x, u, y, _interpolation(), _evaluation(side), inputs, (pad_x, pad_y, pad_z), kernels is None, span)
        return u

    least = max(_PRODUCTS_WORTH_A_THREAD / math.prod(shape), 3 * _ROWS_AT_ONCE if kernels is None else 0)
    total, *others = each(sweep, pieces(tiles, least / out.shape[4]))
    for part in others if kernels is None else ():
        total += part
    return torch.from_numpy(total)


@cache
def _evaluation(terms: int) -> NDArray:
    """From a polynomial's coefficients to its six values: G for the kernel's terms, and A for the outputs'."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]]).astype(np.float32)


@cache
def _interpolation() -> NDArray:
    """B'."""
    return np.linalg.inv(_evaluation(6).astype(float)).T.astype(np.float32, order="C")


@cache
def _kernel_transform(size: int) -> Tensor:
    return torch.from_numpy(np.kron(_evaluation(size), _evaluation(size)))


@kernel_for("void(f4[:, :, :], f4[:, :], f4[:, :], f4[:, :, :], f4[:, :, :])")
def _transform(out: NDArray, along_x: NDArray, along_y: NDArray, tile: NDArray, scratch: NDArray) -> None:
    """out = along_x @ tile @ along_y', where each element is a line along z of every channel."""
    half = scratch[: out.shape[0], : tile.shape[1], : tile.shape[2]]
    for y in range(tile.shape[1]):
        multiply(half[:, y], along_x, tile[:, y], False)
    for x in range(out.shape[0]):
        multiply(out[x], along_y, half[x], False)


_MAPS = "f4[:, :, :, ::1]"


@kernel_for(f"void({_MAPS}, {_MAPS}, {_MAPS}, f4[:, :], f4[:, :], i8, UniTuple(i8, 3), b1, UniTuple(i8, 2))")
def _sweep(
    x: NDArray,
    u: NDArray,
    y: NDArray,
    b: NDArray,
    a: NDArray,
    inputs: int,
    padding: tuple[int, int, int],
    learning: bool,
    span: tuple[int, int],
) -> None:
    """A span of the tiles of y = conv(x, u) or, when `learning`, their share of u's gradient from y's."""
    (pad_x, pad_y, pad_z), (first, last) = padding, span
    side, depth, outputs, length = a.shape[1], u.shape[2], u.shape[3], x.shape[3] // inputs + 2 * pad_z
    down, across, group = -(-y.shape[1] // side), -(-y.shape[2] // side), max(_ROWS_AT_ONCE // length, 1)
    # A group's padded lines lie end to end. The spare 16 keep the 36 out of one set of the cache.
    v = np.zeros((6, 6, group * length * inputs + 16), np.float32)
    m = np.zeros((6, 6, group * length * outputs + 16), np.float32)
    scratch = np.empty((6, 6, max(x.shape[3], y.shape[3]) + 16), np.float32)

    def place(tile: int) -> tuple[int, int, int]:
        return tile // (down * across), tile // across % down * side, tile % across * side

    def of_y(tile: int, slot: int) -> tuple[NDArray, NDArray]:
        (n, i, j), at = place(tile), slot * length * outputs
        return y[n, i : i + side, j : j + side], m[:, :, at : at + y.shape[3]]

    for start in range(first, last, group):
        count = min(group, last - start)
        for slot in range(count):
            (n, i, j), at = place(start + slot), (slot * length + pad_z) * inputs
            cut_x, cut_y = max(pad_x - i, 0), max(pad_y - j, 0)  # padding is zero, and so is left out
            tile = x[n, i - pad_x + cut_x : i - pad_x + 6, j - pad_y + cut_y : j - pad_y + 6]
            along_x, along_y = b[:, cut_x : cut_x + tile.shape[0]], b[:, cut_y : cut_y + tile.shape[1]]
            _transform(v[:, :, at : at + x.shape[3]], along_x, along_y, tile, scratch)
            if learning:
                tile, spread = of_y(start + slot, slot)
                _transform(spread, a[:, : tile.shape[0]], a[:, : tile.shape[1]], tile, scratch)
        rows = count * length - depth // inputs + 1
        for i in range(6):
            for j in range(6):
                windows = as_strided(v[i, j], (rows, depth), (4 * inputs, 4))
                sums = as_strided(m[i, j], (rows, outputs), (4 * outputs, 4))
                if learning:
                    multiply(u[i, j], windows.T, sums, True)
                else:
                    multiply(sums, windows, u[i, j], False)
        for slot in range(0 if learning else count):
            tile, spread = of_y(start + slot, slot)
            _transform(tile, a.T[: tile.shape[0]], a.T[: tile.shape[1]], spread, scratch)
