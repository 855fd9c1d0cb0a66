"""Weighting by the inverse probability of censoring, estimated afresh for each set of row weights."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from radlore.core.survival import Survival
from radlore.stats.bootstrap import ratio


class Censoring:
    """The reverse Kaplan-Meier estimate of remaining in follow-up. Events come before censoring at the same time."""

    def __init__(self, outcome: Survival) -> None:
        self._outcome, self._order = outcome, np.argsort(outcome.time)
        self._times, self._starts = np.unique(outcome.time[self._order], return_index=True)
        self._position = self._times.searchsorted(outcome.time)

    def before_own_time(self, weights: NDArray) -> NDArray:
        return self._remaining(weights)[:, self._position]

    def weights_at(self, horizons: Sequence[float], weights: NDArray) -> list[NDArray]:
        """For each horizon, weights by which those whose state is then known stand for everyone."""
        remaining, outcome = self._remaining(weights), self._outcome
        return [
            ratio(
                weights * (outcome.ended | (outcome.time > horizon)),
                remaining[:, np.minimum(self._position, self._times.searchsorted(horizon, "right"))],
                0,
            )
            for horizon in horizons
        ]

    def _remaining(self, weights: NDArray) -> NDArray:
        """Just before each distinct time, and after the last."""
        ordered = weights[:, self._order]
        censored = np.add.reduceat(ordered * ~self._outcome.ended[self._order], self._starts, axis=1)
        leaving = np.add.reduceat(ordered, self._starts, axis=1)
        later = leaving[:, ::-1].cumsum(axis=1)[:, ::-1] - leaving
        return np.c_[np.ones(len(weights)), ratio(later, later + censored, 1).cumprod(axis=1)]
