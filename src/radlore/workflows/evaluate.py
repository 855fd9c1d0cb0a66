"""Validating a frozen model on another cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from radlore.core.cohort import Cohort
from radlore.core.errors import DataError
from radlore.core.horizons import Horizons
from radlore.core.validation import Validation
from radlore.io.tables import CohortSource, read_cohort
from radlore.models import intake
from radlore.models.contract import Model
from radlore.models.deep_profiler import validation as outcome
from radlore.models.deep_profiler.model import DeepProfilerModel
from radlore.models.loading import load_model
from radlore.models.nodes import validation as nodes
from radlore.models.nodes.model import NodeModel
from radlore.nets.devices import choose_device
from radlore.workflows.model_report import write_validation
from radlore.workflows.report import claim

# The model's choice for the first does not carry over when the second is given anew.
_GOES_WITH = {"censored": "event", "start": "time", "competing_time": "competing", "benign": "label"}


def evaluate(
    model: Model | str | Path,
    cohort: CohortSource,
    folder: str | Path | None = None,
    *,
    time: str | None = None,
    event: str | None = None,
    censored: str | None = None,
    start: str | None = None,
    competing: str | None = None,
    competing_time: str | None = None,
    time_unit: str | None = None,
    horizons: Horizons = None,
    label: str | None = None,
    benign: str | None = None,
    centre: str | None = None,
    by: str | Sequence[str] | None = None,
    dates: str | None = None,
    values: Mapping[str, str] | None = None,
    seed: int = 0,
    device: str | None = None,
    jobs: int | None = None,
) -> Validation:
    """Score a cohort with a model and its frozen baselines, and compare with what happened. Nothing is refitted.

    The columns are those of training unless given, as to `DeepProfiler` or `NodeClassifier`. A cohort with a scan
    that the model was trained on is refused. With `folder`, the report, metrics and predictions are written there.
    """
    intake.check_run(1, seed)
    model = load_model(model) if isinstance(model, str | Path) else model
    if folder is not None:
        claim(Path(folder), "evaluation", cohort)
    lesions, where, rng = (
        read_cohort(cohort).with_values(values or {}),
        choose_device(device),
        np.random.default_rng(seed),
    )
    shared, of_nodes = {"centre": centre, "by": by, "dates": dates}, {"label": label, "benign": benign}
    of_outcome = {"time": time, "event": event, "censored": censored, "start": start, "competing": competing}
    follow_up = of_outcome | {"competing_time": competing_time, "time_unit": time_unit, "horizons": horizons}
    if isinstance(model, NodeModel):
        columns = _columns(model.description.columns, of_nodes | shared, follow_up, lesions)
        found = nodes.external(model, lesions, columns, where, jobs, rng)
    else:
        assert isinstance(model, DeepProfilerModel)
        trained = model.description.columns | {"time_unit": model.description.time_unit}
        found = outcome.external(
            model, lesions, _columns(trained, follow_up | shared, of_nodes, lesions), where, jobs, rng
        )
    found = replace(found, metrics=found.metrics | {"seed": seed})
    if folder is not None:
        write_validation(model, found, lesions, Path(folder))
    return found


def _columns(
    trained: Mapping[str, str | None], given: Mapping[str, Any], foreign: Mapping[str, Any], cohort: Cohort
) -> dict[str, Any]:
    """`foreign` are the options of the other kind of model. A cohort from one hospital needs no centre."""
    for name, value in foreign.items():
        if value is not None:
            raise DataError(f"--{name.replace('_', '-')} is for the other kind of model. Leave it out.")
    kept = {name: value for name, value in trained.items() if given.get(_GOES_WITH.get(name, "")) is None}
    if not cohort.has(kept["centre"] or ""):
        kept["centre"] = None
    return {name: kept.get(name) if value is None else value for name, value in given.items()}
