"""Clinical columns: what kind each is, and how it may be shown on a page that is shared."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.core import dates
from radlore.core.cells import name_key
from radlore.core.cohort import MODALITIES, Cohort
from radlore.core.errors import DataError, listed

MOST_CATEGORIES = 20
GAP = "not recorded"

_MOST_CODES = 8  # more distinct numbers than this are a measurement
_PRIVATE = {"patient", "mask", "registration", *MODALITIES, *(f"{modality}_series" for modality in MODALITIES)}
_PRIVATE_NAME = re.compile(r"(patient_?)?(id|name|number)|mrn|accession(_number)?|.*uid")
_DATE_OR_PATH = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|[/\\].*[/\\].*\w\.\w")


def names_in(names: str | Sequence[str] | None) -> list[str]:
    """From "a,b", from ["a", "b"] or from a mix of the two."""
    parts = [part.strip() for item in ([names] if isinstance(names, str) else names or []) for part in item.split(",")]
    return list({name_key(part): part for part in parts if part}.values())


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's label, and the labels in the order in which they are shown."""

    labels: NDArray
    order: list[str]

    def __getitem__(self, rows: NDArray) -> Grouping:
        present = set(self.labels[rows])
        return Grouping(self.labels[rows], [label for label in self.order if label in present])

    def members(self) -> dict[str, NDArray]:
        return {label: np.flatnonzero(self.labels == label) for label in self.order}


@dataclass(frozen=True, eq=False)
class Column:
    cohort: Cohort
    name: str

    @cached_property
    def values(self) -> NDArray:
        return self.cohort.categories(self.name)

    @cached_property
    def levels(self) -> list[str]:
        """In natural order, so that 10 follows 9."""
        return sorted(set(self.values) - {""}, key=lambda text: re.sub(r"\d+", lambda n: n[0].zfill(20), text))

    @property
    def filled(self) -> int:
        return int(np.count_nonzero(self.values != ""))

    @property
    def _patients(self) -> int:
        """With a value."""
        return len(set(self.cohort.text("patient")[self.values != ""])) if self.cohort.has("patient") else self.filled

    @cached_property
    def numbers(self) -> NDArray:
        return self.cohort.numbers(self.name)

    @cached_property
    def holds_dates(self) -> bool:
        """A measurement can fall among Excel's serial numbers now and then, but not nearly always."""
        return sum(map(dates.could_be_date, self.levels)) > 0.8 * len(self.levels)

    @property
    def is_measurement(self) -> bool:
        """Mostly numbers, and too many different ones to be codes."""
        known = self.numbers[np.isfinite(self.numbers)]
        return len(set(known)) > _MOST_CODES and len(known) > self.filled / 2

    def require_no_identifiers(self) -> None:
        self.cohort.require(self.name)
        if name_key(self.name) in _PRIVATE or _PRIVATE_NAME.fullmatch(name_key(self.name)):
            raise DataError(
                f"Column {self.name!r} identifies patients or files, and models and reports are made to be shared. "
                "Leave it out, or rename it if it is clinical data.",
                "it identifies patients",
            )

    def require_categories(self) -> None:
        """Refuse values that cannot be shown by name, or that would split a category by a slip."""
        self.require_no_identifiers()
        if self.holds_dates or any(map(_DATE_OR_PATH.search, self.levels)):
            raise DataError(
                f"Column {self.name!r} holds dates or paths, which stay out of models and reports. "
                "Make a column of categories or of numbers from it.",
                "it holds dates or paths",
            )
        if len(self.levels) > min(MOST_CATEGORIES, max(self._patients // 2, 2)):
            raise DataError(
                f"Column {self.name!r} has {len(self.levels)} different values ({listed(self.levels, 4)}). The limit "
                f"is {MOST_CATEGORIES} categories, and one for every two patients. Merge them.",
                "it has too many different values",
            )
        spelt: dict[str, str] = {}
        for level in self.levels:
            if (other := spelt.setdefault(unicodedata.normalize("NFKC", level).rstrip(".,;"), level)) != level:
                raise DataError(
                    f"Column {self.name!r} has both {other!r} and {level!r}, which look like one category. Spell "
                    "them alike, or tell them apart.",
                    "it spells a category in two ways",
                )

    def grouping(self, date_order: str | None = None, *, as_categories: bool = False) -> Grouping:
        """By category, or in thirds for measurements and dates. No label holds a date."""
        self.require_no_identifiers()
        if self.holds_dates:
            days = dates.days(self.cohort.text(self.name).tolist(), self.name, date_order)
            return _cut(days, _thirds(days), ["earliest third", "middle third", "latest third"])
        if self.is_measurement and not as_categories:
            cuts = np.unique([float(f"{cut:.3g}") for cut in _thirds(self.numbers)])
            middle = [f"over {cuts[0]:g}, up to {cuts[-1]:g}"] * (len(cuts) - 1)
            return _cut(self.numbers, cuts, [f"up to {cuts[0]:g}", *middle, f"over {cuts[-1]:g}"])
        self.require_categories()
        shown = self._spellings() | {"": GAP, GAP: GAP}
        labels = np.array([shown[value] for value in self.values], dtype=object)
        return Grouping(labels, list(dict.fromkeys(shown[level] for level in [*self.levels, ""])))

    def _spellings(self) -> dict[str, str]:
        """The letter case in which each category is most often typed."""
        typed = Counter(sorted(" ".join(text.split()) for text in self.cohort.text(self.name)))
        commonest = {text.casefold(): text for text, _ in reversed(typed.most_common())}
        return {level: commonest.get(level, level) for level in self.levels}


def _thirds(values: NDArray) -> NDArray:
    return pd.Series(values).quantile([1 / 3, 2 / 3]).to_numpy()


def _cut(values: NDArray, cuts: NDArray, labels: list[str]) -> Grouping:
    named = np.array([*labels, GAP], dtype=object)
    return Grouping(named[np.where(np.isnan(values), -1, cuts.searchsorted(values))], named.tolist())
