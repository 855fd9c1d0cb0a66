"""Writing what validation found: metrics, tables, figures and the report."""

import json
import platform
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from radlore.core.errors import DataError
from radlore.core.validation import Findings
from radlore.core.version import __version__
from radlore.io.results import write_json, write_table
from radlore.report.figures import Chart
from radlore.report.run_report import render
from radlore.runtime.atomic import write_text
from radlore.workflows.outputs import prepare_folder, prepare_table

_FIGURES = re.compile(
    r"flow|comparison|auc-by-time|calibration|decision|incidence|survival|hazard-ratios|groups|training|roc"
    r"|precision-recall|model\d+-(pareto|features|training)"
)
_LIBRARIES = {"NumPy": "numpy", "SciPy": "scipy", "PyTorch": "torch", "scikit-learn": "scikit-learn"}


def claim(folder: Path, kind: str, source: object) -> None:
    """A folder may hold an earlier result of this kind, which is replaced, and no other."""
    prepare_folder(folder)
    try:
        earlier = json.loads((folder / "metrics.json").read_bytes())["kind"]
    except (OSError, ValueError, KeyError, TypeError):
        earlier = None
    for name in ("metrics.json", "report.html", "predictions.csv", "excluded.csv"):
        if (folder / name).exists() and earlier != kind:
            raise DataError(
                f"{folder} holds a {name} that another command wrote, which must stay. Choose another folder."
            )
    for name in ("predictions.csv", "excluded.csv"):
        prepare_table(folder / name, source)


def write_report(
    findings: Findings, folder: Path, kind: str, template: str, charts: Sequence[Chart], **context: Any
) -> None:
    """Write metrics.json, excluded.csv, report.html, and each figure as SVG with its numbers as CSV."""
    used = list(_LIBRARIES.items())[: 2 if kind == "incidence" else None]
    software = {"radlore": __version__, "Python": platform.python_version()} | {n: version(key) for n, key in used}
    findings = replace(findings, metrics={"kind": kind, **findings.metrics, "software": software})
    write_json(findings.metrics, folder / "metrics.json")
    write_table(findings.excluded, folder / "excluded.csv")
    # The figures of an earlier run would pass for this one's.
    for stale in list((folder / "figures").glob("*.svg")):
        if _FIGURES.fullmatch(stale.stem):
            stale.unlink()
            stale.with_suffix(".csv").unlink(missing_ok=True)
    svgs = {chart: chart.svg() for chart in charts}
    for chart, svg in svgs.items():
        write_text(folder / "figures" / f"{chart.name}.svg", svg)
        write_table(chart.numbers, folder / "figures" / f"{chart.name}.csv")
    write_table(findings.tables["cohort"], folder / "figures" / "characteristics.csv")
    write_text(folder / "report.html", render(template, svgs, findings, **context))
