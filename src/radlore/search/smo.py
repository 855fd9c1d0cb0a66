"""Cross-validating a support vector machine on one kernel matrix.

The solver is sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin 2005), as in
LIBSVM. Each fold works on the whole matrix, with its held-out rows pinned at zero: nothing is copied, and their
decision values fall out of the gradient. Every loop over rows is written so that it vectorises.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

_TOLERANCE = 1e-3  # LIBSVM's
_BARRED = np.float32(1e9)


def rbf_kernel(features: NDArray, gamma: float) -> NDArray:
    """exp(-gamma |a - b|^2) for every pair of rows, with the whole exponent from one matrix product."""
    scaled = features * np.float32(np.sqrt(2 * gamma))
    half_norm, ones = np.einsum("ij,ij->i", scaled, scaled)[:, None] / -2, np.ones((len(scaled), 1), scaled.dtype)
    exponent = np.hstack([scaled, half_norm, ones]) @ np.hstack([scaled, ones, half_norm]).T
    # The floor keeps out denormal numbers, on which processors crawl.
    return np.exp(exponent.clip(-30, 0, out=exponent), out=exponent)


@njit(cache=True, nogil=True)
def held_out_decisions(kernel: NDArray, positive: NDArray, fold: NDArray, cost: float) -> NDArray:
    """Each row's decision value from the SVM of the other folds, whose classes are weighted equally."""
    sign = np.where(positive, np.float32(1), np.float32(-1))
    decision = np.empty(len(fold))
    for held_out in range(fold.max() + 1):
        rows, positives = 0, 0
        for k in range(len(fold)):
            rows += fold[k] != held_out
            positives += fold[k] != held_out and positive[k]
        low, high = np.zeros(len(fold)), np.zeros(len(fold))
        for k in range(len(fold)):
            if fold[k] != held_out and positive[k]:
                high[k] = cost * rows / (2 * positives)
            elif fold[k] != held_out:
                low[k] = -cost * rows / (2 * (rows - positives))
        residual = sign.copy()
        bias = _solve(kernel, low, high, residual)
        for k in range(len(fold)):
            if fold[k] == held_out:
                decision[k] = sign[k] - residual[k] + bias
    return decision


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _solve(kernel: NDArray, low: NDArray, high: NDArray, residual: NDArray) -> np.floating:
    """Find coefficients b, from `low` to `high` and summing to 0, that maximise b.y - b.K.b / 2.

    `residual` starts as y and ends as y - K.b. Returns the bias.
    """
    n = len(residual)
    coefficient, merit = np.zeros(n), np.empty(n, np.float32)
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
        coefficient[i] = high[i] if step == room_i else coefficient[i] + step
        coefficient[j] = low[j] if step == room_j else coefficient[j] - step
        for k in (i, j):
            no_rise[k], no_fall[k] = _BARRED * (coefficient[k] >= high[k]), _BARRED * (coefficient[k] <= low[k])
        change = np.float32(step)
        for k in range(n):
            residual[k] -= change * (row_i[k] - row_j[k])
    return (top + bottom) / 2


@njit(cache=True, nogil=True, inline="always")
def _largest(values: NDArray) -> np.float32:
    # LLVM vectorises a maximum of integers but not of floats. Flipping a negative float's other bits makes
    # the two orders agree, and flipping again undoes it.
    bits, best = values.view(np.int32), np.int32(-(2**31))
    for k in range(len(bits)):
        best = max(best, np.int32(bits[k] ^ (bits[k] >> 31 & 0x7FFFFFFF)))
    return np.int32(best ^ (best >> 31 & 0x7FFFFFFF)).view(np.float32)


@njit(cache=True, nogil=True, inline="always")
def _first_largest(values: NDArray) -> np.int32:
    largest, first = _largest(values), np.int32(len(values) - 1)
    for k in range(len(values)):
        first = min(first, np.int32(k) if values[k] == largest else np.int32(2**31 - 1))
    return first
