"""Follow-up as hospitals record it: a duration, or dates."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from radlore.core.cells import name_key
from radlore.core.coding import Coding, column_and_value
from radlore.core.cohort import Cohort
from radlore.core.errors import DataError, listed
from radlore.core.survival import Survival
from radlore.core.times import between_dates, durations, happened

DAYS_PER_UNIT = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Every row's outcome, by position the rows where it cannot be read, and lines on what the codes meant.

    `late` marks the competing events that came after follow-up for the event had ended. `blank` marks the refused rows
    in which every cell about the outcome is empty.
    """

    survival: Survival
    refused: dict[int, DataError]
    summary: str
    late: NDArray
    blank: NDArray


@dataclass(frozen=True)
class FollowUpColumns:
    """With `start`, `time` lists date columns, and follow-up ends at the first of them that is filled.

    `event` and `competing` may then be among those columns: they count first, and happened where they are filled.
    A competing event is timed by `competing_time`, or else by `time`. The first counts, and a tie goes to `event`.
    """

    time: str
    event: str
    censored: str | None = None
    start: str | None = None
    date_order: str | None = None
    unit: str = "days"
    competing: str | None = None
    competing_time: str | None = None

    def names(self, cohort: Cohort) -> list[str]:
        """The columns that give the outcome away."""
        specs = [self.event, self.competing, self.competing_time]
        names = [*self._ends(cohort), *(column_and_value(cohort, spec)[0] for spec in specs if spec)]
        return [part.strip() for name in names for part in ([name] if cohort.has(name) else name.split(","))]

    def read(self, cohort: Cohort) -> FollowUp:
        if self.unit not in DAYS_PER_UNIT:
            raise DataError(f"The time unit {self.unit!r} is none of {listed(DAYS_PER_UNIT)}. Choose one.")
        if self.competing_time and not self.competing:
            raise DataError("--competing-time needs --competing, to say who had that event. Give both.")
        times, refused, ended_by = self._times(cohort)
        rival = self._rival(cohort)
        if self._is_an_end(cohort, self.event):
            event = ended_by == name_key(self.event)
            summary = f"Column {self.event!r}: {event.sum()} with a date (event), {(~event).sum()} without"
        else:
            shared = rival and name_key(rival.column) == name_key(column_and_value(cohort, self.event)[0])
            apart = rival.yes if rival and shared else frozenset()
            coding = Coding.read(cohort, self.event, self.censored, apart)
            event, summary = coding.flags == 1, coding.summary("event", "censored", apart)
            refused = _silent(coding, coding.values == "") | refused | coding.unknown_codes("--censored")
            rival = replace(rival, no=(coding.yes | coding.no) - apart) if rival and shared else rival
        blank = np.all([cohort.categories(name) == "" for name in self.names(cohort)], axis=0)
        found = FollowUp(Survival(times, event), refused, summary, np.zeros(len(times), bool), blank)
        return self._with_competing(cohort, found, rival) if self.competing else found

    def _rival(self, cohort: Cohort) -> Coding | None:
        """The coding of the competing event, unless a date alone says that it happened."""
        if self.competing is None or self._is_an_end(cohort, self.competing):
            return None
        if self.start and name_key(self.competing) == name_key(self.competing_time):
            return None
        return Coding.read(cohort, self.competing)

    def _with_competing(self, cohort: Cohort, found: FollowUp, rival: Coding | None) -> FollowUp:
        assert self.competing is not None
        times, event = found.survival.time, found.survival.event
        if name_key(self.competing) == name_key(self.event):
            raise DataError(f"{self.event!r} cannot be both the event and the competing one. Name another.")
        if rival is None:
            had, unclear = np.array([happened(cell) for cell in cohort.text(self.competing)]), {}
        else:
            had = rival.flags == 1
            unclear = _silent(rival, rival.values == "") | rival.unknown_codes("--competing")
        when = times
        if self.competing_time:
            own = FollowUpColumns(self.competing_time, "", start=self.start, date_order=self.date_order, unit=self.unit)
            when, untimed, _ = own._times(cohort)
            unclear |= {i: error for i, error in untimed.items() if had[i]}
        first = had & (~event | (when < times))
        late = first & (when > times)
        summary = f"{found.summary}\n{first.sum()} had the competing event {self.competing!r} first"
        if late.any():
            summary += f", {late.sum()} of them after follow-up for the event had ended"
        refused = {i: error for i, error in unclear.items() if not event[i]} | found.refused
        return FollowUp(
            Survival(np.where(first, when, times), event & ~first, first), refused, summary, late, found.blank
        )

    def _times(self, cohort: Cohort) -> tuple[NDArray, dict[int, DataError], NDArray]:
        """With the column that ended each row's follow-up."""
        if self.start is None:
            return *durations(cohort, self.time), np.full(len(cohort), name_key(self.time))
        days, refused, ended_by = between_dates(cohort, self.start, self._ends(cohort), self.date_order)
        return days / DAYS_PER_UNIT[self.unit], refused, ended_by

    def _is_an_end(self, cohort: Cohort, column: str) -> bool:
        return self.start is not None and name_key(column) in map(name_key, self._ends(cohort))

    def _ends(self, cohort: Cohort) -> list[str]:
        ends = [self.time] if cohort.has(self.time) else [name.strip() for name in self.time.split(",")]
        return sorted(
            ends, key=lambda name: [name_key(name) != name_key(first) for first in (self.event, self.competing)]
        )


def _silent(coding: Coding, rows: NDArray) -> dict[int, DataError]:
    error = DataError(f"Column {coding.column!r} does not say how follow-up ended. Fill it in.", "no event code")
    return dict.fromkeys(np.flatnonzero(rows).tolist(), error)
