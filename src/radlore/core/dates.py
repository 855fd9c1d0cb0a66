"""Dates as spreadsheets hold them, in one spelling for each column."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError, listed

ORDERS = ("day-first", "month-first")

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = re.compile(r"[ t]\d{1,2}:\d\d.*$")
_EXCEL_EPOCH = date(1899, 12, 30).toordinal()
_FIRST_YEAR, _LAST_YEAR = 1950, 2100

Reader: TypeAlias = Callable[[str], tuple[str | int, ...] | None]


def days(cells: Sequence[str], column: str, order: str | None = None) -> NDArray:
    """Each date as a day number, with NaN where a cell holds none. `order` settles day and month if given."""
    if order not in (None, *ORDERS):
        raise DataError(f"The order of dates {order!r} is none of {listed(ORDERS)}. Choose one.")
    texts = [_CLOCK.sub("", cell.casefold()) for cell in cells]
    readings = {name: np.array([_day(reader(text)) for text in texts]) for name, reader in _SPELLINGS.items()}
    if order is not None:
        opposite = readings.pop(ORDERS[1 - ORDERS.index(order)])
        if (only := np.isfinite(opposite) & np.isnan(readings[order])).any():
            row = int(only.argmax())
            raise DataError(
                f"Column {column!r} is not {order}: row {row + 1} has {cells[row]!r}. Write all dates as 2024-03-31."
            )
    best = max(readings.values(), key=lambda reading: np.isfinite(reading).sum())
    for other in readings.values():
        # Excel turns the dates that fit its own order into real ones and leaves the rest, so a mix is suspect.
        if (extra := np.isfinite(other) & np.isnan(best)).any():
            row, rival = int(extra.argmax()), int((np.isfinite(best) & np.isnan(other)).argmax())
            raise DataError(
                f"Column {column!r} spells dates in two ways: {cells[rival]!r} in row {rival + 1} and "
                f"{cells[row]!r} in row {row + 1}. Write them all alike, best as 2024-03-31."
            )
        if (np.isfinite(other) == np.isfinite(best)).all() and (differ := np.isfinite(best) & (other != best)).any():
            row = int(differ.argmax())
            raise DataError(
                f"Column {column!r} has {cells[row]!r} in row {row + 1}, and none of its dates shows whether the day "
                "or the month is first. Pass --dates day-first or --dates month-first."
            )
    return best


def could_be_date(text: str) -> bool:
    """In any spelling. Of Excel's serial numbers, those from 1980 to 2050."""
    text = _CLOCK.sub("", text.casefold())
    if _excel_serial(text):
        return 29_221 <= int(text[:5]) <= 54_789
    return any(np.isfinite(_day(reader(text))) for reader in _SPELLINGS.values())


def _day(parts: tuple[str | int, ...] | None) -> float:
    if parts is None:
        return np.nan
    year, month, day = map(int, parts)
    if year < 100:
        year += 2000 if 2000 + year < _FIRST_YEAR + 100 else 1900
    try:
        return date(year, month, day).toordinal() if _FIRST_YEAR <= year <= _LAST_YEAR else np.nan
    except ValueError:
        return np.nan


def _numeric(pattern: str) -> Reader:
    return lambda text: found.group("y", "m", "d") if (found := re.fullmatch(pattern, text)) else None


def _with_month_name(text: str) -> tuple[str | int, ...] | None:
    month, numbers = re.search("|".join(_MONTHS), text), re.findall(r"\d+", text)
    if month is None or len(numbers) != 2 or max(map(len, numbers)) > 4:
        return None
    year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
    return (year, _MONTHS.index(month[0]) + 1, day) if len(year) in (2, 4) else None


def _excel_serial(text: str) -> tuple[int, ...] | None:
    found = re.fullmatch(r"(\d{5})([.,]\d+)?", text)
    return date.fromordinal(_EXCEL_EPOCH + int(found[1])).timetuple()[:3] if found else None


_BETWEEN, _YEAR = r"[-/.] ?", r"(?P<y>\d{4}|\d\d)\.?"
_SPELLINGS: dict[str, Reader] = {
    "year-first": _numeric(rf"(?P<y>\d{{4}}){_BETWEEN}(?P<m>\d\d?){_BETWEEN}(?P<d>\d\d?)\.?"),
    "compact": _numeric(r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)(\.0)?"),
    "day-first": _numeric(rf"(?P<d>\d\d?){_BETWEEN}(?P<m>\d\d?){_BETWEEN}{_YEAR}"),
    "month-first": _numeric(rf"(?P<m>\d\d?){_BETWEEN}(?P<d>\d\d?){_BETWEEN}{_YEAR}"),
    "month by name": _with_month_name,
    "Excel serial": _excel_serial,
}
