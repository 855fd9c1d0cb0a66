"""Handing a fitted model's results to the report."""

import re
from pathlib import Path

from radlore.io.results import write_table
from radlore.models.contract import Model
from radlore.models.deep_profiler.model import DeepProfilerModel
from radlore.models.nodes.model import NodeModel
from radlore.report import nodes, outcome
from radlore.report.run_report import render
from radlore.runtime.atomic import write_text


def write_report(model: Model, run: Path) -> None:
    """Write report.html, and each figure as SVG with its numbers as CSV."""
    assert isinstance(model, DeepProfilerModel | NodeModel) and model.validation is not None
    if isinstance(model, NodeModel):
        template, charts = (
            "nodes.html",
            nodes.charts(model.validation, model.description.settings.calling.size_limit_mm),
        )
    else:
        template, charts = "outcome.html", outcome.charts(model.validation, model.description.time_unit)
    # The figures of an overwritten run would pass for this one's.
    for stale in list((run / "figures").glob("*.svg")):
        if re.fullmatch(r"concordance|survival|training|roc|model\d+-(pareto|features|training)", stale.stem):
            stale.unlink()
            stale.with_suffix(".csv").unlink(missing_ok=True)
    pictures = {chart: chart.svg() for chart in charts}
    for chart, svg in pictures.items():
        write_text(run / "figures" / f"{chart.name}.svg", svg)
        write_table(chart.numbers, run / "figures" / f"{chart.name}.csv")
    write_text(run / "report.html", render(template, pictures, model.validation, model=model.description))
