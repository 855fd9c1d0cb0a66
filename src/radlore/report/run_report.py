"""Filling in a report's template."""

from collections.abc import Mapping
from typing import Any

from radlore.core.validation import Findings
from radlore.report.figures import Chart
from radlore.report.pages import data_uri, templates


def render(template: str, svgs: Mapping[Chart, str], findings: Findings, **context: Any) -> str:
    """The page, with its figures inside it."""
    figures = {
        chart.name: {"caption": chart.caption, "uri": data_uri(svg.encode(), "svg+xml"), "inches": chart.inches[0]}
        for chart, svg in svgs.items()
    }
    records = {
        name: findings.tables[name].to_dict("records") for name in ("cohort", "errors") if name in findings.tables
    }
    excluded = findings.excluded.groupby("reason")["row"].agg(list).to_dict()
    page = templates().get_template(template)
    return page.render(figures=figures, metrics=findings.metrics, excluded=excluded, **records, **context)
