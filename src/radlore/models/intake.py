"""Which rows a model may learn from, and the record of those that it may not."""

from collections import Counter
from collections.abc import Mapping, Sequence, Sized

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from radlore.core.cohort import Cohort, Lesion
from radlore.core.errors import DataError, listed
from radlore.core.splits import Split
from radlore.io.lesions import Outcome
from radlore.models.patching import Patch
from radlore.runtime.progress import log

MOST_FOLDS = 20


def check_run(folds: int, seed: int) -> None:
    if not 1 <= folds <= MOST_FOLDS:
        raise DataError(f"folds is {folds}. Give 1 to {MOST_FOLDS}.")
    if seed < 0:
        raise DataError(f"The seed is {seed}. Give 0 or more.")


def read_groups(cohort: Cohort, column: str | None) -> tuple[NDArray, dict[int, DataError]]:
    """Each row's centre or site, and the rows that have none. Without a column, all share the group ''."""
    if column is None:
        return np.full(len(cohort), "", dtype=object), {}
    values = cohort.categories(column)
    gap = DataError(f"Column {column!r} is empty. Fill it in.", f"no {column} given")
    return values, dict.fromkeys(np.flatnonzero(values == "").tolist(), gap)


def refuse_if_many_unusable(lesions: Sequence[Lesion], errors: Mapping[int, DataError], out_of: int) -> None:
    if len(errors) * 10 <= out_of:
        return
    reasons = listed(f"{reason} ({n})" for reason, n in Counter(e.reason for e in errors.values()).most_common())
    first_of_kind = sorted({error.reason: i for i, error in sorted(errors.items(), reverse=True)}.values())
    shown = dict.fromkeys([*first_of_kind, *sorted(errors)][: len(first_of_kind) + 8])
    raise DataError(
        f"{len(errors)} of {out_of} lesions are unusable, which is more than a tenth: {reasons}. A model of the "
        "rest could be biased. Fix them, or remove their rows on purpose.\n"
        + "\n".join(f"  {lesions[i]}: {errors[i]}" for i in sorted(shown))
    )


def require_cases(groups: NDArray, cases: NDArray, folds: int, what: str) -> None:
    """Every test fold needs two patients who are cases, and every inner hold-out one."""
    found, needed = len(set(groups[cases])), max(2 * folds, 8)
    if found < needed:
        fewer = f", or use at most {found // 2} folds" if found >= 8 else ""
        raise DataError(
            f"Too few {what}: {found} distinct patient(s), and {folds} fold(s) need {needed}. Add patients{fewer}."
        )


def arrange(patients: NDArray, patches: Mapping[int, Patch]) -> tuple[NDArray, NDArray]:
    """The positions of the usable rows, in an order that sorting the table does not change, and their groups."""
    positions = np.array(sorted(patches, key=lambda i: (patients[i], patches[i].fingerprints)), dtype=int)
    return positions, _independent_groups(patients[positions], [patches[i].fingerprints for i in positions])


def _independent_groups(patients: NDArray, fingerprints: Sequence[tuple[str, ...]]) -> NDArray:
    """A number per row that joins a patient's lesions, and patients whose scans or names say that they are one."""
    names, patient = np.unique(patients, return_inverse=True)
    marks = [(p, mark) for p, own in zip(patient, fingerprints, strict=True) for mark in (*own, names[p].casefold())]
    mark = np.unique([mark for _, mark in marks], return_inverse=True)[1] + len(names)
    size = len(names) + len(marks)
    links = coo_array((np.ones(len(marks)), ([p for p, _ in marks], mark)), shape=(size, size))
    group = connected_components(links, directed=False)[1][: len(names)]
    if len(shared := names[np.bincount(group)[group] > 1]):
        log.warning(
            "Patients %s share a scan, or a name but for its case, with another; each set stays in one fold.",
            listed(shared),
        )
    return group[patient]


def exclusions(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    rows = [
        (o.lesion.patient, o.lesion.name, o.status, " ".join(o.warnings), o.lesion.row, o.error.reason)
        for o in outcomes
        if o.error
    ]
    for row in rows:
        log.warning("Excluded. %s", row[2])
    return pd.DataFrame(rows, columns=["patient", "lesion", "status", "warnings", "row", "reason"])


def split_table(patients: NDArray, splits: Sequence[Split]) -> pd.DataFrame:
    """A patient with unlabelled lesions alone counts as trained on."""
    return pd.DataFrame(
        [
            (patient, fold, role)
            for fold, s in enumerate(splits, start=1)
            for role, rows in (("train", np.r_[s.train, s.unlabelled]), ("validation", s.validation), ("test", s.test))
            for patient in sorted(set(patients[rows]))
        ],
        columns=["patient", "fold", "role"],
    )


def mark_unscored(table: pd.DataFrame, result: str) -> pd.DataFrame:
    """With a single fold, most patients are never held out, and a score for them would flatter the model."""
    unscored = (table["status"] == "ok") & table[result].isna()
    return table.assign(
        status=table["status"].mask(unscored, "not scored: used for training, and held out in no fold"),
        fold=table["fold"].astype("Int64"),
    )


def require_cases_in_each(splits: Sequence[Split], groups: NDArray, cases: NDArray, what: str) -> None:
    """A split by a column or a date is not balanced, and can leave a fold little to learn from."""
    for number, split in enumerate(splits, start=1):
        if (found := len(set(groups[split.development][cases[split.development]]))) < 4:
            raise DataError(f"Fold {number} would learn from only {found} patient(s) with {what}. Split another way.")


def require_any(outcomes: Sequence[Outcome], usable: Sized) -> None:
    if not len(usable):
        causes = [outcome.status for outcome in outcomes if outcome.error][:5] or [
            "No row has an outcome. Fill them in."
        ]
        raise DataError("No lesion can be evaluated.\n  " + "\n  ".join(causes))


def noted(outcomes: Sequence[Outcome], notes: Mapping[int, Sequence[str]]) -> list[Outcome]:
    """With more warnings, by position."""
    return [outcome.warned(*notes.get(i, ())) for i, outcome in enumerate(outcomes)]
