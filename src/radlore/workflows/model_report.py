"""Handing a model's validation to the report."""

from pathlib import Path
from typing import Any

from radlore.core.cohort import Cohort
from radlore.core.validation import Validation
from radlore.io.lesions import map_lesions
from radlore.io.results import write_table
from radlore.io.scans import Scans
from radlore.models.contract import Model
from radlore.models.deep_profiler.model import DeepProfilerModel
from radlore.models.nodes.model import NodeModel
from radlore.report import nodes, outcome
from radlore.report.overlay import thumbnail
from radlore.report.pages import picture_uri
from radlore.stats.bootstrap import RESAMPLES
from radlore.workflows.report import write_report


def write_validation(model: Model, validation: Validation, cohort: Cohort, folder: Path) -> None:
    """Write predictions.csv, splits.csv if there are splits, and the report with all that goes with it."""
    assert isinstance(model, DeepProfilerModel | NodeModel)
    context: dict[str, Any] = {"model": model.description, "resamples": RESAMPLES}
    if isinstance(model, NodeModel):
        template, context["looks"] = "nodes.html", nodes.LOOKS
        charts = nodes.charts(validation, model.description.settings.calling.size_limit_mm)
    else:
        template, context["looks"] = "outcome.html", outcome.LOOKS
        charts = outcome.charts(validation, model.description.time_unit)
        context["equation"] = model.stage.equation(model.description.covariates, validation.metrics["horizons"])
    rows = set(validation.tables["errors"]["row"])
    worst = map_lesions(_picture, [e for e in cohort.lesions if e.row in rows], jobs="here", description="Drawing")
    context["pictures"] = {drawn.lesion.row: drawn.value for drawn in worst if drawn.value}
    kind = "evaluation" if validation.splits is None else "training"
    write_report(validation, folder, kind, template, charts, **context)
    # After metrics.json, by which a second attempt knows the folder for its own.
    write_table(validation.predictions, folder / "predictions.csv")
    if validation.splits is not None:
        write_table(validation.splits, folder / "splits.csv")


def _picture(scans: Scans) -> str:
    return picture_uri(thumbnail(scans.image("ct"), "ct", None, scans.mask), "png")
