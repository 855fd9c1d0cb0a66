"""Turning scores into probabilities, and probabilities into calls."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat
from scipy.optimize import minimize
from scipy.special import expit, logit

from radlore.core.settings import Settings

_LEAST_SLOPE = 0.02
_IMAGINED_POSITIVES = 5.0


class Calibration(Settings):
    """A rising line from a score to log odds (Platt 1999), fitted without class weights."""

    slope: PositiveFloat
    intercept: float

    def __call__(self, score: NDArray) -> NDArray:
        return self.slope * score + self.intercept

    @classmethod
    def adjusting(cls, log_odds: NDArray, positive: NDArray) -> Calibration:
        """For scores that are log odds already. With few rows it stays close to leaving them as they are."""
        slope, intercept = _logistic(log_odds, positive, prior_mean=(1, 0), prior_sd=(0.3, 0.4))
        return cls(slope=slope, intercept=intercept)

    @classmethod
    def from_scratch(cls, score: NDArray, positive: NDArray) -> Calibration:
        """For scores on any scale. The weak prior only keeps the slope finite when the classes separate."""
        middle, spread = score.mean(), score.std() or 1.0
        base_rate = logit((positive.sum() + 0.5) / (len(positive) + 1))
        slope, intercept = _logistic((score - middle) / spread, positive, prior_mean=(0, base_rate), prior_sd=(3, 3))
        return cls(slope=slope / spread, intercept=intercept - slope * middle / spread)


def threshold_for_sensitivity(probability: NDArray, positive: NDArray, sensitivity: float) -> float:
    """A cut at or above which lie that share of the positives, or more.

    The lowest of a few positives says little about the next. So the cut is lowered, if need be, to where it
    also holds with five more positives, spread over all rows in proportion to their probabilities.
    """
    order = np.argsort(-probability)
    imagined = _IMAGINED_POSITIVES * probability / probability.sum()
    cuts = []
    for weight in (positive.astype(float), positive + imagined):
        caught = np.cumsum(weight[order])
        cuts.append(probability[order][np.searchsorted(caught, sensitivity * caught[-1] - 1e-9)])
    return float(min(cuts))


def _logistic(
    score: NDArray, positive: NDArray, prior_mean: tuple[float, float], prior_sd: tuple[float, float]
) -> tuple[float, float]:
    """The most probable slope and intercept under normal priors."""
    design = np.column_stack([score, np.ones(len(score))])

    def cost(line: NDArray) -> tuple[float, NDArray]:
        log_odds, surprise = design @ line, (line - prior_mean) / prior_sd
        value = np.sum(np.logaddexp(0, log_odds) - positive * log_odds) + surprise @ surprise / 2
        return value, (expit(log_odds) - positive) @ design + surprise / prior_sd

    return tuple(minimize(cost, (1, prior_mean[1]), jac=True, bounds=[(_LEAST_SLOPE, None), (None, None)]).x.tolist())
