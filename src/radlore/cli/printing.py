"""What commands say when they finish."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit, echo

if TYPE_CHECKING:
    import pandas as pd

    from radlore.core.validation import Findings
    from radlore.models.contract import Model

_MOST_SHOWN = 10


def finish_table(table: pd.DataFrame, path: Path) -> None:
    """Say what has no result and where the table is, and exit with 1 if any row has none."""
    failed = table.loc[table["status"] != "ok", "status"]
    causes = failed.unique()
    for status in causes[:_MOST_SHOWN]:
        echo(status, err=True)
    if len(causes) > _MOST_SHOWN:
        echo(f"... and {len(causes) - _MOST_SHOWN} more; see the status column.", err=True)
    warned = int((table["warnings"] != "").sum())
    caveat = f", {warned} with warnings" if warned else ""
    echo(f"{len(table) - len(failed)} of {len(table)} rows are ok{caveat}: {path}")
    if len(failed):
        raise Exit(1)


def summarise_run(model: Model, run: Path) -> None:
    assert model.validation is not None
    summarise(model.validation, run, "Out-of-fold")


def summarise(findings: Findings, folder: Path, how: str) -> None:
    """`how` says how the figures were come by."""
    metrics = findings.metrics
    for key, name in (("harrell_c", "C-index"), ("harrell_c_within_centre", "C-index within centres")):
        if key in metrics:
            echo(f"{how} {name}: {metrics[key]}; volume alone {metrics['volume'][key]}")
    if "auc" in metrics:
        parts = ", ".join(
            f"{part} {metrics['all_nodes'][part]['auc'].value:.3f}" for part in ("radiomics", "cnn", "size")
        )
        echo(f"{how} AUC: {metrics['auc']}; alone: {parts}")
        if within := metrics.get("within_centre"):
            echo(f"{how} AUC within centres: {within['fusion']}; size alone {within['size']}")
        if (padding := metrics["padding"])["informative"]:
            echo(f"Caution: the scans' extent alone has an AUC of {padding['auc_of_extent']}; the CNN can read it.")
    if "verdict" in metrics:
        echo(metrics["verdict"])
    if excluded := len(findings.excluded):
        echo(f"{excluded} row(s) excluded: {folder / 'excluded.csv'}")
    echo(f"Report: {folder / 'report.html'}")
