"""Which patients each fold is tested on: at random, by a column such as the centre, or the latest by date."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.core import dates
from radlore.core.coding import Coding, column_and_value
from radlore.core.cohort import Cohort
from radlore.core.columns import Column
from radlore.core.errors import DataError
from radlore.core.splits import Split, nested_splits, outer_parts, with_hold_outs

SplitKind: TypeAlias = Literal["random", "groups", "named", "date"]

_LATEST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Partition:
    """`keys` has a number for each row: its group, its day, or 0 if it is named for testing. NaN is a gap."""

    kind: SplitKind
    column: str | None
    keys: NDArray

    @classmethod
    def read(cls, cohort: Cohort, spec: str | None, date_order: str | None) -> Partition:
        """`spec` is `COLUMN`, or `COLUMN=VALUE` to hold out those values alone."""
        if spec is None:
            return cls("random", None, np.zeros(len(cohort)))
        name, value = column_and_value(cohort, spec)
        column = Column(cohort, name)
        gap = np.where(column.values == "", np.nan, 0)
        if value:
            return cls("named", name, (Coding.read(cohort, spec).flags != 1) + gap)
        if column.holds_dates:
            return cls("date", name, dates.days(cohort.text(name).tolist(), name, date_order))
        if column.levels and all(level.isdecimal() and 1950 <= int(level) <= 2100 for level in column.levels):
            return cls("date", name, column.numbers)
        return cls("groups", name, np.unique(column.values, return_inverse=True)[1] + gap)

    @property
    def refused(self) -> dict[int, DataError]:
        fact = "holds no date" if self.kind == "date" else "is empty"
        error = DataError(f"Column {self.column!r} {fact}. Fill it in.", f"no {self.column} given")
        return dict.fromkeys(np.flatnonzero(np.isnan(self.keys)).tolist(), error)

    def apart_from(self, tested: NDArray) -> NDArray:
        """Which rows are known not to be of these rows' centres, or of their period."""
        if self.kind == "random":
            return np.ones(len(self.keys), bool)
        if self.kind == "date":
            return self.keys < self.keys[tested].min()
        return ~np.isin(self.keys, self.keys[tested]) & ~np.isnan(self.keys)

    def splits(
        self, positions: NDArray, groups: NDArray, strata: list[NDArray], folds: int, rng: np.random.Generator
    ) -> list[Split]:
        """Of the rows at `positions`. A patient whose rows differ goes, whole, with the first key."""
        if self.kind == "random":
            return nested_splits(groups, strata, folds, rng)
        keys = pd.Series(self.keys[positions]).groupby(groups).transform("min").to_numpy()
        if len(set(keys)) < 2:
            raise DataError(f"Column {self.column!r} does not divide the usable patients. Split by another column.")
        if self.kind == "groups":
            outer = _packed(keys, outer_parts(folds))
            return with_hold_outs(outer, min(folds, outer.max() + 1), groups, strata, rng)
        tested = keys == 0 if self.kind == "named" else keys >= _first_of_the_latest(keys, groups)
        return with_hold_outs(np.where(tested, 0, 1), 1, groups, strata, rng)


def _packed(keys: NDArray, parts: int) -> NDArray:
    """Each row's part, smallest first. The largest group goes to the emptiest part, and so on."""
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    filled, part = np.zeros(min(parts, len(sizes)), int), np.empty(len(sizes), int)
    for i in np.argsort(-sizes, kind="stable"):
        part[i] = filled.argmin()
        filled[part[i]] += sizes[i]
    return filled.argsort(kind="stable").argsort()[part][group]


def _first_of_the_latest(days: NDArray, groups: NDArray) -> float:
    """The day that leaves nearest a fifth of the patients on or after it."""
    each = np.sort(days[np.unique(groups, return_index=True)[1]])
    cuts = np.unique(each)[1:]
    return float(cuts[np.abs(1 - each.searchsorted(cuts) / len(each) - _LATEST_SHARE).argmin()])
