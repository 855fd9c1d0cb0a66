"""Estimates and their intervals, a line each, under headings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from radlore.core.estimate import Estimate
from radlore.report.figures import BLUE, GREY, Chart, shown

_KINDS = {"hazard_ratio": "Hazard ratio", "subdistribution_hazard_ratio": "Subdistribution hazard ratio"}
_LOG_TICKS = [(8, (1, 1.5, 2, 3, 5, 7)), (60, (1, 2, 5)), (np.inf, (1,))]


@dataclass(frozen=True)
class _Panel:
    """`neutral` is the value that means chance, no difference or no effect."""

    title: str
    neutral: float


def comparison(
    sections: Mapping[str, Sequence[tuple[str, Estimate, Estimate | None]]], measure: str, gain: str
) -> Chart:
    caption = (
        f"{measure} of the model and its rivals on the same patients, with 95% intervals. On the right is the paired "
        "difference: the model is better where its interval lies wholly above 0."
    )
    return _chart("comparison", caption, sections, [_Panel(measure, 0.5), _Panel(gain, 0)])


def by_group(columns: Mapping[str, Mapping[str, Any]], key: str, measure: str, baseline: str) -> list[Chart]:
    sections = {
        column: [
            (f"{label} (n = {found['lesions']})", found[key], found["difference"]) for label, found in groups.items()
        ]
        for column, groups in columns.items()
    }
    caption = (
        f"The model's {measure} within each group, and its paired difference from {baseline} alone, with 95% intervals."
    )
    return (
        [_chart("groups", caption, sections, [_Panel(measure, 0.5), _Panel(f"Minus {baseline} alone", 0)])]
        if sections
        else []
    )


def hazard_ratios(models: Mapping[str, Mapping[str, Mapping[str, Estimate]]]) -> Chart:
    sections = {name: [(term, *kinds.values()) for term, kinds in terms.items()] for name, terms in models.items()}
    kinds = next(kinds for terms in models.values() for kinds in terms.values())
    titles = [_KINDS[kind] for kind in kinds] if len(kinds) == 1 else ["Cause-specific HR", "Subdistribution HR"]
    return _chart(
        "hazard-ratios", "Hazard ratios with 95% intervals.", sections, [_Panel(title, 1) for title in titles]
    )


def _chart(name: str, caption: str, sections: Mapping[str, Sequence[tuple]], panels: list[_Panel]) -> Chart:
    numbers = pd.DataFrame(
        (section, label, panel.title, estimate.value, estimate.low, estimate.high, getattr(estimate, "why", ""))
        for section, rows in sections.items()
        for label, *estimates in rows
        for panel, estimate in zip(panels, estimates, strict=True)
        if estimate is not None
    ).set_axis(["section", "label", "measure", "value", "low", "high", "why"], axis=1)
    caption += " An open dot has no interval; the table says why." * bool(
        (numbers["low"].isna() & numbers["value"].notna()).any()
    )
    lines = sum(len(rows) + 1 for rows in sections.values())
    return Chart(name, caption, numbers, partial(_draw, panels=panels), (7.0, 0.7 + 0.23 * lines))


def _draw(figure: Figure, table: pd.DataFrame, *, panels: list[_Panel]) -> None:
    lines: list[tuple[str, str | None]] = []
    for section, rows in table.groupby("section", sort=False):
        lines += [(section, None)] + [(section, label) for label in rows["label"].unique()]
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False, gridspec_kw={"wspace": 0.08})[0]
    for axes, panel in zip(all_axes, panels, strict=True):
        rows = table[table["measure"] == panel.title]
        _draw_panel(
            axes, rows.assign(y=[lines.index(key) for key in zip(rows["section"], rows["label"], strict=True)]), panel
        )
    all_axes[0].set_yticks(range(len(lines)), [shown(section if label is None else label) for section, label in lines])
    all_axes[0].set_ylim(len(lines) - 0.4, -0.6)
    for text, (_, label) in zip(all_axes[0].get_yticklabels(), lines, strict=True):
        text.set_fontweight("bold" if label is None else "normal")


def _draw_panel(axes: Axes, rows: pd.DataFrame, panel: _Panel) -> None:
    axes.hlines(rows["y"], rows["low"], rows["high"], color=BLUE, lw=1.3)
    axes.plot(rows["value"], rows["y"], "o", color=BLUE, ms=4.5)
    bare = rows[rows["low"].isna()]
    axes.plot(bare["value"], bare["y"], "o", color=BLUE, mfc="white", ms=4.5)
    axes.axvline(panel.neutral, color="black", ls=":", lw=0.8)
    for y in rows.loc[rows["value"].isna(), "y"]:
        blank = {"facecolor": "white", "lw": 0, "pad": 1}
        axes.text(
            0.5,
            y,
            "not estimable",
            color=GREY,
            size=8,
            ha="center",
            va="center",
            bbox=blank,
            transform=axes.get_yaxis_transform(),
        )
    axes.set_xlabel(panel.title)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    if panel.neutral == 1:
        known = np.r_[0.6, 1.8, rows[["value", "low", "high"]].to_numpy().ravel()]
        low, high = np.nanmin(known) / 1.15, np.nanmax(known) * 1.15
        axes.set(xscale="log", xlim=(low, high))
        axes.xaxis.set_major_locator(LogLocator(subs=next(subs for span, subs in _LOG_TICKS if high / low < span)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
