"""Proportional hazards: Cox's model, and with competing events Fine and Gray's (1999). Ties follow Breslow."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from radlore.core.survival import Survival
from radlore.stats.curves import Tally, from_the_end, just_before


class Hazards:
    """The partial likelihood, in time linear in the rows.

    After a competing event a row lingers in the risk set, weighted by its chance of still being in follow-up.
    """

    def __init__(self, outcome: Survival) -> None:
        self.tally = tally = Tally.of(outcome)
        self._outcome, self._at, rows = outcome, tally.position, np.arange(len(outcome))
        self._followed = just_before(np.cumprod(1 - tally.censored / tally.at_risk), 1)[:, None]
        self._lingers = (outcome.ended ^ outcome.event)[:, None] / self._followed[self._at]
        self._by_time = csr_array((np.ones(len(rows)), (self._at, rows)))

    def __call__(self, design: NDArray, linear: NDArray) -> tuple[float, NDArray, NDArray]:
        risk, total, hazard, average = self._moments(design, linear)
        expected, event, events = (risk * self._over_exposure(hazard))[:, 0], self._outcome.event, self.tally.events
        value = np.sum(linear[event] - linear.max()) - events @ np.log(total[:, 0])
        information = (design.T * expected) @ design - (average.T * events) @ average
        return float(value), (event - expected) @ design, information

    def residuals(self, design: NDArray, linear: NDArray) -> NDArray:
        """With Fine and Gray's term for having estimated the censoring."""
        risk, _, hazard, average = self._moments(design, linear)
        expected = risk * (design * self._over_exposure(hazard) - self._over_exposure(average * hazard))
        ahead = self._followed * hazard
        pull = self._gone(risk * design) * from_the_end(ahead) - self._gone(risk) * from_the_end(ahead * average)
        pull /= self.tally.at_risk[:, None]
        due = np.cumsum(pull * (self.tally.censored / self.tally.at_risk)[:, None], axis=0)
        censoring = ~self._outcome.ended[:, None] * pull[self._at] - due[self._at]
        return self._outcome.event[:, None] * (design - average[self._at]) - expected + censoring

    def baseline(self, linear: NDArray) -> NDArray:
        """Breslow's cumulative hazard at each of the tally's times, for a linear predictor of 0."""
        return np.cumsum(self.tally.events / self._over_risk_set(np.exp(linear)[:, None])[:, 0])

    def _moments(self, design: NDArray, linear: NDArray) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        risk = np.exp(linear - linear.max())[:, None]
        total = self._over_risk_set(risk)
        return risk, total, self.tally.events[:, None] / total, self._over_risk_set(risk * design) / total

    def _gone(self, values: NDArray) -> NDArray:
        return just_before(np.cumsum(self._by_time @ (self._lingers * values), axis=0))

    def _over_risk_set(self, values: NDArray) -> NDArray:
        """For each time, the sum over the rows at risk."""
        return from_the_end(self._by_time @ values) + self._followed * self._gone(values)

    def _over_exposure(self, values: NDArray) -> NDArray:
        """For each row, the sum over the times at which it is at risk."""
        later = from_the_end(self._followed * values) - self._followed * values
        return np.cumsum(values, axis=0)[self._at] + self._lingers * later[self._at]


class Stratified:
    """With a baseline hazard, and an estimate of censoring, for each stratum."""

    def __init__(self, outcome: Survival, stratum: NDArray) -> None:
        groups = (np.flatnonzero(stratum == name) for name in np.unique(stratum))
        self._parts = [(rows, Hazards(outcome[rows])) for rows in groups]

    def __call__(self, design: NDArray, linear: NDArray) -> tuple[float, NDArray, NDArray]:
        value, gradient, information = zip(*(part(design[r], linear[r]) for r, part in self._parts), strict=True)
        return sum(value), np.sum(gradient, axis=0), np.sum(information, axis=0)

    def residuals(self, design: NDArray, linear: NDArray) -> NDArray:
        residuals = np.empty(design.shape)
        for rows, part in self._parts:
            residuals[rows] = part.residuals(design[rows], linear[rows])
        return residuals
