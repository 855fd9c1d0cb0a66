"""The lesions that figures are computed on, and results within groups of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from radlore.core.columns import Grouping


@dataclass(frozen=True, eq=False)
class Subjects:
    """`rows` number the cohort's table from 1. `patients` are the units that are resampled."""

    rows: NDArray
    patients: NDArray
    volume_mm3: NDArray
    centres: NDArray
    groupings: dict[str, Grouping]

    def __getitem__(self, rows: NDArray) -> Subjects:
        groupings = {name: grouping[rows] for name, grouping in self.groupings.items()}
        return Subjects(self.rows[rows], self.patients[rows], self.volume_mm3[rows], self.centres[rows], groupings)

    @property
    def has_centres(self) -> bool:
        return len(set(self.centres)) > 1

    def by_group(self, cases: NDArray, measure: Callable[[NDArray], dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """For each column and each of its values: the counts, and what `measure` finds on those rows."""
        return {
            column: {
                label: {"lesions": len(rows), "cases": int(cases[rows].sum()), **measure(rows)}
                for label, rows in grouping.members().items()
            }
            for column, grouping in self.groupings.items()
        }
