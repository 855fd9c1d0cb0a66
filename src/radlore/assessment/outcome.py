"""Everything that a time-to-event report says of a model's forecasts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.assessment import incidence, usefulness
from radlore.assessment.discrimination import WITHIN, Forecast, measure, obstacle
from radlore.assessment.hazard_ratios import clinical_terms, hazard_ratios
from radlore.assessment.subjects import Subjects
from radlore.assessment.verdict import verdict
from radlore.core.columns import Grouping
from radlore.core.covariates import Clinical
from radlore.core.estimate import Estimate, lacking
from radlore.core.horizons import label
from radlore.core.survival import Survival
from radlore.stats.bootstrap import Bootstrap
from radlore.stats.censoring import Censoring
from radlore.stats.classification import auc
from radlore.stats.concordance import harrell_c
from radlore.stats.curves import Tally, cumulative_incidence, incidence_at, step_at

_BASELINES = {"volume": "volume alone", "clinical": "covariates plus volume", "radiomics": "ridge radiomics"}
_WORST_OF_EACH_KIND = 3


@dataclass(frozen=True, eq=False)
class Scored:
    """`forecasts` has "model", the baselines, and "image" where the model joins its score with covariates."""

    subjects: Subjects
    outcome: Survival
    clinical: Clinical
    forecasts: Mapping[str, Forecast]
    risk_group: NDArray
    horizons: Sequence[float]


def assess(scored: Scored, rng: np.random.Generator) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """The metrics, with the model's at the top level, and the tables behind the figures."""
    subjects, outcome, horizons = scored.subjects, scored.outcome, scored.horizons
    bootstrap = Bootstrap(subjects.patients, rng)
    measured, others = measure(scored.forecasts, outcome, subjects, horizons, bootstrap), list(scored.forecasts)[1:]
    everyone = np.arange(len(outcome))
    risk_groups = Grouping(scored.risk_group, ["low", "high"])[everyone]
    by_risk, tables = incidence.by_group(outcome, subjects.patients, risk_groups, horizons)
    slopes, at_horizons = _at_horizons(scored)
    gains = {name: measured.of("model", minus=name) for name in others}
    main = WITHIN if subjects.has_centres else "harrell_c"
    metrics = {
        "verdict": verdict({words: gains[name][main] for name, words in _BASELINES.items() if name in gains}),
        "horizons": list(horizons),
        **measured.of("model"),
        **slopes,
        **{name: measured.of(name) for name in (*others, "no_model")},
        **{f"difference_from_{name}": gain for name, gain in gains.items()},
        "risk_groups": by_risk,
        "hazard_ratios": _hazard_ratios(scored),
        "by": subjects.by_group(outcome.event, partial(_of_group, scored, rng)),
        "within": {column: _of_rows(scored, everyone, g.labels, bootstrap) for column, g in subjects.groupings.items()},
    }
    return metrics, tables | at_horizons | {"auc_by_time": _auc_by_time(scored), "errors": _worst_errors(scored)}


def _at_horizons(scored: Scored) -> tuple[dict[str, Estimate], dict[str, pd.DataFrame]]:
    outcome, patients = scored.outcome, scored.subjects.patients
    slopes: dict[str, Estimate] = {}
    calibration, decisions = [], []
    for i, horizon in enumerate(scored.horizons):
        risks, key = {n: f.risks[:, i] for n, f in scored.forecasts.items()}, f"calibration_slope_{label(horizon)}"
        unknown = "a fold's training patients were not followed that long" if np.isnan(risks["model"]).any() else None
        if why := obstacle(outcome, horizon) or unknown:
            slopes[key] = lacking(why)
            continue
        slopes[key] = usefulness.slope_at(horizon, risks["model"], outcome, patients)
        cases, observed = int(outcome.until(horizon).event.sum()), partial(_observed, outcome, patients, horizon)
        calibration.append(usefulness.calibration_groups(risks["model"], cases, observed).assign(horizon=horizon))
        share = partial(_share, outcome.until(horizon), horizon)
        decisions.append(usefulness.decision_curves(risks, share).assign(horizon=horizon))
    return slopes, {"calibration": pd.concat(calibration), "decision": pd.concat(decisions)} if calibration else {}


def _observed(outcome: Survival, patients: NDArray, horizon: float, rows: NDArray) -> Estimate:
    return incidence_at(cumulative_incidence(outcome[rows], patients[rows]), horizon)


def _share(outcome: Survival, horizon: float, rows: NDArray) -> float:
    tally = Tally.of(outcome[rows])
    known = tally.times[-1] >= horizon or not tally.censored[-1]
    return float(step_at(tally.times, tally.incidence, horizon)) if known else np.nan


def _hazard_ratios(scored: Scored) -> dict[str, Any]:
    score, subjects = scored.forecasts.get("image", scored.forecasts["model"]).score, scored.subjects
    image = {"image score, per SD": score / (score.std() or 1)}
    models = {
        "risk_group": {"high vs low": scored.risk_group == "high"},
        "alone": image,
        "adjusted": image | {"volume, per doubling": np.log2(subjects.volume_mm3)} | clinical_terms(scored.clinical),
    }
    return {n: hazard_ratios(terms, scored.outcome, subjects.patients, subjects.centres) for n, terms in models.items()}


def _of_rows(scored: Scored, rows: NDArray, strata: NDArray | None, bootstrap: Bootstrap) -> dict[str, Estimate]:
    why = "no event that another patient outlived"
    model, volume = (
        bootstrap(harrell_c(scored.forecasts[name].score[rows], scored.outcome[rows], strata))
        for name in ("model", "volume")
    )
    return {
        "harrell_c": model.estimate(why),
        "volume": volume.estimate(why),
        "difference": (model - volume).estimate(why),
    }


def _of_group(scored: Scored, rng: np.random.Generator, rows: NDArray) -> dict[str, Any]:
    middle = (len(scored.horizons) - 1) // 2
    return _of_rows(scored, rows, None, Bootstrap(scored.subjects.patients[rows], rng)) | {
        "horizon": scored.horizons[middle],
        "predicted": float(scored.forecasts["model"].risks[rows, middle].mean()),
        "observed": _observed(scored.outcome, scored.subjects.patients, scored.horizons[middle], rows),
    }


def _auc_by_time(scored: Scored) -> pd.DataFrame:
    """At times that leave enough events before them, and enough patients after."""
    outcome, ones = scored.outcome, np.ones((1, len(scored.outcome)))
    times = pd.Series(outcome.time[outcome.event]).quantile(np.linspace(0.1, 0.95, 18)).dropna().unique()
    times = [float(t) for t in times if outcome.until(t).event.sum() >= 5 and np.count_nonzero(outcome.time > t) >= 10]
    rows = [
        (name, time, auc(forecast.score, outcome.until(time).event)(known)[0])
        for time, known in zip(times, Censoring(outcome).weights_at(times, ones), strict=True)
        for name, forecast in scored.forecasts.items()
    ]
    return pd.DataFrame(rows, columns=["predictor", "time", "auc"])


def _worst_errors(scored: Scored) -> pd.DataFrame:
    """At the middle horizon: the lowest risks among those with the event, and the highest among those free of it."""
    middle, outcome = (len(scored.horizons) - 1) // 2, scored.outcome
    horizon, risk = scored.horizons[middle], scored.forecasts["model"].risks[:, middle]
    table = pd.DataFrame(
        {"row": scored.subjects.rows, "risk": risk, "horizon": horizon, "event": outcome.until(horizon).event}
    )
    missed = table[table["event"]].nsmallest(_WORST_OF_EACH_KIND, "risk")
    return pd.concat([missed, table[outcome.time > horizon].nlargest(_WORST_OF_EACH_KIND, "risk")]).dropna()
