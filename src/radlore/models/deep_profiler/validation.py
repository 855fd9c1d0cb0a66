"""Deep Profiler's record: out of fold, or frozen on another cohort."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from radlore.assessment.discrimination import Forecast
from radlore.assessment.incidence import follow_up_counts
from radlore.assessment.outcome import Scored, assess
from radlore.core.cohort import Cohort
from radlore.core.follow_up import DAYS_PER_UNIT, FollowUpColumns
from radlore.core.horizons import read_horizons
from radlore.core.splits import Split
from radlore.core.validation import Validation
from radlore.io.lesions import outcome_table
from radlore.models import intake
from radlore.models.deep_profiler.data import OutcomeData, usable
from radlore.models.deep_profiler.fold import FittedFold
from radlore.models.deep_profiler.lesion import read_scans
from radlore.models.deep_profiler.model import DeepProfilerModel, Description
from radlore.models.fitting import computing
from radlore.models.sample import flagged_by_fold
from radlore.models.study import Study
from radlore.runtime.progress import log

_FOLLOW_UP = ("time", "event", "censored", "start", "dates", "time_unit", "competing", "competing_time")


def out_of_fold(
    data: OutcomeData,
    splits: list[Split],
    folds: list[FittedFold],
    description: Description,
    excluded: pd.DataFrame,
    rng: np.random.Generator,
) -> Validation:
    evidence, horizons, results, forecasts = data.evidence(data.features.to_numpy()), description.horizons, [], []
    for number, (split, fold) in enumerate(zip(splits, folds, strict=True), start=1):
        score, tested = fold.held_out["score"].to_numpy(), evidence[split.test]
        table = fold.stage.table(score[:, None], tested.clinical, horizons).set_axis(split.test)
        results.append(table.assign(outside_training=flagged_by_fold(data.measures, [split]), fold=number))
        forecasts.append(fold.stage.forecasts(score, tested, horizons))
    values, held_out = pd.concat(results), pd.concat(fold.held_out for fold in folds)
    metrics, tables = _findings(data, values, forecasts, description, horizons, rng)
    metrics["feature_variance_explained"] = 1 - held_out["feature_error"].sum() / held_out["feature_variance"].sum()
    tables["training"] = pd.concat(fold.history.assign(fold=number) for number, fold in enumerate(folds, start=1))
    predictions = outcome_table(data.outcomes, values.set_axis(data.positions[values.index]))
    predictions = intake.mark_unscored(predictions, "score")
    predictions.loc[predictions.index[data.unlabelled.positions], "status"] = "not scored: it has no follow-up"
    patients = data.study.cohort.text("patient")[np.r_[data.positions, data.unlabelled.positions]]
    return Validation(metrics, tables, excluded, predictions, intake.split_table(patients, splits))


def external(
    model: DeepProfilerModel,
    cohort: Cohort,
    columns: dict[str, Any],
    device: torch.device,
    jobs: int | None,
    rng: np.random.Generator,
) -> Validation:
    """`columns` has the follow-up's, and centre, by and horizons. Times are brought to the model's unit."""
    description, follow_up = model.description, FollowUpColumns(*(columns[name] for name in _FOLLOW_UP)).read(cohort)
    log.info("%s", follow_up.summary)
    scale = DAYS_PER_UNIT[columns["time_unit"]] / DAYS_PER_UNIT[description.time_unit]
    follow_up = replace(follow_up, survival=replace(follow_up.survival, time=follow_up.survival.time * scale))
    horizons = model.horizons([horizon * scale for horizon in read_horizons(columns["horizons"])])
    study = Study.read(
        cohort, description.covariates, centre=columns["centre"], by=columns["by"], dates=columns["dates"]
    )
    data = usable(study, follow_up, read_scans(cohort, study.refused | follow_up.refused, description.settings, jobs))
    description.require_unseen(data.patients, data.patches)
    with computing(jobs):
        predictions = model.results(data.outcomes, study.clinical, horizons, device)
    values = predictions.iloc[data.positions].reset_index(drop=True)
    evidence = data.evidence(data.features[list(description.feature_names)].to_numpy())
    forecasts = model.stage.forecasts(values.get("image_score", values["score"]).to_numpy(), evidence, horizons)
    metrics, tables = _findings(data, values, [forecasts], description, horizons, rng)
    named = {name: columns[name] for name in (*_FOLLOW_UP, "centre")}
    return Validation(metrics | {"columns": named}, tables, intake.exclusions(data.outcomes), predictions)


def _findings(
    data: OutcomeData,
    values: pd.DataFrame,
    forecasts: Sequence[dict[str, tuple[NDArray, NDArray]]],
    description: Description,
    horizons: Sequence[float],
    rng: np.random.Generator,
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """`values` has the results of the scored rows, and `forecasts` theirs in the same order, fold by fold."""
    rows = values.index.to_numpy()
    pooled = {
        name: Forecast(*map(np.concatenate, zip(*(fold[name] for fold in forecasts), strict=True)))
        for name in forecasts[0]
    }
    outcome, risk_group = data.survival[rows], values["risk_group"].to_numpy(object)
    metrics, tables = assess(
        Scored(data.subjects()[rows], outcome, data.clinical[rows], pooled, risk_group, horizons), rng
    )
    metrics["counts"] = data.counts(rows, values["outside_training"]) | follow_up_counts(outcome, data.late[rows])
    return metrics, tables | {"cohort": data.cohort_table(rows, description)}
