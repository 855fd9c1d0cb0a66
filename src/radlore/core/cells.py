"""What a spreadsheet cell means. A cell is text, or a number where its source said so."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.core.errors import DataError

Cell: TypeAlias = str | float

# "None" is missing from this list on purpose: it is a category, as in "chemotherapy: none".
_GAPS = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "-", "--", "\u2013", "\u2014", ".", "?"}
_GAPS |= {"missing", "unknown", "not known", "not available"}


def to_cell(value: object) -> Cell:
    if isinstance(value, bool | np.bool_ | float | np.floating):
        return "" if np.isnan(value) else float(value)
    return "" if pd.isna(value) else unicodedata.normalize("NFC", str(value)).strip()


def to_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def name_key(name: object) -> str:
    """The form in which column names are compared: `T stage` is `t_stage`."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def category(cell: Cell) -> str:
    """The form in which values are compared, blind to case and to `1.0` for `1`. A gap gives ''."""
    text = " ".join(to_text(cell).casefold().split())
    return "" if text in _GAPS else re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text)


def numbers(cells: Sequence[Cell], column: str) -> NDArray:
    """A column's numbers, with NaN where a cell holds none. One decimal mark serves the whole column."""
    point = np.array([_number(cell, decimal=".", thousands=",") for cell in cells])
    comma = np.array([_number(cell, decimal=",", thousands=".") for cell in cells])
    differ = np.isfinite(point) & np.isfinite(comma) & (point != comma)
    only_point, only_comma = np.isfinite(point) & np.isnan(comma), np.isfinite(comma) & np.isnan(point)
    if not differ.any():
        return np.where(only_comma, comma, point)
    if only_point.any() != only_comma.any():
        return point if only_point.any() else comma
    if all("." in to_text(cell) for cell, value in zip(cells, point, strict=True) if np.isfinite(value) and value):
        return point
    row = int(np.argmax(differ))
    raise DataError(
        f"Column {column!r} has {cells[row]!r} in row {row + 1}, which could mean {point[row]:g} or "
        f"{comma[row]:g}. Save the column without thousands separators, or as .xlsx."
    )


def _number(cell: Cell, *, decimal: str, thousands: str) -> float:
    if not isinstance(cell, str):
        return cell if np.isfinite(cell) else np.nan
    text = cell.replace("\u2212", "-")
    separator = f"[{thousands}'\u2019 \u00a0\u202f]"
    whole = rf"([1-9]\d{{0,2}}({separator}\d{{3}})+|\d+)"
    if not re.fullmatch(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d{{1,2}})?", text):
        return np.nan
    return float(re.sub(separator, "", text).replace(decimal, "."))
