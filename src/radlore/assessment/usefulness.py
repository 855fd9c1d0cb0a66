"""Whether predicted risks can be taken at their word (calibration), and whether acting on them helps."""

from collections.abc import Callable, Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit

from radlore.core.estimate import Estimate, lacking
from radlore.core.survival import Survival
from radlore.stats.hazards import Hazards
from radlore.stats.regression import Logistic, centred, coefficients

THRESHOLDS = np.arange(1, 50) / 50
_FEWEST_CASES = 5
_CLOSEST = 1e-9


def calibration_groups(risk: NDArray, cases: int, observed: Callable[[NDArray], Estimate]) -> pd.DataFrame:
    """Mean predicted and observed risk in 2 to 10 groups of equal size, with about ten cases to each."""
    count = int(np.clip(cases // 10, 2, 10))
    group = np.quantile(risk, np.arange(1, count) / count).searchsorted(risk)
    members = [np.flatnonzero(group == number) for number in np.unique(group)]
    table = pd.DataFrame({"lesions": len(r), "predicted": risk[r].mean(), **asdict(observed(r))} for r in members)
    return table[["lesions", "predicted", "value", "low", "high"]].rename(columns={"value": "observed"})


def slope_at(horizon: float, risk: NDArray, outcome: Survival, patients: NDArray) -> Estimate:
    """The coefficient of the risk's log cumulative hazard, on follow-up to the horizon. Ideally 1."""
    if (seen := outcome.until(horizon)).event.sum() < _FEWEST_CASES:
        return lacking(f"fewer than {_FEWEST_CASES} events by then")
    log_hazard = np.log(-np.log1p(-risk.clip(_CLOSEST, 1 - _CLOSEST)))
    return coefficients(Hazards(seen), centred(log_hazard[:, None]), patients)[0]


def slope(probability: NDArray, positive: NDArray, patients: NDArray) -> Estimate:
    """The coefficient of the log odds in a logistic regression. Ideally 1."""
    if min(positive.sum(), (~positive).sum()) < _FEWEST_CASES:
        return lacking(f"fewer than {_FEWEST_CASES} nodes of one class")
    design = np.c_[centred(logit(probability.clip(_CLOSEST, 1 - _CLOSEST))[:, None]), np.ones(len(positive))]
    return coefficients(Logistic(positive), design, patients)[0]


def decision_curves(risks: Mapping[str, NDArray], observed: Callable[[NDArray], float]) -> pd.DataFrame:
    """The net benefit of treating from each threshold up (Vickers and Elkin 2006), and of treating "everyone".

    `observed` gives the share of cases among some rows, or NaN where it cannot be told.
    """

    def benefit(treated: NDArray, threshold: float) -> float:
        if not treated.any():
            return 0.0
        share = observed(treated)
        return float(treated.mean() * (share - (1 - share) * threshold / (1 - threshold)))

    everyone = np.ones(len(next(iter(risks.values()))))
    return pd.DataFrame(
        {"predictor": name, "threshold": threshold, "net_benefit": benefit(risk >= threshold, threshold)}
        for name, risk in {**risks, "everyone": everyone}.items()
        for threshold in THRESHOLDS
    )
