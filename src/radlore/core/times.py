"""Lengths of follow-up, from a column of durations or from columns of dates."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from radlore.core import dates
from radlore.core.cells import name_key
from radlore.core.cohort import Cohort
from radlore.core.errors import DataError

# What a date cell holds when the thing did not happen. "unknown" and "?" are not here: they are no such claim.
_DID_NOT_HAPPEN = {"", "-", "--", "\u2013", "\u2014", "na", "n/a", "nan", "nat", "null", "none", "no"}


def happened(date_cell: str) -> bool:
    return date_cell.casefold() not in _DID_NOT_HAPPEN


def durations(cohort: Cohort, column: str) -> tuple[NDArray, dict[int, DataError]]:
    """Each row's time, and by position the rows that have none."""
    times, refused = cohort.numbers(column), {}
    for i, (value, text) in enumerate(zip(times, cohort.text(column), strict=True)):
        cell = _cell(cohort, column, i)
        if value < 0:
            refused[i] = DataError(f"{cell} holds the negative time {text}. Correct it.", "negative time")
        elif np.isnan(value):
            fact = f"holds {text!r}, which is not a number (for dates, pass --start)" if text else "is empty"
            refused[i] = DataError(f"{cell} {fact}. Give the length of follow-up.", "no follow-up time")
    # Over 50 years from the shortest on, these are Excel's serial numbers or dates like 20240331.
    if np.isfinite(times).any() and np.nanmin(times) > 18_000:
        raise DataError(f"Column {column!r} seems to hold dates. Name the column of start dates with --start.")
    return times, refused


def between_dates(
    cohort: Cohort, start: str, ends: Sequence[str], order: str | None
) -> tuple[NDArray, dict[int, DataError], NDArray]:
    """Days to the first of `ends` that is filled, the rows that have none, and which column that was."""
    text = {column: cohort.text(column).tolist() for column in (start, *ends)}
    day = {column: dates.days(cells, column, order) for column, cells in text.items()}
    times, ended_by, refused = np.full(len(cohort), np.nan), np.full(len(cohort), "", dtype=object), {}
    today = date.today().toordinal()
    for i in range(len(cohort)):
        end = next((column for column in ends if happened(text[column][i])), ends[-1])
        times[i], ended_by[i] = day[end][i] - day[start][i], name_key(end)
        if np.isnan(times[i]):
            column = start if np.isnan(day[start][i]) else end
            fact = f"holds {text[column][i]!r}, which is not a date" if text[column][i] else "is empty"
            refused[i] = DataError(f"{_cell(cohort, column, i)} {fact}. Give the date.", "no follow-up time")
        elif times[i] < 0:
            refused[i] = DataError(
                f"{_cell(cohort, end, i)} holds {text[end][i]}, before the start on {text[start][i]}, which makes "
                "a negative time. Correct one of them.",
                "negative time",
            )
        elif day[start][i] <= today < day[end][i]:
            refused[i] = DataError(
                f"{_cell(cohort, end, i)} holds {text[end][i]}, in the future. Correct it.", "impossible date"
            )
        # The last column is the last contact, which may well be out of date. The others end follow-up for good.
        elif earlier := [column for column in ends[:-1] if day[column][i] < day[end][i]]:
            refused[i] = DataError(
                f"{_cell(cohort, end, i)} holds {text[end][i]}, after {earlier[0]!r} on {text[earlier[0]][i]}. "
                "Correct one of them.",
                "impossible date",
            )
    return times, refused, ended_by


def _cell(cohort: Cohort, column: str, position: int) -> str:
    return f"Column {column!r} in row {cohort.table.index[position] + 1}"
