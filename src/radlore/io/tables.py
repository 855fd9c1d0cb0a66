"""Reading spreadsheets as people save them."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import charset_normalizer
import pandas as pd

from radlore.core.cells import Cell, name_key, to_cell, to_text
from radlore.core.cohort import MODALITIES, Cohort
from radlore.core.errors import DataError, listed
from radlore.io.decoding import decoding
from radlore.io.files import expanded_bytes

CohortSource: TypeAlias = Cohort | pd.DataFrame | str | Path

MAX_BYTES = 200_000_000
MAX_CELLS = 20_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # of those that fit, the first; the last fits nearly anything
_HEADER_WITHIN_ROWS = 100
_GUARDED_FORMULA = re.compile(r"^'(?=[=+\-@])")


def read_cohort(source: CohortSource) -> Cohort:
    """A cohort from a CSV, TSV or XLSX file, or from a DataFrame whose paths start at the current folder."""
    if isinstance(source, Cohort):
        return source
    if isinstance(source, pd.DataFrame):
        return Cohort.from_frame(source)
    return Cohort.from_frame(read_table(Path(source), ["patient", "mask", *MODALITIES]), Path(source).parent)


def read_table(path: Path, expected: Sequence[str], hint: str = "Add that column.") -> pd.DataFrame:
    """The cells under the header, which is the row that holds the most of the `expected` column names."""
    if not path.is_file():
        raise DataError(f"{path} is not a file. Give the path of a CSV, TSV or XLSX table.")
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a table. Split it.")
    if path.suffix.lower() in (".xls", ".ods"):
        raise DataError(f"{path} is in a format that radlore does not read. Save it as .xlsx or .csv.")
    wanted = {name_key(name) for name in expected}
    rows = (_sheet_rows if path.suffix.lower() in (".xlsx", ".xlsm") else _text_rows)(path, wanted)
    (found, _), at = _best_header(rows, wanted)
    if not found:
        seen = f"it has {listed(filter(None, map(to_text, rows[at])))}" if any(map(any, rows)) else "it is empty"
        raise DataError(f"{path} has no header row with a column {expected[0]!r}: {seen}. {hint}")
    return _under_header(rows, at, path)


def _best_header(rows: Iterable[Sequence[Cell]], wanted: set[str]) -> tuple[tuple[int, int], int]:
    """The best row's merit (names found, then cells filled), and its position."""
    merits = [
        (len(wanted & {name_key(cell) for cell in row}), sum(cell != "" for cell in row))
        for row in islice(rows, _HEADER_WITHIN_ROWS)
    ] or [(0, 0)]
    return max(merits), merits.index(max(merits))


def _under_header(rows: list[list[Cell]], at: int, path: Path) -> pd.DataFrame:
    header = [to_text(cell) for cell in rows[at]]
    if len(header) * (len(rows) - at) > MAX_CELLS:
        raise DataError(f"{path} is over the limit of {MAX_CELLS:,} cells for a table. Split it.")
    body = []
    for number, row in enumerate(rows[at + 1 :], start=at + 2):
        if any(cell != "" for cell in row[len(header) :]):
            raise DataError(
                f"Line {number} of {path} has {len(row)} cells under a header of {len(header)}. "
                "Put quotes around values that contain the separator."
            )
        if any(cell != "" for cell in row) and row != rows[at]:
            body.append((row + [""] * len(header))[: len(header)])
    return pd.DataFrame(body, columns=header, dtype=object).loc[:, [bool(name) for name in header]]


def read_text(path: Path) -> str:
    """A text file in an encoding that Excel or Notepad saves."""
    matches = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=10)
    if not matches:
        raise DataError(f"{path} is not text. Save it as UTF-8.")
    return str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding)))


def _text_rows(path: Path, wanted: set[str]) -> list[list[Cell]]:
    lines = io.StringIO(read_text(path), newline=None).readlines()

    def parsed(lines: Iterable[str], delimiter: str, strict: bool) -> Any:
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    try:
        delimiter = max(",;\t|", key=lambda d: _best_header(parsed(lines, d, False), wanted)[0])
        return [
            [_GUARDED_FORMULA.sub("", str(to_cell(cell))) for cell in row] for row in parsed(lines, delimiter, True)
        ]
    except csv.Error as error:
        raise DataError(f"{path} has a quotation mark out of place ({error}). Close or remove it.") from None


def _sheet_rows(path: Path, wanted: set[str]) -> list[list[Cell]]:
    import openpyxl

    with decoding(path), zipfile.ZipFile(path) as archive:
        if expanded_bytes(archive) > MAX_BYTES:
            raise DataError(f"{path} expands past the limit of {MAX_BYTES // 10**6} MB for a table. Split it.")
    with decoding(path), closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        sheets = {s.title: _cells_of(s, path) for s in book.worksheets if s.sheet_state == "visible"}
    found = {title: _best_header(rows, wanted)[0][0] for title, rows in sheets.items()}
    best = [title for title in sheets if found[title] == max(found.values())]
    if len(best) > 1 and found[best[0]]:
        raise DataError(f"{path} has several sheets that could be the table: {listed(best)}. Keep or show one.")
    return sheets[best[0]] if best else []


def _cells_of(sheet: Any, path: Path) -> list[list[Cell]]:
    sheet.reset_dimensions()  # some writers declare a wrong size, which would drop rows
    rows, count = [], 0
    for row in sheet.iter_rows():
        rows.append([_shown(cell) for cell in row])
        if (count := count + len(row) + 1) > MAX_CELLS:
            raise DataError(f"{path} is over the limit of {MAX_CELLS:,} cells for a sheet. Split it.")
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows]


def _shown(cell: Any) -> Cell:
    """A cell's value. A whole number keeps the leading zeros that its format shows."""
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    if isinstance(cell.value, datetime):
        return cell.value.isoformat(" ").removesuffix(" 00:00:00")
    return to_cell(cell.value)
