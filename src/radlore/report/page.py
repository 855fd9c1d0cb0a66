"""Filling in a report's template."""

import base64
from collections.abc import Mapping
from typing import Any

import jinja2

from radlore.core.estimate import Estimate
from radlore.core.validation import Validation
from radlore.core.version import __version__
from radlore.report.figures import Chart
from radlore.report.nodes import PREDICTORS


def render(template: str, svgs: Mapping[Chart, str], validation: Validation, **context: Any) -> str:
    """The page, with its figures inside it."""
    pictures = {
        chart.name: {"caption": chart.caption, "data": base64.b64encode(svg.encode()).decode()}
        for chart, svg in svgs.items()
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("radlore.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["interval"] = format
    environment.globals |= {"compare": compare, "predictors": PREDICTORS}
    return environment.get_template(template).render(
        figures=pictures,
        metrics=validation.metrics,
        excluded=validation.excluded.groupby("reason")["row"].agg(list).to_dict(),
        version=__version__,
        **context,
    )


def compare(difference: Estimate) -> str:
    """What a paired difference allows one to say, as in "the model is ... volume"."""
    if difference.low > 0:
        return "better than"
    return "worse than" if difference.high < 0 else "not shown to differ from"
