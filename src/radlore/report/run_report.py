"""Filling in a report's template."""

import base64
from collections.abc import Mapping
from typing import Any

from radlore.core.estimate import Estimate
from radlore.core.validation import Validation
from radlore.report.figures import Chart
from radlore.report.nodes import PREDICTORS
from radlore.report.pages import templates


def render(template: str, svgs: Mapping[Chart, str], validation: Validation, **context: Any) -> str:
    """The page, with its figures inside it."""
    pictures = {
        chart.name: {"caption": chart.caption, "data": base64.b64encode(svg.encode()).decode()}
        for chart, svg in svgs.items()
    }
    return (
        templates()
        .get_template(template)
        .render(
            compare=compare,
            predictors=PREDICTORS,
            figures=pictures,
            metrics=validation.metrics,
            excluded=validation.excluded.groupby("reason")["row"].agg(list).to_dict(),
            **context,
        )
    )


def compare(difference: Estimate) -> str:
    """What a paired difference allows one to say, as in "the model is ... volume"."""
    if difference.low > 0:
        return "better than"
    return "worse than" if difference.high < 0 else "not shown to differ from"
