"""Intensity statistics and histogram features (IBSI sections 3.3 and 3.4)."""

import numpy as np
from numpy.typing import NDArray

from radlore.radiomics.formulas import Features, entropy


def statistics(values: NDArray) -> Features:
    ordered = np.sort(values)
    shared = _distribution(ordered, np.ones(len(ordered)))
    energy = ordered @ ordered
    return {
        **shared,
        "energy": energy,
        "rms": np.sqrt(energy / len(ordered)),
        "sd": np.sqrt(shared["var"]),
        "sum": ordered.sum(),
    }


def histogram(levels: NDArray) -> Features:
    counts = np.bincount(levels)[1:].astype(float)
    level, p = np.arange(1.0, len(counts) + 1), counts / len(levels)
    shared = _distribution(level[counts > 0], counts[counts > 0])
    modes = level[counts == counts.max()]
    gradient = np.gradient(counts) if len(counts) > 1 else np.zeros(1)
    return {
        **shared,
        "mode": modes[np.abs(modes - shared["mean"]).argmin()],
        "entropy": float(entropy(p)),
        "uniformity": p @ p,
        "max_grad": gradient.max(),
        "max_grad_g": level[gradient.argmax()],
        "min_grad": gradient.min(),
        "min_grad_g": level[gradient.argmin()],
    }


def _distribution(x: NDArray, counts: NDArray) -> Features:
    """What both families ask of ascending values `x`, each of which occurs `counts` times."""
    p = counts / counts.sum()
    flat = x[-1] - x[0] <= 1e-9 * max(abs(x[0]), abs(x[-1]))
    mean = x[0] if flat else p @ x
    deviation = x - mean
    squared = deviation * deviation
    variance = np.float64(0.0) if flat else p @ squared
    p10, p25, median, p75, p90 = _percentiles(x, counts, np.array([0.1, 0.25, 0.5, 0.75, 0.9]))
    middle = slice(np.searchsorted(x, p10, "left"), np.searchsorted(x, p90, "right"))
    robust_p = p[middle] / p[middle].sum()
    return {
        "mean": mean,
        "var": variance,
        "skew": 0.0 if flat else p @ (squared * deviation) / variance**1.5,
        "kurt": 0.0 if flat else p @ (squared * squared) / variance**2 - 3,
        "median": median,
        "min": x[0],
        "p10": p10,
        "p90": p90,
        "max": x[-1],
        "iqr": p75 - p25,
        "range": x[-1] - x[0],
        "mad": p @ np.abs(deviation),
        "rmad": robust_p @ np.abs(x[middle] - robust_p @ x[middle]) if len(robust_p) else np.nan,
        "medad": p @ np.abs(x - median),
        "cov": np.sqrt(variance) / mean,
        "qcod": (p75 - p25) / (p75 + p25),
    }


def _percentiles(x: NDArray, counts: NDArray, shares: NDArray) -> NDArray:
    """Linear interpolation between order statistics, as NumPy does by default."""
    ends = np.cumsum(counts)
    rank = shares * (ends[-1] - 1)
    below, above = x[np.searchsorted(ends, [np.floor(rank), np.ceil(rank)], "right")]
    return below + (rank - np.floor(rank)) * (above - below)
