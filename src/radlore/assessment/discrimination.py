"""Resampled measures of time-to-event forecasts. All see the same resamples, so their differences are paired."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radlore.assessment.subjects import Subjects
from radlore.core.estimate import Estimate
from radlore.core.horizons import label
from radlore.core.survival import Survival
from radlore.stats.bootstrap import Bootstrap, Resampled, mean
from radlore.stats.censoring import Censoring
from radlore.stats.classification import auc
from radlore.stats.concordance import uno_weights, weighted_c

WITHIN = "harrell_c_within_centre"


@dataclass(frozen=True, eq=False)
class Forecast:
    """Each lesion's `score`, which ranks it, and its `risks` at the horizons."""

    score: NDArray
    risks: NDArray

    def __getitem__(self, rows: NDArray) -> Forecast:
        return Forecast(self.score[rows], self.risks[rows])


@dataclass(frozen=True, eq=False)
class Measured:
    """By predictor and measure. `reasons` says, for each measure, what would keep it from being estimated."""

    found: dict[tuple[str, str], Resampled]
    reasons: dict[str, str]

    def of(self, predictor: str, minus: str | None = None) -> dict[str, Estimate]:
        return {
            key: (value if minus is None else value - self.found[minus, key]).estimate(self.reasons[key])
            for (name, key), value in self.found.items()
            if name == predictor and (minus is None or (minus, key) in self.found)
        }


def obstacle(outcome: Survival, horizon: float) -> str | None:
    """Why nothing can be measured at this horizon, if it cannot."""
    if not (outcome.time > horizon).any():
        return "nobody is followed past it"
    return None if outcome.until(horizon).event.any() else "no event by then"


def measure(
    forecasts: Mapping[str, Forecast],
    outcome: Survival,
    subjects: Subjects,
    horizons: Sequence[float],
    bootstrap: Bootstrap,
) -> Measured:
    """Concordance is cause-specific. At a horizon, those with a competing event by then are among the controls.

    The predictor "no_model" gives everyone the observed incidence.
    """
    censoring, uno = Censoring(outcome), uno_weights(outcome, horizons[-1])
    pooled = {name: weighted_c(forecast.score, outcome) for name, forecast in forecasts.items()}
    within = {n: weighted_c(f.score, outcome, subjects.centres) for n, f in forecasts.items() if subjects.has_centres}
    cases = [outcome.until(horizon).event for horizon in horizons]
    areas = [{name: auc(forecast.score, case) for name, forecast in forecasts.items()} for case in cases]
    obstacles = [obstacle(outcome, horizon) for horizon in horizons]

    def statistics(weights: NDArray) -> dict[tuple[str, str], NDArray]:
        found = {(name, "harrell_c"): index(weights, weights) for name, index in pooled.items()}
        found |= {(name, WITHIN): index(weights, weights) for name, index in within.items()}
        earlier = uno(weights)
        found |= {(name, "uno_c"): index(weights, earlier) for name, index in pooled.items()}
        for i, known in enumerate(censoring.weights_at(horizons, weights)):
            at, known = label(horizons[i]), known * (np.nan if obstacles[i] else 1)
            observed = mean(cases[i] * 1.0)(known)
            found["no_model", f"brier_{at}"] = observed * (1 - observed)
            for name, forecast in forecasts.items():
                found[name, f"auc_{at}"] = areas[i][name](known)
                found[name, f"brier_{at}"] = mean((cases[i] - forecast.risks[:, i]) ** 2)(known)
            found["model", f"observed_to_expected_{at}"] = observed / mean(forecasts["model"].risks[:, i])(weights)
        return found

    reasons = dict.fromkeys(["harrell_c", WITHIN], "no event that another patient outlived")
    reasons["uno_c"] = "no event by the last horizon that another patient outlived"
    for horizon, why in zip(horizons, obstacles, strict=True):
        for key in ("auc", "brier", "observed_to_expected"):
            reasons[f"{key}_{label(horizon)}"] = why or "a fold's training patients were not followed that long"
    with np.errstate(divide="ignore", invalid="ignore"):
        return Measured(bootstrap.each(statistics), reasons)
