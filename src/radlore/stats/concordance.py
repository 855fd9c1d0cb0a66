"""Concordance indices, in n log n, with the row weights that a bootstrap needs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from radlore.core.kernels import kernel
from radlore.core.survival import Survival
from radlore.stats.bootstrap import Statistic, ratio
from radlore.stats.censoring import Censoring


def harrell_c(score: NDArray, outcome: Survival, stratum: NDArray | None = None) -> Statistic:
    """The index as a function of row weights; a higher score should mean an earlier event.

    As in R's survival package, a lesion censored at the time of an event outlived it, two events at one time
    are not compared, and equal scores count half. With strata, only pairs within one are compared.
    """
    index = weighted_c(score, outcome, stratum)
    return lambda weights: index(weights, weights)


def auc_within(score: NDArray, positive: NDArray, stratum: NDArray) -> Statistic:
    """The AUC over pairs of one stratum: Harrell's C, with every positive an event before any negative leaves."""
    return harrell_c(score, Survival(1.0 - positive, positive), stratum)


def uno_weights(outcome: Survival, horizon: float) -> Statistic:
    """What each event counts for in Uno's C up to the horizon (Uno et al. 2011), from the row weights."""
    censoring, counted = Censoring(outcome.cause_specific()), outcome.time <= horizon
    return lambda weights: ratio(weights * counted, censoring.before_own_time(weights) ** 2, 0)


def weighted_c(
    score: NDArray, outcome: Survival, stratum: NDArray | None = None
) -> Callable[[NDArray, NDArray], NDArray]:
    """The index from each row's weight as the later of a pair, and as the earlier."""
    group = np.zeros(len(score), int) if stratum is None else np.unique(stratum, return_inverse=True)[1]
    order = np.lexsort([outcome.event, -outcome.time, group])
    parts = [
        (rows, np.unique(score[rows], return_inverse=True)[1] + 1, outcome.time[rows] * 1.0, outcome.event[rows])
        for rows in np.split(order, np.flatnonzero(np.diff(group[order])) + 1)
    ]

    def index(later: NDArray, earlier: NDArray) -> NDArray:
        counts = [
            _pairs(rank, time, event, later.take(rows, axis=1), earlier.take(rows, axis=1))
            for rows, rank, time, event in parts
        ]
        return ratio(*np.sum(counts, axis=0).T)

    return index


@kernel
def _pairs(rank: NDArray, time: NDArray, event: NDArray, later: NDArray, earlier: NDArray) -> NDArray:
    """The concordant and the comparable weight, for each row of weights.

    Lesions come latest first, and a Fenwick tree holds the weight, by rank, of those that outlived the one in hand.
    """
    counts, events = np.zeros((len(later), 2)), np.flatnonzero(event)
    for draw in range(len(later)):
        tree, outlived, added = np.zeros(len(rank) + 1), 0.0, 0
        for row in events:
            while time[added] > time[row] or not event[added]:
                node = rank[added]
                while node < len(tree):
                    tree[node] += later[draw, added]
                    node += node & -node
                outlived += later[draw, added]
                added += 1
            lower = 0.0
            for node in (rank[row] - 1, rank[row]):  # the mean of "lower" and "lower or equal" halves the ties
                while node > 0:
                    lower += tree[node] / 2
                    node -= node & -node
            counts[draw, 0] += earlier[draw, row] * lower
            counts[draw, 1] += earlier[draw, row] * outlived
    return counts
