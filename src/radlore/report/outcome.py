"""The figures of a time-to-event report."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from radlore.core.validation import Findings
from radlore.report import curves, flow, forest, usefulness
from radlore.report.figures import BLUE, GREEN, GREY, ORANGE, PALE, PURPLE, Chart, Look, legend_below
from radlore.report.training import draw_losses

LOOKS = {
    "model": Look("Model", BLUE, "-"),
    "image": Look("Image score alone", GREEN, "-."),
    "volume": Look("Volume alone", GREY, ":"),
    "clinical": Look("Covariates plus volume", ORANGE, (0, (6, 1, 1, 1, 1, 1))),
    "radiomics": Look("Ridge radiomics", PURPLE, (0, (7, 2))),
}
_SCOPES = {"harrell_c": "All patients", "harrell_c_within_centre": "Within centres"}
_MODELS = {"risk_group": "Risk group", "alone": "Image score alone", "adjusted": "In one model"}


def charts(findings: Findings, time_unit: str) -> list[Chart]:
    metrics, tables = findings.metrics, findings.tables
    rivals = [name for name in LOOKS if name in metrics]
    scopes = {
        scope: [("Model", metrics[key], None)]
        + [(LOOKS[name].name, metrics[name][key], metrics[f"difference_from_{name}"][key]) for name in rivals]
        for key, scope in _SCOPES.items()
        if key in metrics
    }
    found = [
        flow.chart(findings, "with the event", "without follow-up: used for the feature task"),
        forest.comparison(scopes, "Harrell's C", "Model minus this"),
        forest.hazard_ratios({_MODELS[name]: terms for name, terms in metrics["hazard_ratios"].items()}),
        *curves.charts(tables, metrics["risk_groups"], time_unit, "Risk group"),
        *usefulness.charts(tables, LOOKS, time_unit),
        *forest.by_group(metrics["by"], "harrell_c", "Harrell's C", "volume"),
    ]
    if len(tables["auc_by_time"]):
        caption = (
            "Time-dependent AUC: how well the score tells those who have had the event by each time from the rest."
        )
        found.append(Chart("auc-by-time", caption, tables["auc_by_time"], partial(_draw_auc, time_unit=time_unit)))
    if "training" in tables:
        caption = (
            "Losses by epoch, a line per fold. Validation starts with the first epoch that may be kept. The Cox loss "
            "grows with the size of the risk set, so compare the curves' shapes, not their heights."
        )
        draw = partial(draw_losses, titles={"cox": "Cox loss", "features": "Feature loss"})
        found.append(Chart("training", caption, tables["training"], draw))
    return found


def _draw_auc(figure: Figure, table: pd.DataFrame, *, time_unit: str) -> None:
    axes = figure.subplots()
    for name, curve in table.groupby("predictor", sort=False):
        axes.plot(curve["time"], curve["auc"], marker="o" if len(curve) < 3 else "", **LOOKS[name].line())
    axes.axhline(0.5, color=PALE, lw=0.8, zorder=0)
    axes.set(xlabel=f"Time ({time_unit})", ylabel="AUC", xlim=(0, None), ylim=(min(0.45, table["auc"].min() - 0.02), 1))
    legend_below(figure)
