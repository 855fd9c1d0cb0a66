"""Running work on every lesion of a cohort, so that one bad row costs only itself."""

import errno
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Literal, TypeVar

import pandas as pd

from radlore.core.cohort import Lesion
from radlore.core.errors import DataError, collected_warnings
from radlore.io.scans import Scans
from radlore.runtime.executor import in_turn, in_workers, stream

Value = TypeVar("Value")

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DIED = DataError(
    "The process that worked on it died, twice. A file may be damaged, or too large for the memory that is free.",
    "its worker died",
)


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
    jobs: int | Literal["here"] | None,
    description: str,
    refused: dict[int, DataError] | None = None,
) -> list[Outcome[Value]]:
    """An outcome per lesion, in order. `refused` gives the positions already known to be unusable.

    With `jobs="here"` the work stays in this process, even beside a cluster.
    """
    outcomes: dict[int, Outcome[Value]] = {
        i: Outcome(lesions[i], error=e) for i, e in ((refused or {}) | blocked(lesions)).items()
    }
    by_patient = defaultdict(list)
    for i, lesion in enumerate(lesions):
        if i not in outcomes:
            by_patient[lesion.patient].append(i)
    batches = [[lesions[i] for i in positions] for positions in by_patient.values()]
    on_patient = partial(_work_on_patient, work)
    if jobs == "here":
        finished = in_turn(on_patient, batches, description)
    else:
        finished = list(stream(on_patient, batches, len(batches), jobs=jobs, description=description, lost=_lost))
        for i, batch in enumerate(batches):
            if len(batch) > 1 and finished[i][0].error is _DIED:
                alone = in_workers(on_patient, [[lesion] for lesion in batch], jobs=1, lost=_lost)
                finished[i] = [outcome for (outcome,) in alone]
    for positions, found in zip(by_patient.values(), finished, strict=True):
        outcomes.update(zip(positions, found, strict=True))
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


def _lost(lesions: list[Lesion]) -> list[Outcome]:
    return [Outcome(lesion, error=_DIED) for lesion in lesions]


def attempt(work: Callable[[Scans], Value], scans: Scans) -> Outcome[Value]:
    value, error = None, None
    # Python's own warnings are the libraries', about values that break a standard harmlessly.
    with collected_warnings() as caveats, warnings.catch_warnings(action="ignore"):
        try:
            if not scans.lesion.patient:
                raise DataError("The patient cell is empty. Name the patient in every row.", "no patient given")
            value = work(scans)
        except DataError as refusal:
            # A new error, because the caught one's traceback keeps the patient's scans in memory.
            error = DataError(str(refusal), refusal.reason)
        except MemoryError:
            error = DataError("There is too little memory for it. Free some, or lower --jobs.", "out of memory")
        except Exception as failure:
            if isinstance(failure, OSError) and failure.errno in _NO_ROOM:
                raise  # no lesion's fault, and every later one would fail too
            error = DataError(f"Failed with {type(failure).__name__}: {failure}", "unexpected failure")
    return Outcome(scans.lesion, value, error, tuple(caveats))


def _with_repeats_noted(outcomes: list[Outcome[Value]]) -> list[Outcome[Value]]:
    keys = [
        (e.patient, e.name, e.mask, e.roi, e.roi_number, e.component, e.nudge) for e in (o.lesion for o in outcomes)
    ]
    counts = Counter(keys)
    return [
        outcome.warned(f"The table lists this lesion {counts[key]} times.") if counts[key] > 1 else outcome
        for outcome, key in zip(outcomes, keys, strict=True)
    ]
