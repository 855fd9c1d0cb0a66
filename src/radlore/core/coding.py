"""Reading a yes-or-no column without guessing."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radlore.core.cells import category
from radlore.core.cohort import Cohort
from radlore.core.errors import DataError, listed

_SMALL_CODES = {"0", "1", "2"}


@dataclass(frozen=True, eq=False)
class Coding:
    """Each row's value in a column, and which values mean yes and no. Any other value means neither."""

    column: str
    values: NDArray
    yes: frozenset[str]
    no: frozenset[str]

    @classmethod
    def read(cls, cohort: Cohort, spec: str, no: str | None = None, apart: frozenset[str] = frozenset()) -> Coding:
        """`spec` is `COLUMN` for 0 and 1, or `COLUMN=VALUE`. VALUE and `no` may list several, by commas.

        Unless `no` is given, it is the commonest other value and the codes 0, 1 and 2. A rarer word or a
        99 may be a slip or stand for "not known", so it is never taken for a no. Values `apart` have a
        meaning of their own, and so are a no besides those.
        """
        column, named = column_and_value(cohort, spec)
        values = cohort.categories(column)
        counts = Counter(sorted(value for value in values if value))
        found = listed(f"{value!r} ({count})" for value, count in counts.most_common()) or "nothing"
        if not named and counts and "0" not in counts and set(counts) != {"1"}:
            raise DataError(
                f"Column {column!r} is not coded 0 and 1: it holds {found}. "
                f"Name the value that means yes, as in {column}={max(counts)}."
            )
        yes = _values(named, counts) if named else frozenset("1")
        if named and not yes <= set(counts):
            raise DataError(f"Column {column!r} never holds {min(yes - set(counts))!r}, only {found}. Check it.")
        others = [value for value, _ in counts.most_common() if value not in yes | apart]
        if no is not None:
            negative = _values(no, counts)
        elif named:
            negative = frozenset(others[:1]) | (_SMALL_CODES & set(others))
        else:
            negative = frozenset("0")
        negative |= apart
        if yes & negative:
            raise DataError(f"{min(yes & negative)!r} in column {column!r} cannot mean both yes and no.")
        return cls(column, values, yes, negative)

    @property
    def flags(self) -> NDArray:
        """1 for yes, 0 for no, NaN for neither."""
        return np.array([1.0 if v in self.yes else 0.0 if v in self.no else np.nan for v in self.values])

    def summary(self, yes: str, no: str, competing: frozenset[str] = frozenset()) -> str:
        """The counts, with what each value was taken to mean."""
        meaning = dict.fromkeys(self.yes, yes) | dict.fromkeys(self.no, no) | dict.fromkeys(competing, "competing")
        return f"Column {self.column!r}: " + listed(
            f"{count} x {repr(value) if value else 'empty'} ({meaning.get(value, 'not used')})"
            for value, count in Counter(self.values).most_common()
        )

    def unknown_codes(self, option: str) -> dict[int, DataError]:
        """The rows, by position, that hold a value with no meaning. `option` lists the values for no."""
        return {
            i: DataError(
                f"Column {self.column!r} holds the unknown code {value!r}; yes is {listed(sorted(self.yes))} "
                f"and no is {listed(sorted(self.no))}. Correct the cell, or list it in {option}.",
                "unknown code",
            )
            for i, value in enumerate(self.values)
            if value and value not in self.yes | self.no
        }


def column_and_value(cohort: Cohort, spec: str) -> tuple[str, str]:
    """The parts of `COLUMN[=VALUE]`."""
    return (spec, "") if cohort.has(spec) else spec.partition("=")[::2]


def _values(text: str, present: Counter[str]) -> frozenset[str]:
    if category(text) in present:
        return frozenset([category(text)])
    return frozenset(category(part) for part in text.split(","))
