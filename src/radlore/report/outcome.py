"""The figures of a time-to-event report."""

from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from radlore.core.validation import Validation
from radlore.report.figures import BLUE, GREY, VERMILION, Chart
from radlore.report.training import draw_losses

_SCOPES = {"harrell_c": "all patients", "harrell_c_within_centre": "within centres"}
_GROUPS = {"low": (BLUE, "-"), "high": (VERMILION, "--")}


def charts(validation: Validation, time_unit: str) -> list[Chart]:
    metrics = validation.metrics
    concordance = pd.DataFrame(
        {"model": model, "scope": scope, **asdict(source[key])}
        for key, scope in _SCOPES.items()
        if key in metrics
        for model, source in (("Deep Profiler", metrics), ("Volume alone", metrics["volume"]))
    )
    return [
        Chart(
            "concordance",
            "Out-of-fold C-index with its 95% interval. The dotted line is chance.",
            concordance,
            _draw_concordance,
            (7.0, 0.8 + 0.35 * len(concordance)),
        ),
        Chart(
            "survival",
            "Kaplan-Meier curves by out-of-fold risk group. Each fold cuts at the median score of the patients "
            "that it was developed on. Ticks mark censoring.",
            validation.tables["survival"],
            partial(_draw_survival, time_unit=time_unit),
            (7.0, 4.0),
        ),
        Chart(
            "training",
            "Losses by epoch, a line per fold. The Cox loss grows with the size of the risk set, so compare the "
            "shapes of its training and validation curves, not their heights.",
            validation.tables["training"],
            partial(draw_losses, titles={"cox": "Cox loss", "features": "Feature loss"}),
        ),
    ]


def _draw_concordance(figure: Figure, table: pd.DataFrame) -> None:
    axes = figure.subplots()
    for y, row in enumerate(table.itertuples()):
        colour, marker = (GREY, "s") if row.model == "Volume alone" else (BLUE, "o")
        axes.plot([row.low, row.high], [y, y], color=colour)
        axes.plot(row.value, y, marker, color=colour)
    axes.axvline(0.5, color="black", ls=":", lw=0.8)
    axes.set_yticks(range(len(table)), table["model"] + ", " + table["scope"])
    lowest = np.nanmin([0.42, *table["low"], *table["value"]]) - 0.02
    axes.set(xlabel="Harrell's C", xlim=(lowest, 1), ylim=(len(table) - 0.5, -0.5))


def _draw_survival(figure: Figure, table: pd.DataFrame, *, time_unit: str) -> None:
    axes, below = figure.subplots(2, sharex=True, height_ratios=[6, 1])
    end = table["time"].max()
    ticks = [tick for tick in MaxNLocator(8, steps=[1, 2, 5]).tick_values(0, end) if 0 <= tick <= end]
    for y, (name, (colour, line)) in enumerate(_GROUPS.items()):
        curve = table[table["risk_group"] == name]
        times, shares = [0, *curve["time"]], [1, *curve["event_free"]]
        axes.step(times, shares, where="post", color=colour, ls=line, label=f"{name.capitalize()} risk")
        censored = curve[curve["censored"] > 0]
        axes.plot(censored["time"], censored["event_free"], "|", color=colour, ms=5)
        for tick, count in zip(ticks, np.append(curve["at_risk"], 0)[curve["time"].searchsorted(ticks)], strict=True):
            below.text(tick, y, f"{count:.0f}", ha="center", va="center", color=colour)
    axes.set(xlabel=f"Time ({time_unit})", ylabel="Share without an event", xticks=ticks, ylim=(0, 1.02))
    axes.set_xlim(-0.04 * end, 1.02 * end)
    axes.tick_params(labelbottom=True)
    axes.legend(loc="best")
    below.set(ylim=(1.6, -0.6), frame_on=False)
    below.set_yticks([0, 1], ["Low", "High"])
    below.set_title("Number at risk", loc="left", fontsize=9)
    below.tick_params(length=0, labelbottom=False)
