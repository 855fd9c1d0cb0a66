"""The cohort table: one row per lesion."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.core import cells
from radlore.core.errors import DataError, listed

Modality: TypeAlias = Literal["ct", "pet", "image"]

# In the order of preference for the image that a mask is placed on.
MODALITIES: tuple[Modality, ...] = ("ct", "image", "pet")


@dataclass(frozen=True)
class Lesion:
    """Where one row's images and mask are. `row` counts the table's data rows from 1."""

    row: int
    patient: str
    name: str
    images: Mapping[Modality, Path]
    mask: Path | None
    roi: str | None = None
    component: str | None = None

    def __str__(self) -> str:
        if not self.patient:
            return f"Row {self.row}"
        return f"Patient {self.patient}" + (f", lesion {self.name}" if self.name else "")


@dataclass(frozen=True, eq=False)
class Cohort:
    """Lesions and their clinical data. `table` holds the cells as read, and paths are relative to `root`."""

    table: pd.DataFrame
    root: Path

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, root: str | Path = ".") -> Cohort:
        if frame.empty:
            raise DataError("The cohort table has no rows. Add one row per lesion under the header.")
        table = pd.DataFrame(
            [[cells.to_cell(value) for value in row] for row in frame.itertuples(index=False)],
            columns=[cells.name_key(name) for name in frame.columns],
            dtype=object,
        )
        cohort = cls(table, Path(root).absolute())
        cohort.require("patient", "mask")
        if not cohort.modalities:
            raise DataError(f"The cohort has no column 'ct', 'pet' or 'image', only {listed(table)}. Add one.")
        return cohort

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"Cohort({len(self)} lesions of {len(self.patients)} patients)"

    @property
    def patients(self) -> frozenset[str]:
        return frozenset(self.text("patient"))

    @property
    def modalities(self) -> tuple[Modality, ...]:
        return tuple(modality for modality in MODALITIES if self.has(modality))

    @property
    def lesions(self) -> list[Lesion]:
        names = ("patient", "lesion", "mask", "roi", "component", *self.modalities)
        text = {name: self.text(name).tolist() if self.has(name) else [""] * len(self) for name in names}
        return [
            Lesion(
                row=index + 1,
                patient=text["patient"][i],
                name=text["lesion"][i],
                images={m: path for m in self.modalities if (path := self._path(text[m][i]))},
                mask=self._path(text["mask"][i]),
                roi=text["roi"][i] or None,
                component=cells.category(text["component"][i]) or None,
            )
            for i, index in enumerate(self.table.index)
        ]

    def has(self, column: str) -> bool:
        return cells.name_key(column) in self.table.columns

    def require(self, *columns: str) -> None:
        for column in columns:
            count = list(self.table.columns).count(cells.name_key(column))
            if count == 0:
                raise DataError(
                    f"The cohort has no column {column!r}, only {listed(self.table, 40)}. "
                    "Correct the name, or add the column."
                )
            if count > 1:
                raise DataError(f"The cohort has {count} columns named {column!r}. Rename all but one.")

    def text(self, column: str) -> NDArray:
        return np.array([cells.to_text(cell) for cell in self._cells(column)], dtype=object)

    def categories(self, column: str) -> NDArray:
        """A column's values in lower case, with '' for a gap."""
        return np.array([cells.category(cell) for cell in self._cells(column)], dtype=object)

    def numbers(self, column: str) -> NDArray:
        """A column's numbers, with NaN where a cell holds none."""
        return cells.numbers(self._cells(column), column)

    def select(self, keep: NDArray) -> Cohort:
        """The rows where `keep` is true. They keep their row numbers."""
        return replace(self, table=self.table[np.asarray(keep, dtype=bool)])

    def with_values(self, values: Mapping[str, str]) -> Cohort:
        """The cohort with each value wherever its column is empty or absent."""
        table = self.table.copy()
        for column, value in values.items():
            known = self._cells(column) if self.has(column) else [""] * len(self)
            filled = [cell if cells.category(cell) else cells.to_cell(value) for cell in known]
            table[cells.name_key(column)] = np.array(filled, dtype=object)
        return replace(self, table=table)

    def split(self, test: float = 0.2, seed: int = 0) -> tuple[Cohort, Cohort]:
        """Training and test cohorts that share no patient; `test` is the share of patients in the second."""
        patients = np.random.default_rng(seed).permutation(sorted(self.patients))
        count = round(test * len(patients))
        if not 0 < count < len(patients):
            raise DataError(f"A test share of {test} of {len(patients)} patients leaves one side empty.")
        held_out = pd.Index(self.text("patient")).isin(patients[:count])
        return self.select(~held_out), self.select(held_out)

    def _cells(self, column: str) -> list[cells.Cell]:
        self.require(column)
        return self.table[cells.name_key(column)].tolist()

    def _path(self, text: str) -> Path | None:
        # A table made on Windows must also work elsewhere.
        return self.root / text.strip('"').replace("\\", "/") if cells.category(text) else None
