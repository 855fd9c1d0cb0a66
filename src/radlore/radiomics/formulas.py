"""Arithmetic that several families share."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import summing_kernel

Features: TypeAlias = dict[str, float]


@summing_kernel
def entropy(p: NDArray) -> float:
    """In bits."""
    bits = 0.0
    for share in p:
        if share > 0:
            bits -= share * np.log2(share)
    return bits


@summing_kernel
def mean_and_variance(p: NDArray, first: float) -> tuple[float, float]:
    """Of the values `first`, `first` + 1 and so on, under the distribution `p`."""
    mean = variance = 0.0
    for k in range(len(p)):
        mean += p[k] * (first + k)
    for k in range(len(p)):
        variance += p[k] * (first + k - mean) ** 2
    return mean, variance


def averaged(rows: Sequence[Any]) -> Features:
    """Each field's mean over the named tuples in which it is defined."""
    if len(rows) == 1:
        return rows[0]._asdict()
    table = np.array([tuple(row) for row in rows])
    defined = np.isfinite(table)
    return dict(zip(rows[0]._fields, (table.sum(axis=0, where=defined) / defined.sum(axis=0)).tolist(), strict=True))
