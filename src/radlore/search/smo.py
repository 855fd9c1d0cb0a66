"""Fitting and cross-validating a support vector machine on one kernel matrix.

The solver is sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin 2005), as in
LIBSVM. Each fold works on the whole matrix, with its held-out rows pinned at zero: nothing is copied, and their
decision values fall out of the gradient. Every loop over rows is written so that it vectorises.
"""

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel_for

_TOLERANCE = 1e-3  # LIBSVM's
_BARRED = np.float32(1e9)


def rbf_kernel(features: NDArray, gamma: float) -> NDArray:
    """exp(-gamma |a - b|^2) for every pair of rows, with the whole exponent from one matrix product."""
    scaled = features * np.float32(np.sqrt(2 * gamma))
    half_norm, ones = np.einsum("ij,ij->i", scaled, scaled)[:, None] / -2, np.ones((len(scaled), 1), scaled.dtype)
    exponent = np.hstack([scaled, half_norm, ones]) @ np.hstack([scaled, ones, half_norm]).T
    # The floor keeps out denormal numbers, on which processors crawl.
    return np.exp(exponent.clip(-30, 0, out=exponent), out=exponent)


@kernel_for()
def held_out_decisions(kernel: NDArray, positive: NDArray, fold: NDArray, cost: float) -> NDArray:
    """Each row's decision value from the SVM of the other folds."""
    decision = np.empty(len(fold))
    for held_out in range(fold.max() + 1):
        _, values, _ = fit_svm(kernel, positive, fold != held_out, cost)
        for k in range(len(fold)):
            if fold[k] == held_out:
                decision[k] = values[k]
    return decision


@kernel_for()
def fit_svm(kernel: NDArray, positive: NDArray, used: NDArray, cost: float) -> tuple[NDArray, NDArray, float]:
    """The SVM of the `used` rows, with the classes weighted equally: coefficients, every row's decision, and bias."""
    n, rows, positives = len(used), 0, 0
    for k in range(n):
        rows += used[k]
        positives += used[k] and positive[k]
    low, high, coefficient, residual = np.zeros(n), np.zeros(n), np.zeros(n), np.empty(n, np.float32)
    for k in range(n):
        residual[k] = 1 if positive[k] else -1
        if used[k] and positive[k]:
            high[k] = cost * rows / (2 * positives)
        elif used[k]:
            low[k] = -cost * rows / (2 * (rows - positives))
    bias = float(_solve(kernel, low, high, coefficient, residual))
    decision = np.empty(n)
    for k in range(n):
        decision[k] = (1 if positive[k] else -1) - residual[k] + bias
    return coefficient, decision, bias


@kernel_for(fastmath={"contract"})
def _solve(kernel: NDArray, low: NDArray, high: NDArray, coefficient: NDArray, residual: NDArray) -> np.floating:
    """Find coefficients b, from `low` to `high` and summing to 0, that maximise b.y - b.K.b / 2.

    `coefficient` starts at 0, and `residual` as y; it ends as y - K.b. Returns the bias.
    """
    n = len(residual)
    merit = np.empty(n, np.float32)
    no_rise, no_fall = np.empty(n, np.float32), np.empty(n, np.float32)
    for k in range(n):
        no_rise[k], no_fall[k] = _BARRED * (high[k] == 0), _BARRED * (low[k] == 0)
    top = bottom = np.float32(0)
    for _ in range(100 * n + 10_000):
        for k in range(n):
            merit[k] = residual[k] - no_rise[k]
        i = _first_largest(merit)
        top, row_i = residual[i], kernel[i]
        for k in range(n):
            merit[k] = -residual[k] - no_fall[k]
        bottom = -_largest(merit)
        if top - bottom < _TOLERANCE:
            break
        for k in range(n):
            gap = top + merit[k]
            merit[k] = gap * abs(gap) / (np.float32(1.000001) - row_i[k])
        j = _first_largest(merit)
        row_j = kernel[j]
        room_i, room_j = high[i] - coefficient[i], coefficient[j] - low[j]
        step = min(room_i, room_j, (top - residual[j]) / (2.000002 - 2 * row_i[j]))
        coefficient[i] += step
        coefficient[j] -= step
        for moved in (i, j):
            # With a small C every coefficient ends on a bound, and a range of biases is optimal. One left just off
            # its bound by rounding would pick an end of that range, as happens in LIBSVM, rather than the middle.
            near = 1e-9 * (high[moved] - low[moved])
            no_rise[moved] = _BARRED * (coefficient[moved] >= high[moved] - near)
            no_fall[moved] = _BARRED * (coefficient[moved] <= low[moved] + near)
        change = np.float32(step)
        for k in range(n):
            residual[k] -= change * (row_i[k] - row_j[k])
    return (top + bottom) / 2


@kernel_for(inline="always")
def _largest(values: NDArray) -> np.float32:
    # LLVM vectorises a maximum of integers but not of floats. Flipping a negative float's other bits makes
    # the two orders agree, and flipping again undoes it.
    bits, best = values.view(np.int32), np.int32(-(2**31))
    for k in range(len(bits)):
        best = max(best, np.int32(bits[k] ^ (bits[k] >> 31 & 0x7FFFFFFF)))
    return np.int32(best ^ (best >> 31 & 0x7FFFFFFF)).view(np.float32)


@kernel_for(inline="always")
def _first_largest(values: NDArray) -> np.int32:
    largest, first = _largest(values), np.int32(len(values) - 1)
    for k in range(len(values)):
        first = min(first, np.int32(k) if values[k] == largest else np.int32(2**31 - 1))
    return first
