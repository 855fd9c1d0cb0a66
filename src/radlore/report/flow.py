"""The flow of patients, from the table's rows to those that the figures rest on."""

import pandas as pd
from matplotlib.figure import Figure

from radlore.core.validation import Findings
from radlore.report.figures import GREY, Chart, shown

_LINE_INCHES, _GAP_LINES = 0.18, 1.3


def chart(findings: Findings, cases: str, unlabelled: str) -> Chart:
    """`cases` says what a case is, as in "malignant", and `unlabelled` what became of rows with no outcome."""
    n, reasons = findings.metrics["counts"], findings.excluded["reason"].value_counts()
    steps = [("kept", n["rows"], "rows in the table")]
    steps += [("left", count, f"excluded: {reason}") for reason, count in sorted(reasons.items())]
    steps += [("left", n["unlabelled"], unlabelled)] * bool(n["unlabelled"])
    steps += [("kept", n["lesions"], f"usable lesions of {n['patients']} patients\n{n['cases']} {cases}")]
    if n["scored_lesions"] < n["lesions"]:
        steps += [("left", n["lesions"] - n["scored_lesions"], "used for development only")]
    what = "out of fold" if "training" in findings.tables else "by the frozen model"
    steps += [
        (
            "kept",
            n["scored_lesions"],
            f"lesions of {n['scored_patients']} patients scored {what}\n{n['scored_cases']} {cases}",
        )
    ]
    table = pd.DataFrame(steps, columns=["step", "count", "description"])
    height = sum(len(lines) + _GAP_LINES + (not left) for left, lines in _boxes(table))
    return Chart("flow", "Patient flow.", table, _draw, (7.0, _LINE_INCHES * height))


def _boxes(table: pd.DataFrame) -> list[tuple[bool, list[str]]]:
    """Whether each box is of rows that left, and its lines. Those that left at one point share a box."""
    boxes: list[tuple[bool, list[str]]] = []
    for step, count, description in table.itertuples(index=False):
        if step == "kept" or not boxes[-1][0]:
            boxes.append((step == "left", []))
        boxes[-1][1].extend(shown(line, 56) for line in f"{count} {description}".split("\n"))
    return boxes


def _draw(figure: Figure, table: pd.DataFrame) -> None:
    axes, y, bottom = figure.subplots(), 0.0, None
    frame = {"boxstyle": "square,pad=0.45", "facecolor": "white", "edgecolor": GREY, "lw": 0.8}
    arrow = {"arrowstyle": "-|>", "color": GREY, "lw": 0.8, "shrinkA": 0, "shrinkB": 4}
    for left, lines in _boxes(table):
        middle, text = y + len(lines) / 2, "\n".join(lines)
        if left:
            axes.annotate("", (0.46, middle), (0.3, middle), arrowprops=arrow)
            axes.text(0.46, middle, text, va="center", bbox=frame)
        else:
            if bottom is not None:
                axes.annotate("", (0.3, y), (0.3, bottom), arrowprops=arrow, zorder=1)
            axes.text(0.3, middle, text, ha="center", va="center", bbox=frame)
            bottom = middle
        y += len(lines) + _GAP_LINES + 0.6 * (not left)
    axes.set(xlim=(0, 1), ylim=(y - _GAP_LINES, -0.6))
    axes.set_axis_off()
