"""Harrell's concordance index, in n log n, with the row weights that a bootstrap needs."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from radlore.core.survival import Survival
from radlore.stats.bootstrap import Statistic, ratio


def harrell_c(score: NDArray, outcome: Survival, stratum: NDArray | None = None) -> Statistic:
    """The index as a function of row weights; a higher score should mean an earlier event.

    As in R's survival package, a lesion censored at the time of an event outlived it, two events at one time
    are not compared, and equal scores count half. With strata, only pairs within one are compared.
    """
    group = np.zeros(len(score), int) if stratum is None else np.unique(stratum, return_inverse=True)[1]
    parts = []
    for name in np.unique(group):
        rows = np.flatnonzero(group == name)
        rows = rows[np.lexsort([outcome.event[rows], -outcome.time[rows]])]
        parts.append((rows, np.unique(score[rows], return_inverse=True)[1] + 1, outcome[rows]))

    def index(weights: NDArray) -> NDArray:
        counts = np.zeros((len(weights), 2))
        for rows, rank, part in parts:
            counts += [_pairs(rank, part.time, part.event, weight[rows]) for weight in weights]
        return ratio(*counts.T)

    return index


@njit(cache=True)
def _pairs(rank: NDArray, time: NDArray, event: NDArray, weight: NDArray) -> tuple[float, float]:
    """Rows come latest first, and a Fenwick tree holds the weight, by rank, of those that outlived the row."""
    tree = np.zeros(len(rank) + 1)
    concordant, comparable, outlived, added = 0.0, 0.0, 0.0, 0
    for row in np.flatnonzero(event):
        while time[added] > time[row] or not event[added]:
            node = rank[added]
            while node < len(tree):
                tree[node] += weight[added]
                node += node & -node
            outlived += weight[added]
            added += 1
        for node in (rank[row] - 1, rank[row]):  # the mean of "lower" and "lower or equal" halves the ties
            while node > 0:
                concordant += weight[row] * tree[node] / 2
                node -= node & -node
        comparable += weight[row] * outlived
    return concordant, comparable
