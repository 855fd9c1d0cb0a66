"""Intensity statistics and histogram features (IBSI sections 3.3 and 3.4)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel, summing_kernel
from radlore.radiomics.formulas import Features, entropy
from radlore.radiomics.levels import is_flat


class Distribution(NamedTuple):
    """What both families ask."""

    mean: float
    var: float
    skew: float
    kurt: float
    median: float
    min: float
    p10: float
    p90: float
    max: float
    iqr: float
    range: float
    mad: float
    rmad: float
    medad: float
    cov: float
    qcod: float


def statistics(ordered: NDArray) -> Features:
    """Of intensities in ascending order."""
    found, count = _distribution(ordered, is_flat(ordered[0], ordered[-1])), len(ordered)
    mean_square = found.var + found.mean**2
    return found._asdict() | {
        "energy": count * mean_square,
        "rms": math.sqrt(mean_square),
        "sd": math.sqrt(found.var),
        "sum": count * found.mean,
    }


def histogram(counts: NDArray) -> Features:
    """Of the number of voxels at grey levels 1, 2, 3 and so on."""
    ordered = np.arange(1.0, len(counts) + 1).repeat(counts)
    found, p = _distribution(ordered, ordered[0] == ordered[-1]), counts / len(ordered)
    mode, (max_grad, max_grad_g), (min_grad, min_grad_g) = _mode_and_slopes(counts, found.mean)
    return found._asdict() | {
        "mode": mode,
        "entropy": entropy(p),
        "uniformity": p @ p,
        "max_grad": max_grad,
        "max_grad_g": max_grad_g,
        "min_grad": min_grad,
        "min_grad_g": min_grad_g,
    }


@summing_kernel
def _distribution(x: NDArray, flat: bool) -> Distribution:
    n = len(x)
    p10, p25, median = _percentile(x, 0.1), _percentile(x, 0.25), _percentile(x, 0.5)
    p75, p90 = _percentile(x, 0.75), _percentile(x, 0.9)
    total = middle_total = middle = 0.0
    for i in range(n):
        within = (x[i] >= p10) & (x[i] <= p90)
        total += x[i]
        middle_total += x[i] * within
        middle += within
    mean, middle_mean = x[0] if flat else total / n, middle_total / middle
    m2 = m3 = m4 = from_mean = from_median = from_middle = 0.0
    for i in range(n):
        d = x[i] - mean
        m2 += d * d
        m3 += d * d * d
        m4 += d * d * d * d
        from_mean += abs(d)
        from_median += abs(x[i] - median)
        from_middle += abs(x[i] - middle_mean) * ((x[i] >= p10) & (x[i] <= p90))
    variance = 0.0 if flat else m2 / n
    skewness, kurtosis = (0.0, 0.0) if flat else (m3 / n / variance**1.5, m4 / n / variance**2 - 3)
    return Distribution(
        mean=mean,
        var=variance,
        skew=skewness,
        kurt=kurtosis,
        median=median,
        min=x[0],
        p10=p10,
        p90=p90,
        max=x[-1],
        iqr=p75 - p25,
        range=x[-1] - x[0],
        mad=from_mean / n,
        rmad=from_middle / middle,
        medad=from_median / n,
        cov=np.sqrt(variance) / mean,
        qcod=(p75 - p25) / (p75 + p25),
    )


@kernel
def _percentile(x: NDArray, share: float) -> float:
    """Linear interpolation between order statistics, as NumPy does by default."""
    rank = share * (len(x) - 1)
    below = int(rank)
    return x[below] + (rank - below) * (x[min(below + 1, len(x) - 1)] - x[below])


@kernel
def _mode_and_slopes(counts: NDArray, mean: float) -> tuple[float, tuple[float, float], tuple[float, float]]:
    """The commonest level that is nearest the mean; the steepest rise and fall, each with its level."""
    mode, rise, fall = 0, (-np.inf, 0.0), (np.inf, 0.0)
    for i in range(len(counts)):
        if counts[i] > counts[mode] or (counts[i] == counts[mode] and abs(i + 1 - mean) < abs(mode + 1 - mean)):
            mode = i
        before, after = max(i - 1, 0), min(i + 1, len(counts) - 1)
        slope = (counts[after] - counts[before]) / max(after - before, 1)
        rise = (slope, i + 1.0) if slope > rise[0] else rise
        fall = (slope, i + 1.0) if slope < fall[0] else fall
    return mode + 1.0, rise, fall
