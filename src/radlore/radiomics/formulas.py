"""Arithmetic that several families share."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Features: TypeAlias = dict[str, float]
PerMatrix: TypeAlias = dict[str, NDArray]


def entropy(p: NDArray) -> NDArray:
    """In bits, along the last axis."""
    return 0.0 - (p * np.log2(p + (p == 0))).sum(axis=-1)


def mean_and_variance(p: NDArray, x: NDArray) -> tuple[NDArray, NDArray]:
    """Of the values `x`, under each distribution along the last axis of `p`."""
    mean = p @ x
    return mean, (p * (x - mean[..., None]) ** 2).sum(axis=-1)


def averaged(features: PerMatrix) -> Features:
    """Each feature's mean over the matrices for which it is defined."""
    table = np.array(list(features.values()), dtype=float)
    defined = np.isfinite(table)
    means = np.where(defined, table, 0).sum(axis=1) / defined.sum(axis=1)
    return dict(zip(features, means.tolist(), strict=True))
