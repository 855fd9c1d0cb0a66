"""Penalised linear models of a time to event or of a label. They serve as baselines, and give absolute risk."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from radlore.core.survival import Survival
from radlore.stats.curves import Tally, step_at
from radlore.stats.hazards import Hazards, Stratified
from radlore.stats.regression import Logistic, centred, known_mean, maximise

_INTERCEPT_SD = 10.0


@dataclass(frozen=True, eq=False)
class Line:
    """A gap counts as the training mean."""

    mean: NDArray
    coefficients: NDArray

    def score(self, columns: NDArray) -> NDArray:
        # Not a matrix product, whose rounding depends on how many rows are scored together.
        return np.ascontiguousarray(centred(columns, self.mean) * self.coefficients).sum(axis=1)


@dataclass(frozen=True, eq=False)
class OddsModel(Line):
    """Logistic regression."""

    intercept: NDArray

    def log_odds(self, columns: NDArray) -> NDArray:
        return self.score(columns) + self.intercept

    def probability(self, columns: NDArray) -> NDArray:
        return expit(self.log_odds(columns))


@dataclass(frozen=True, eq=False)
class HazardModel(Line):
    """Cox's model, or Fine and Gray's. `hazard` is the cumulative baseline; the last of `times` ends follow-up.

    `errors` are the coefficients' posterior standard deviations.
    """

    errors: NDArray
    times: NDArray
    hazard: NDArray

    def risks(self, columns: NDArray, horizons: Sequence[float]) -> NDArray:
        """The cumulative incidence as (rows, horizons), NaN past the end of follow-up."""
        when = np.array(horizons, dtype=float)
        hazard = np.where(when <= self.times[-1], step_at(self.times, self.hazard, when), np.nan)
        return -np.expm1(-np.outer(np.exp(self.score(columns).clip(-50, 50)), hazard))

    def matched_to(self, columns: NDArray, outcome: Survival) -> HazardModel:
        """With the baseline at which these rows' mean risk is their observed incidence at all times.

        Unlike Breslow's, it does not use who had the event, so scores that are overfitted to it do no harm.
        """
        tally, relative, hazards = Tally.of(outcome), np.exp(self.score(columns)), np.geomspace(1e-7, 1e3, 600)
        mean_risk = np.array([-np.expm1(-hazard * relative).mean() for hazard in hazards])
        hazard = np.interp(tally.incidence, np.r_[0, mean_risk], np.r_[0, hazards])
        return replace(self, **_steps(tally, hazard))


def fit_hazards(
    columns: NDArray,
    outcome: Survival,
    strata: NDArray,
    priors: Sequence[ArrayLike],
    towards: ArrayLike = 0,
    mean: NDArray | None = None,
) -> HazardModel:
    """Each of `priors` has standard deviations for the coefficients; the one with the most evidence is used.

    Coefficients are learned within strata, so none stands in for the hospital. The baseline pools them, since a
    new patient may come from anywhere.
    """
    mean = known_mean(columns) if mean is None else mean
    likelihood, pooled, design = Stratified(outcome, strata), Hazards(outcome), centred(columns, mean)
    fit = max((maximise(likelihood, design, towards, sd) for sd in priors), key=lambda fit: fit.log_evidence)
    steps = _steps(pooled.tally, pooled.baseline(design @ fit.coefficients))
    return HazardModel(mean, fit.coefficients, np.sqrt(np.diag(fit.covariance)), **steps)


def fit_odds(columns: NDArray, positive: NDArray, priors: Sequence[ArrayLike]) -> OddsModel:
    design = np.c_[centred(columns), np.ones(len(columns))]
    fits = (maximise(Logistic(positive), design, 0, np.append(sd, _INTERCEPT_SD)) for sd in priors)
    fit = max(fits, key=lambda fit: fit.log_evidence)
    return OddsModel(known_mean(columns), fit.coefficients[:-1], fit.coefficients[-1:])


def per_deviation(columns: NDArray, sd: float) -> NDArray:
    """A prior's standard deviations: `sd` for each standard deviation of a number, or for a category."""
    spread = np.sqrt(known_mean((columns - known_mean(columns)) ** 2))
    is_category = (np.isin(columns, (0, 1)) | np.isnan(columns)).all(axis=0)
    return sd / np.where(is_category | (spread < 1e-12), 1, spread)


def _steps(tally: Tally, hazard: NDArray) -> dict[str, NDArray]:
    kept = (tally.events > 0) | (tally.times == tally.times[-1])
    return {"times": tally.times[kept] * 1.0, "hazard": hazard[kept]}
