"""Running work on every lesion of a cohort, so that one bad row costs only itself."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

import pandas as pd

from radlore.core.cohort import Lesion
from radlore.core.errors import DataError, DataWarning
from radlore.io.scans import Scans
from radlore.runtime.executor import run_each

Value = TypeVar("Value")


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """What came of one lesion: a value, or the error that explains its absence."""

    lesion: Lesion
    value: Value | None = None
    error: DataError | None = None
    warnings: tuple[str, ...] = ()

    @property
    def status(self) -> str:
        return "ok" if self.error is None else f"{self.lesion}: {self.error}"

    def warned(self, *messages: str) -> "Outcome[Value]":
        return replace(self, warnings=(*self.warnings, *messages))


def map_lesions(
    work: Callable[[Scans], Value],
    lesions: Sequence[Lesion],
    *,
    jobs: int | None,
    description: str,
    refused: dict[int, DataError] | None = None,
) -> list[Outcome[Value]]:
    """An outcome per lesion, in order. `refused` gives the positions already known to be unusable."""
    outcomes: dict[int, Outcome[Value]] = {
        i: Outcome(lesions[i], error=e) for i, e in ((refused or {}) | blocked(lesions)).items()
    }
    by_patient = defaultdict(list)
    for i, lesion in enumerate(lesions):
        if i not in outcomes:
            by_patient[lesion.patient].append(i)
    batches = [[lesions[i] for i in positions] for positions in by_patient.values()]
    finished = run_each(partial(_work_on_patient, work), batches, jobs=jobs, description=description)
    for positions, batch in zip(by_patient.values(), finished, strict=True):
        outcomes.update(zip(positions, batch, strict=True))
    return _with_repeats_noted([outcomes[i] for i in range(len(lesions))])


def blocked(lesions: Sequence[Lesion]) -> dict[int, DataError]:
    """By position, the rows that the table itself marks as not to be used."""
    return {i: DataError(e.blocked, "unresolved in the cohort table") for i, e in enumerate(lesions) if e.blocked}


def outcome_table(outcomes: Sequence[Outcome], values: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row per outcome, indexed like the cohort's table. `values` is indexed by position, and may skip rows."""
    table = pd.DataFrame(
        [(o.lesion.patient, o.lesion.name, o.status, " ".join(o.warnings)) for o in outcomes],
        columns=["patient", "lesion", "status", "warnings"],
    )
    return table.join(values if values is not None else []).set_axis([o.lesion.row - 1 for o in outcomes])


def _work_on_patient(work: Callable[[Scans], Value], lesions: list[Lesion]) -> list[Outcome[Value]]:
    shared: dict[object, Any] = {}
    outcomes = [attempt(work, Scans(lesion, shared)) for lesion in lesions]
    shared.clear()
    return outcomes


def attempt(work: Callable[[Scans], Value], scans: Scans) -> Outcome[Value]:
    value, error = None, None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        try:
            if not scans.lesion.patient:
                raise DataError("The patient cell is empty. Name the patient in every row.", "no patient given")
            value = work(scans)
        except DataError as refusal:
            # A new error, because the caught one's traceback keeps the patient's scans in memory.
            error = DataError(str(refusal), refusal.reason)
        except Exception as failure:
            error = DataError(f"Failed with {type(failure).__name__}: {failure}", "unexpected failure")
    notes = dict.fromkeys(str(item.message) for item in caught if item.category is DataWarning)
    return Outcome(scans.lesion, value, error, tuple(notes))


def _with_repeats_noted(outcomes: list[Outcome[Value]]) -> list[Outcome[Value]]:
    keys = [(e.patient, e.name, e.mask, e.roi, e.roi_number, e.component) for e in (o.lesion for o in outcomes)]
    counts = Counter(keys)
    return [
        outcome.warned(f"The table lists this lesion {counts[key]} times.") if counts[key] > 1 else outcome
        for outcome, key in zip(outcomes, keys, strict=True)
    ]
