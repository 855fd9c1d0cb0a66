"""Calibration plots and decision curves, with a panel per horizon where there are horizons."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from radlore.report.figures import BLUE, Chart, Look, legend_below

_ACROSS = 3


def charts(tables: Mapping[str, pd.DataFrame], looks: Mapping[str, Look], time_unit: str = "") -> list[Chart]:
    if "calibration" not in tables:
        return []
    count = tables["calibration"]["horizon"].nunique() if time_unit else 1
    width, height = (7.0, 2.6 * -(-count // _ACROSS) + 0.7 * (count == 2)) if count > 1 else (4.6, 3.6)
    return [
        Chart(
            "calibration",
            "Calibration: observed against predicted risk, in groups of equal size, with 95% intervals. "
            "A model that can be taken at its word lies on the diagonal.",
            tables["calibration"],
            partial(_draw_calibration, time_unit=time_unit),
            (width, height),
        ),
        Chart(
            "decision",
            "Decision curves: the net benefit of acting on everyone whose risk reaches a threshold. A model helps at "
            "the thresholds where its curve is the highest.",
            tables["decision"],
            partial(_draw_decisions, looks=looks, time_unit=time_unit),
            (7.0, height + 0.8 * (count > 1)),
        ),
    ]


def _panels(figure: Figure, table: pd.DataFrame, time_unit: str, x: str, y: str) -> Iterator[tuple[Axes, pd.DataFrame]]:
    parts = {f"By {h:g} {time_unit}": part for h, part in table.groupby("horizon")} if time_unit else {"": table}
    for i, (title, part) in enumerate(parts.items()):
        axes = figure.add_subplot(-(-len(parts) // _ACROSS), min(len(parts), _ACROSS), i + 1)
        axes.set(title=title, xlabel=x, ylabel="" if i % _ACROSS else y)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
        yield axes, part


def _draw_calibration(figure: Figure, table: pd.DataFrame, *, time_unit: str) -> None:
    for axes, part in _panels(figure, table, time_unit, "Predicted risk", "Observed risk"):
        top = min(1.0, 1.08 * np.nanmax(part[["predicted", "observed", "high"]].to_numpy(float)))
        axes.plot([0, 1], [0, 1], color="black", ls=":", lw=0.8)
        axes.vlines(part["predicted"], part["low"], part["high"], color=BLUE, lw=1)
        axes.plot(part["predicted"], part["observed"], "o-", color=BLUE, ms=4, lw=0.7, clip_on=False)
        axes.set(xlim=(0, top), ylim=(0, top), aspect=1)


def _draw_decisions(figure: Figure, table: pd.DataFrame, *, looks: Mapping[str, Look], time_unit: str) -> None:
    for axes, part in _panels(figure, table, time_unit, "Threshold risk", "Net benefit"):
        for name, curve in part.groupby("predictor", sort=False):
            style = looks[name].line() if name in looks else {"color": "#aaaaaa", "lw": 1, "label": "Act on everyone"}
            axes.plot(curve["threshold"], curve["net_benefit"], zorder=2 + (style.get("ls") == "-"), **style)
        axes.axhline(0, color="black", lw=0.8, label="Act on nobody", zorder=1)
        top = max(part["net_benefit"].max(), 0.01) * 1.1
        last = np.max([0.1, *part.loc[part["net_benefit"] > 0, "threshold"]])
        axes.set(xlim=(0, min(1, last + 0.1)), ylim=(-0.2 * top, top))
    legend_below(figure)
