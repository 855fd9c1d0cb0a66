"""Fusing beliefs by analytic evidential reasoning (Wang, Yang and Xu 2006)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radlore.core.errors import DataError


def evidential_reasoning(beliefs: ArrayLike, weights: ArrayLike) -> NDArray:
    """The combined belief in each class.

    `beliefs` has the shape (..., sources, classes). A source's beliefs may sum to less than 1, which leaves
    the rest undecided. `weights` has one per source, and is scaled to sum to 1.
    """
    p, w = np.asarray(beliefs, dtype=float), np.asarray(weights, dtype=float)
    if p.ndim < 2 or w.shape != p.shape[-2:-1] or not ((w >= 0).all() and 0 < w.sum() < np.inf):
        raise DataError(f"Beliefs of shape {p.shape} need one weight per source, none negative, not {w.tolist()}.")
    if not ((p >= 0).all() and (p.sum(axis=-1) <= 1 + 1e-6).all()):
        raise DataError("Each source's beliefs must be 0 or more, and sum to at most 1.")
    w = w[:, None] / w.sum()
    unassigned = 1 - w * p.sum(axis=-1, keepdims=True)
    a, b, c = (w * p + unassigned).prod(axis=-2), unassigned.prod(axis=-2), (1 - w).prod()
    mu = 1 / (a.sum(axis=-1, keepdims=True) - (p.shape[-1] - 1) * b)
    return mu * (a - b) / (1 - mu * c)
