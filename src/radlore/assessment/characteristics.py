"""The cohort table of a paper: who the patients were."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.core.cells import name_key
from radlore.core.cohort import Cohort
from radlore.core.columns import GAP, Column, names_in
from radlore.core.errors import DataError

# Only these are described unasked: any other column could hold something that identifies.
_USUAL = re.compile(
    r"(.+_)?(age|sex|gender|race|ethnicity|site|histology|grade|hpv|p16|smoking|ecog|kps|[a-z]{0,7}stage)(_.+)?"
)
_LONGEST_CODE = 4


def characteristics(
    cohort: Cohort,
    named: Sequence[str],
    positions: NDArray,
    patients: NDArray,
    cases: NDArray,
    measures: Sequence[Mapping[str, float]] = (),
) -> pd.DataFrame:
    """For the rows at `positions`: `characteristic`, `level`, and text for `all`, `cases` and `others`.

    What is constant within each patient is counted by patient, and a patient is a case if any lesion is.
    """
    names = names_in([*(str(name) for name in cohort.table if _USUAL.fullmatch(name)), *named])
    table = pd.DataFrame({"patient": patients, "case": cases})
    table["patient_is_case"] = table.groupby("patient")["case"].transform("max")
    described = {name_key(name): _values(Column(cohort, name), positions) for name in names}
    for name in described.keys() - set(map(name_key, named)):
        described[name] = _without_unique_text(described[name], patients)
    described |= dict(pd.DataFrame(list(measures)).items())
    rows = [("patients", "", *(str(len(part)) for part in _parts(table.drop_duplicates("patient"), "patient_is_case")))]
    if several := table["patient"].duplicated().any():
        rows.append(("lesions", "", *(str(len(part)) for part in _parts(table, "case"))))
    for name, values in described.items():
        if values is None:
            continue
        known = table.assign(value=values)
        by_lesion = several and known.drop_duplicates(["patient", "value"])["patient"].duplicated().any()
        parts = _parts(known, "case") if by_lesion else _parts(known.drop_duplicates("patient"), "patient_is_case")
        rows += [(name + ", by lesion" * bool(by_lesion), *row) for row in _summary([p["value"] for p in parts])]
    return pd.DataFrame(rows, columns=["characteristic", "level", "all", "cases", "others"])


def beside(table: pd.DataFrame, development: Sequence[tuple[str, str, str]]) -> pd.DataFrame:
    """With a column for the cohort that a model was developed on."""
    theirs = pd.DataFrame(list(development), columns=["characteristic", "level", "development"])
    both = pd.concat([table, theirs], ignore_index=True)
    joined = both.groupby(
        [both["characteristic"].to_numpy(), both["level"].str.casefold().to_numpy()], sort=False
    ).first()
    return (
        joined.iloc[pd.factorize(joined["characteristic"])[0].argsort(kind="stable")].fillna("").reset_index(drop=True)
    )


def _values(column: Column, positions: NDArray) -> pd.Series | None:
    """Numbers or categories; None for a column that cannot be shown."""
    try:
        column.require_no_identifiers()
        if column.holds_dates:
            return None
        if column.is_measurement:
            return pd.Series(column.numbers[positions])
        grouping = column.grouping()[positions]
        return pd.Series(pd.Categorical(grouping.labels, grouping.order))
    except DataError:
        return None


def _without_unique_text(values: pd.Series | None, patients: NDArray) -> pd.Series | None:
    """In a column that nobody asked for, what only one patient has may be a name or a note."""
    if values is None or not isinstance(values.dtype, pd.CategoricalDtype):
        return values
    counts = pd.Series(patients).groupby(values, observed=True).nunique()
    kept = [level for level, count in counts.items() if count > 1 or len(level) <= _LONGEST_CODE or level == GAP]
    if len(kept) == len(counts):
        return values
    return values.cat.set_categories(list(dict.fromkeys([*kept, "other"]))).fillna("other")


def _parts(table: pd.DataFrame, case: str) -> list[pd.DataFrame]:
    return [table, table[table[case]], table[~table[case]]]


def _summary(parts: list[pd.Series]) -> Iterator[tuple[str, ...]]:
    if isinstance(parts[0].dtype, pd.CategoricalDtype):
        for level in parts[0].cat.categories:
            yield level, *(_count(part == level) for part in parts)
        return
    yield "median (quartiles)", *(_quartiles(part.dropna()) for part in parts)
    if parts[0].isna().any():
        yield GAP, *(_count(part.isna()) for part in parts)


def _count(hits: pd.Series) -> str:
    return f"{hits.sum()} ({hits.mean():.0%})" if len(hits) else "0"


def _quartiles(values: pd.Series) -> str:
    if values.empty:
        return "none"
    low, middle, high = (f"{float(f'{value:.3g}'):g}" for value in np.percentile(values, [25, 50, 75]))
    return f"{middle} ({low} to {high})"
