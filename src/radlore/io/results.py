"""Writing tables and figures of merit."""

import json
import math
import re
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from radlore.runtime.atomic import atomic, write_text

_FORMULA = re.compile(r"^(?=[=+\-@\t\r])(?![+-]?\d+(\.\d+)?\Z)")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write CSV, TSV or XLSX, by the suffix. Text that a spreadsheet would run as a formula stays text."""
    with atomic(path) as draft:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(table, draft)
            return
        guarded = table.rename(columns=_guarded)
        for name in guarded.select_dtypes(exclude="number"):
            guarded[name] = guarded[name].map(_guarded)
        guarded.to_csv(
            draft,
            index=False,
            sep="\t" if path.suffix.lower() == ".tsv" else ",",
            lineterminator="\n",
            errors="backslashreplace",
        )


def write_json(value: Any, path: Path) -> None:
    """Write strict JSON, in which what could not be computed is null."""
    write_text(path, json.dumps(_plain(value), indent=2, allow_nan=False) + "\n")


def _guarded(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        table.replace(r"[\x00-\x08\x0b-\x1f]", " ", regex=True).to_excel(writer, index=False, freeze_panes=(1, 0))
        for row in writer.book.active.iter_rows():
            for cell in row:
                if isinstance(cell.value, str):
                    cell.data_type, cell.number_format = "s", "@"


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return _plain(asdict(value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
