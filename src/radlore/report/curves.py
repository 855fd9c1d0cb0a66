"""Kaplan-Meier and cumulative incidence curves, with the numbers at risk."""

from collections.abc import Mapping
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from radlore.core.follow_up import DAYS_PER_UNIT
from radlore.report.figures import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION, Chart, shown

_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY)
_DASHES = ("-", "--", "-.", ":")
_MOST_BANDS, _MOST_TICKS = 3, 300
_LINE_INCHES = 0.19


def charts(
    tables: Mapping[str, pd.DataFrame], metrics: Mapping[str, Any], time_unit: str, by: str | None
) -> list[Chart]:
    """`metrics` has the groups and their tests."""
    competes, groups = tables["incidence"]["competing"].any(), len(metrics["groups"])
    tests = {"incidence": ("Gray's test", "gray"), "survival": ("Log-rank test", "log_rank_either_event")}
    if "gray" not in metrics:
        tests = dict.fromkeys(tests, ("Log-rank test", "log_rank"))
    notes = {
        name: f"{'Robust score test' if metrics[key].clustered else test}: {metrics[key]}" if key in metrics else ""
        for name, (test, key) in tests.items()
    }
    marks = " Bands are pointwise 95% intervals." * (groups <= _MOST_BANDS)
    marks += " Ticks mark censoring." * bool(np.count_nonzero(tables["incidence"]["censored"]) <= _MOST_TICKS)
    how = "Aalen-Johansen, allowing for the competing event" if competes else "one minus Kaplan-Meier"
    kinds = {
        "incidence": ("incidence", "Cumulative incidence", f"Cumulative incidence of the event ({how})."),
        "survival": (
            "event_free",
            "Free of either event" if competes else "Free of the event",
            "Kaplan-Meier estimate of being free of "
            + ("both the event and the competing one." if competes else "the event."),
        ),
    }
    return [
        Chart(
            name,
            caption + marks,
            tables[name],
            partial(_draw, column=column, label=label, time_unit=time_unit, by=by, note=notes[name]),
            (7.0, 3.7 + _LINE_INCHES * groups * (1 + (groups > _MOST_BANDS) / 3)),
        )
        for name, (column, label, caption) in kinds.items()
    ]


def _draw(
    figure: Figure, table: pd.DataFrame, *, column: str, label: str, time_unit: str, by: str | None, note: str
) -> None:
    curves, rising = dict(list(table.groupby("group", sort=False))), column == "incidence"
    axes, below = figure.subplots(2, sharex=True, height_ratios=[2.8, _LINE_INCHES * len(curves)])
    end, lines = table["time"].max() or 1, []
    for curve, colour, dashes in zip(curves.values(), cycle(_COLOURS), cycle(_DASHES)):
        lines += axes.step([0, *curve["time"]], [1 - rising, *curve[column]], where="post", color=colour, ls=dashes)
        if len(curves) <= _MOST_BANDS:
            axes.fill_between(curve["time"], curve["low"], curve["high"], step="post", color=colour, alpha=0.13, lw=0)
        if np.count_nonzero(table["censored"]) <= _MOST_TICKS:
            censored = curve[curve["censored"] > 0]
            axes.plot(censored["time"], censored[column], "|", color=colour, ms=4.5, mew=0.8)
    highest = np.nanmax([0.08, *table["high" if len(curves) <= _MOST_BANDS else column], *table[column]])
    axes.set(xlabel=f"Time ({time_unit})", ylabel=label, xticks=_ticks(end, time_unit), xlim=(-0.04 * end, 1.02 * end))
    axes.set_ylim(0, min(1.02, 1.25 * highest) if rising else 1.02)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.tick_params(labelbottom=True)
    axes.set_title(note, loc="right", fontsize=9)
    if by is not None:
        names, style = [shown(name, 24) for name in curves], {"title": shown(by), "handlelength": 2.6}
        if len(curves) <= _MOST_BANDS:
            axes.legend(lines, names, loc="upper left" if rising else "lower left", alignment="left", **style)
        else:
            figure.legend(lines, names, loc="outside upper center", ncols=4, **style)
    _numbers_at_risk(below, curves)


def _ticks(end: float, time_unit: str) -> list[float]:
    """At whole or half years, where follow-up is long enough."""
    year = int(DAYS_PER_UNIT["years"] / DAYS_PER_UNIT[time_unit] + 1e-9)
    if not 1.5 * year <= end <= 80 * year:
        return [tick for tick in MaxNLocator(8, steps=[1, 2, 5]).tick_values(0, end) if 0 <= tick <= end]
    step = next(years * year for years in (0.5, 1, 2, 5, 10) if end / (years * year) <= 10)
    ticks = np.arange(end // step + 1) * step
    return (ticks if time_unit == "years" else np.floor(ticks)).tolist()


def _numbers_at_risk(axes: Axes, curves: dict[str, pd.DataFrame]) -> None:
    ticks = axes.get_xticks()
    for y, curve in enumerate(curves.values()):
        for tick, count in zip(ticks, np.append(curve["at_risk"], 0)[curve["time"].searchsorted(ticks)], strict=True):
            axes.text(tick, y, f"{count:.0f}", ha="center", va="center")
    axes.set(ylim=(len(curves) - 0.5, -0.5), frame_on=False)
    axes.set_yticks(range(len(curves)), [shown(name, 24) for name in curves])
    axes.set_title("Number at risk", loc="left", fontsize=9, weight="bold", pad=3)
    axes.tick_params(length=0, labelbottom=False)
