"""Follow-up as hospitals record it: a duration, or dates."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from radlore.core import dates
from radlore.core.cells import name_key
from radlore.core.coding import Coding
from radlore.core.cohort import Cohort
from radlore.core.errors import DataError, listed
from radlore.core.survival import Survival

DAYS_PER_UNIT = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}

# What a date cell holds when the thing did not happen. "unknown" and "?" are not here: they are no such claim.
_DID_NOT_HAPPEN = {"", "-", "--", "\u2013", "\u2014", "na", "n/a", "nan", "nat", "null", "none", "no"}


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Every row's outcome, by position the rows where it cannot be read, and a line on what the codes meant."""

    survival: Survival
    refused: dict[int, DataError]
    summary: str


@dataclass(frozen=True)
class FollowUpColumns:
    """With `start`, `time` lists date columns, and follow-up ends at the first of them that is filled.

    `event` may then be one of those columns: it counts first, and the event happened where it is filled.
    """

    time: str
    event: str
    censored: str | None = None
    start: str | None = None
    date_order: str | None = None
    unit: str = "days"

    def read(self, cohort: Cohort) -> FollowUp:
        if self.unit not in DAYS_PER_UNIT:
            raise DataError(f"The time unit {self.unit!r} is none of {listed(DAYS_PER_UNIT)}. Choose one.")
        if self.date_order not in (None, *dates.ORDERS):
            raise DataError(f"The order of dates {self.date_order!r} is none of {listed(dates.ORDERS)}. Choose one.")
        if self.start is None:
            times, refused = self._durations(cohort)
        else:
            times, refused, ended_by = self._between_dates(cohort, self.start)
            if name_key(self.event) in map(name_key, self._ends(cohort)):
                event = ended_by == name_key(self.event)
                summary = (
                    f"Column {self.event!r}: {event.sum()} with a date (event), {(~event).sum()} without (censored)"
                )
                return FollowUp(Survival(times, event), refused, summary)
        coding = Coding.read(cohort, self.event, self.censored)
        silent = DataError(f"Column {coding.column!r} does not say how follow-up ended. Fill it in.", "no event code")
        refused = dict.fromkeys(np.flatnonzero(coding.values == "").tolist(), silent) | refused
        refused |= coding.unknown_codes("--censored")
        return FollowUp(Survival(times, coding.flags == 1), refused, coding.summary("event", "censored"))

    def _durations(self, cohort: Cohort) -> tuple[NDArray, dict[int, DataError]]:
        times, refused = cohort.numbers(self.time), {}
        for i, (value, text) in enumerate(zip(times, cohort.text(self.time), strict=True)):
            cell = _cell(cohort, self.time, i)
            if value < 0:
                refused[i] = DataError(f"{cell} holds the negative time {text}. Correct it.", "negative time")
            elif np.isnan(value):
                fact = f"holds {text!r}, which is not a number (for dates, pass --start)" if text else "is empty"
                refused[i] = DataError(f"{cell} {fact}. Give the length of follow-up.", "no follow-up time")
        # Over 50 years from the shortest on, these are Excel's serial numbers or dates like 20240331.
        if np.isfinite(times).any() and np.nanmin(times) > 18_000:
            raise DataError(f"Column {self.time!r} seems to hold dates. Name the column of start dates with --start.")
        return times, refused

    def _ends(self, cohort: Cohort) -> list[str]:
        ends = [self.time] if cohort.has(self.time) else [name.strip() for name in self.time.split(",")]
        return sorted(ends, key=lambda name: name_key(name) != name_key(self.event))

    def _between_dates(self, cohort: Cohort, start: str) -> tuple[NDArray, dict[int, DataError], NDArray]:
        ends = self._ends(cohort)
        text = {column: cohort.text(column).tolist() for column in (start, *ends)}
        day = {column: dates.days(cells, column, self.date_order) for column, cells in text.items()}
        times, ended_by, refused = np.full(len(cohort), np.nan), np.full(len(cohort), "", dtype=object), {}
        today = date.today().toordinal()
        for i in range(len(cohort)):
            end = next((column for column in ends if text[column][i].casefold() not in _DID_NOT_HAPPEN), ends[-1])
            times[i], ended_by[i] = (day[end][i] - day[start][i]) / DAYS_PER_UNIT[self.unit], name_key(end)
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
