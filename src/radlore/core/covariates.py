"""Clinical columns as numbers for a regression."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radlore.core.cells import name_key
from radlore.core.cohort import Cohort
from radlore.core.columns import Column, names_in
from radlore.core.errors import DataError, listed
from radlore.core.settings import Settings

MOST_COVARIATES = 30
_AS_CATEGORY = ":category"


class Covariate(Settings):
    """A number, or a category with its `levels`, commonest first. A model never learned from the `unseen` ones."""

    name: str
    levels: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()

    @classmethod
    def define(cls, cohort: Cohort, spec: str) -> Covariate:
        """`spec` is `COLUMN`, or `COLUMN:category` for codes that look like numbers."""
        name = spec if cohort.has(spec) else spec.removesuffix(_AS_CATEGORY)
        column = Column(cohort, name)
        column.require_no_identifiers()
        if len(column.levels) < 2:
            raise DataError(f"Column {name!r} is empty or the same for everyone, so it cannot be a covariate. Drop it.")
        numeric = column.is_measurement or np.isfinite(column.numbers).sum() == column.filled
        if numeric and name == spec and not column.holds_dates:
            return cls(name=name)
        column.require_categories()
        counts = Counter(column.values)
        return cls(name=name, levels=tuple(sorted(column.levels, key=lambda level: -counts[level])))

    def encode(self, cohort: Cohort) -> tuple[NDArray, dict[int, DataError]]:
        """A column of numbers, or of 0 and 1 per level, with NaN for a gap; and the rows that are neither."""
        values = cohort.categories(self.name)
        if self.levels:
            known = [level for level in self.levels if level not in self.unseen]
            valid = np.isin(values, known)
            matrix = np.where(valid[:, None], values[:, None] == np.array(self.levels, dtype=object), np.nan)
            fact, reason = f"is none of the model's categories: {listed(sorted(known), 20)}", "unknown category"
        else:
            matrix = cohort.numbers(self.name)[:, None]
            valid, fact, reason = np.isfinite(matrix[:, 0]), "is not a number", "covariate is not a number"
        return matrix, {
            i: DataError(f"{values[i]!r} in column {self.name!r} {fact}. Correct it, or empty the cell.", reason)
            for i in np.flatnonzero(~valid & (values != "")).tolist()
        }


@dataclass(frozen=True, eq=False)
class Clinical:
    """The covariates of some rows, as a block of columns each."""

    covariates: tuple[Covariate, ...]
    blocks: list[NDArray]
    rows: int

    @classmethod
    def read(cls, cohort: Cohort, covariates: Sequence[Covariate]) -> tuple[Clinical, dict[int, DataError]]:
        """With the rows, by position, whose values the covariates cannot take."""
        if absent := [covariate.name for covariate in covariates if not cohort.has(covariate.name)]:
            raise DataError(
                f"The model needs the column(s) {listed(absent, MOST_COVARIATES)}, which the cohort lacks. Add them "
                f"to the table or to --clinical, or give one value for all with --value {absent[0]}=VALUE.",
                "the cohort lacks the covariates",
            )
        encoded = [covariate.encode(cohort) for covariate in covariates]
        refused = {i: error for _, errors in reversed(encoded) for i, error in errors.items()}
        return cls(tuple(covariates), [block for block, _ in encoded], len(cohort)), refused

    def __getitem__(self, rows: NDArray) -> Clinical:
        return Clinical(self.covariates, [block[rows] for block in self.blocks], len(rows))

    def items(self) -> list[tuple[Covariate, NDArray]]:
        return list(zip(self.covariates, self.blocks, strict=True))

    @property
    def matrix(self) -> NDArray:
        return np.hstack([np.empty((self.rows, 0)), *self.blocks])

    def numbers(self, row: int) -> dict[str, float]:
        return {covariate.name: float(block[row, 0]) for covariate, block in self.items() if not covariate.levels}

    def gaps(self, row: int) -> list[str]:
        return [covariate.name for covariate, block in self.items() if np.isnan(block[row, 0])]

    def as_seen(self) -> tuple[Covariate, ...]:
        """The covariates of a model that learned from these rows alone."""
        return tuple(
            c.changed(unseen=[level for i, level in enumerate(c.levels) if not (block[:, i] == 1).any()])
            for c, block in self.items()
        )


def define_covariates(cohort: Cohort, specs: str | Sequence[str] | None, outcome: Sequence[str]) -> list[Covariate]:
    """`outcome` names the columns that hold what is to be predicted."""
    if len(names := names_in(specs)) > MOST_COVARIATES:
        raise DataError(f"There are {len(names)} covariates, over the limit of {MOST_COVARIATES}. Choose fewer.")
    for name in names:
        if name_key(name.removesuffix(_AS_CATEGORY)) in map(name_key, outcome):
            raise DataError(f"Column {name!r} is part of the outcome, so it cannot be a covariate. Drop it.")
    return [Covariate.define(cohort, name) for name in names]
