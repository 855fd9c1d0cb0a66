"""Batch normalisation and ReLU as one step, which passes over the maps about half as often as the two."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from radlore.core.kernels import kernel_for
from radlore.nets.cpu.maps import empty_maps, lines
from radlore.nets.threads import each, pieces

_VALUES_WORTH_A_THREAD = 300_000


def rectified(maps: Tensor, norm: nn.BatchNorm3d) -> Tensor:
    """relu(norm(maps)), with the same effect on `norm`'s running statistics."""
    return _Rectified.apply(maps, norm.weight, norm.bias, norm)


class _Rectified(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor, norm: Any) -> Tensor:
        mean, variance = (
            _measured(maps, norm) if norm.training else (norm.running_mean.numpy(), norm.running_var.numpy())
        )
        ctx.per_deviation, ctx.training, out = 1 / np.sqrt(variance + norm.eps), norm.training, empty_maps(*maps.shape)
        ctx.terms = np.array([mean, weight.detach().numpy() * ctx.per_deviation, bias.detach().numpy()])
        ctx.save_for_backward(maps)
        _over(_rectify, ctx.terms, maps, out)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """With g the gradient where ReLU passes and z the standardised maps: scale (g - mean(g) - z mean(g z))."""
        (maps,), scale = ctx.saved_tensors, ctx.terms[1]
        of_bias, centred = _sums(_gradient_sums, ctx.terms, maps, gradient)
        of_weight, share = centred * ctx.per_deviation, ctx.training * maps.shape[1] / maps.numel()
        corrections = scale * share * np.array([of_bias, of_weight * ctx.per_deviation])
        _over(_gradient, np.r_[ctx.terms, corrections], maps, gradient, of_maps := empty_maps(*maps.shape))
        return of_maps, torch.tensor(of_weight).float(), torch.tensor(of_bias).float(), None


def _measured(maps: Tensor, norm: Any) -> tuple[NDArray, NDArray]:
    # Sums about one of the values lose nothing when the mean is far from zero.
    origin, count = maps[0, :, 0, 0, 0].detach().numpy(), maps.numel() // maps.shape[1]
    first, second = _sums(_moments, origin[None], maps) / count
    mean, variance = origin + first, np.maximum(second - first**2, 0)
    norm.num_batches_tracked += 1
    share = 1 / int(norm.num_batches_tracked) if norm.momentum is None else norm.momentum
    norm.running_mean.lerp_(torch.tensor(mean).float(), share)
    norm.running_var.lerp_(torch.tensor(variance * count / max(count - 1, 1)).float(), share)
    return mean, variance


def _over(kernel: Callable[..., Any], by_channel: NDArray, *maps: Tensor) -> list[Any]:
    """The kernel on pieces of the maps, with each row of `by_channel` repeated to the length of a line."""
    flat = [(own := lines(one)).reshape(-1, own.shape[3]) for one in maps]
    terms = np.tile(by_channel.astype(np.float32, order="C"), maps[0].shape[4])
    spans = pieces(len(flat[0]), _VALUES_WORTH_A_THREAD / terms.shape[1])
    return each(lambda span: kernel(terms, *(one[slice(*span)] for one in flat)), spans)


def _sums(kernel: Callable[..., NDArray], by_channel: NDArray, *maps: Tensor) -> NDArray:
    return np.array(_over(kernel, by_channel, *maps)).reshape(-1, 2, maps[0].shape[4], maps[0].shape[1]).sum((0, 2))


@kernel_for("f8[:, ::1](f4[:, ::1], f4[:, ::1])")
def _moments(terms: NDArray, x: NDArray) -> NDArray:
    origin, sums = terms[0], np.zeros((2, x.shape[1]))
    for row in range(len(x)):
        for i in range(x.shape[1]):
            centred = x[row, i] - origin[i]
            sums[0, i] += centred
            sums[1, i] += centred * centred
    return sums


@kernel_for("void(f4[:, ::1], f4[:, ::1], f4[:, ::1])")
def _rectify(terms: NDArray, x: NDArray, out: NDArray) -> None:
    mean, scale, bias, zero = terms[0], terms[1], terms[2], np.float32(0)
    for row in range(len(x)):
        for i in range(x.shape[1]):
            value = (x[row, i] - mean[i]) * scale[i] + bias[i]
            out[row, i] = zero if value <= zero else value


@kernel_for("f8[:, ::1](f4[:, ::1], f4[:, ::1], f4[:, ::1])")
def _gradient_sums(terms: NDArray, x: NDArray, gradient: NDArray) -> NDArray:
    mean, scale, bias, sums = terms[0], terms[1], terms[2], np.zeros((2, x.shape[1]))
    for row in range(len(x)):
        for i in range(x.shape[1]):
            centred = x[row, i] - mean[i]
            passed = gradient[row, i] * np.float32(centred * scale[i] + bias[i] > 0)
            sums[0, i] += passed
            sums[1, i] += passed * centred
    return sums


@kernel_for("void(f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1])")
def _gradient(terms: NDArray, x: NDArray, gradient: NDArray, out: NDArray) -> None:
    mean, scale, bias, offset, slope = terms[0], terms[1], terms[2], terms[3], terms[4]
    for row in range(len(x)):
        for i in range(x.shape[1]):
            centred = x[row, i] - mean[i]
            passed = gradient[row, i] * np.float32(centred * scale[i] + bias[i] > 0)
            out[row, i] = scale[i] * passed - offset[i] - slope[i] * centred
