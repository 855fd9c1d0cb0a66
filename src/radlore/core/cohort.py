"""The cohort table: one row per lesion."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.core import cells
from radlore.core.errors import DataError, listed
from radlore.core.nudges import NUDGES, Nudge

Modality: TypeAlias = Literal["ct", "pet", "image"]

# In the order of preference for the image that a mask is placed on.
MODALITIES: tuple[Modality, ...] = ("ct", "image", "pet")


# In the registration column, in place of a file: estimate one; none is needed; the user has yet to choose.
RIGID, ALIGNED, UNDECIDED = "rigid", "aligned", "undecided"
PROTOCOL_COLUMNS = ("ct_contrast", "ct_kernel", "ct_phase")
PATIENT_NAMES = ("patient", "patient_id", "patientid", "mrn", "id")
_SUV_COLUMNS = ("pet_weight_kg", "pet_dose_mbq", "pet_height_cm")

# A status that starts like this was left by `index` or `convert`, and keeps its row from being used.
AMBIGUOUS, UNUSABLE = "ambiguous: ", "unusable: "


@dataclass(frozen=True)
class ImageSource:
    """A file or folder, and for DICOM which series in it."""

    path: Path
    series: str | None = None


@dataclass(frozen=True)
class SuvInputs:
    """Values that replace those in a PET's header."""

    weight_kg: float | None = None
    dose_mbq: float | None = None
    height_cm: float | None = None


@dataclass(frozen=True)
class Lesion:
    """Where one row's images and mask are. `row` counts the table's data rows from 1.

    `blocked` says why the row must not be used, if it must not. `nudge` is a change to make to its contour.
    `reading` is a number shared by the lesions that were taken from a cohort together.
    """

    row: int
    patient: str
    name: str
    images: Mapping[Modality, ImageSource]
    mask: Path | None
    roi: str | None
    roi_number: str | None
    component: str | None
    registration: Path | str | None
    suv: SuvInputs
    protocol: Mapping[str, str]
    blocked: str | None
    nudge: Nudge | None
    reading: int = field(compare=False)

    def __str__(self) -> str:
        if not self.patient:
            return f"Row {self.row}"
        return f"Patient {self.patient}" + (f", lesion {self.name}" if self.name else "")


@dataclass(frozen=True, eq=False)
class Cohort:
    """Lesions and their clinical data. `table` holds the cells as read, and paths are relative to `root`."""

    table: pd.DataFrame
    root: Path
    nudges: tuple[Nudge, ...] = ()

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, root: str | Path = ".") -> Cohort:
        if frame.empty:
            raise DataError("The cohort table has no rows. Add one row per lesion under the header.")
        table = pd.DataFrame(
            [[cells.to_cell(value) for value in row] for row in frame.itertuples(index=False)],
            columns=[cells.name_key(name) for name in frame.columns],
            dtype=object,
        )
        cohort = cls(table, Path(root).absolute())._as_batch_table()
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
        names = ["patient", "lesion", "mask", "roi", "roi_number", "component", "registration", "status"]
        names += [*PROTOCOL_COLUMNS, *MODALITIES, *(f"{modality}_series" for modality in MODALITIES), *_SUV_COLUMNS]
        text = {name: self.text(name) if self.has(name) else [""] * len(self) for name in names}
        suv = [self.numbers(name) if self.has(name) else np.full(len(self), np.nan) for name in _SUV_COLUMNS]
        rows = (dict(zip(text, row, strict=True)) for row in zip(*text.values(), strict=True))
        nudges, reading = self.nudges or [None] * len(self), uuid.uuid4().int
        return [
            self._lesion(reading, *parts)
            for parts in zip(self.table.index, rows, np.transpose(suv), nudges, strict=True)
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

    def nudged(self) -> Cohort:
        """Each row once for every one of `NUDGES`, in turn."""
        return replace(self, table=self.table.loc[self.table.index.repeat(len(NUDGES))], nudges=NUDGES * len(self))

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

    def _as_batch_table(self) -> Cohort:
        """PyRadiomics' batch table has Image, Mask and perhaps Label, and need not name its patients."""
        if self.modalities != ("image",):
            return self
        added = {}
        if not self.has("patient"):
            added["patient"] = self.text(next(filter(self.has, (*PATIENT_NAMES, "image"))))
            if self.has("label") and not self.has("roi"):
                added["roi"] = self.categories("label")
        if self.has("label_channel") and set(self.categories("label_channel")) - {"", "0"}:
            raise DataError("Label_channel is not offered. Name each segment in a column 'roi' instead.")
        return replace(self, table=self.table.assign(**{name: pd.Series(c, dtype=object) for name, c in added.items()}))

    def _lesion(self, reading: int, index: int, row: dict[str, str], suv: NDArray, nudge: Nudge | None) -> Lesion:
        blocked = row["status"] if row["status"].startswith((AMBIGUOUS, UNUSABLE)) else None
        for column, value in zip(_SUV_COLUMNS, suv, strict=True):
            if cells.category(row[column]) and not value > 0:
                blocked = f"Column {column!r} holds {row[column]!r}. Give a positive number, or nothing."
        word = row["registration"].casefold()
        return Lesion(
            row=index + 1,
            patient=row["patient"],
            name=row["lesion"],
            images={m: ImageSource(p, row[f"{m}_series"] or None) for m in MODALITIES if (p := self._path(row[m]))},
            mask=self._path(row["mask"]),
            roi=row["roi"] or None,
            roi_number=cells.category(row["roi_number"]) or None,
            component=cells.category(row["component"]) or None,
            registration=word if word in (RIGID, ALIGNED, UNDECIDED) else self._path(row["registration"]),
            suv=SuvInputs(*(float(value) if value > 0 else None for value in suv)),
            protocol={name: value for name in PROTOCOL_COLUMNS if (value := cells.category(row[name]))},
            blocked=blocked,
            nudge=nudge,
            reading=reading,
        )

    def _cells(self, column: str) -> list[cells.Cell]:
        self.require(column)
        return self.table[cells.name_key(column)].tolist()

    def _path(self, text: str) -> Path | None:
        # A table made on Windows must also work elsewhere.
        return self.root / text.strip('"').replace("\\", "/") if text == "." or cells.category(text) else None
