"""Joining a clinical sheet to a cohort, by patient or by patient and structure."""

import re
from collections import defaultdict
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import pandas as pd

from radlore.core.cells import name_key, to_text
from radlore.core.cohort import AMBIGUOUS, PATIENT_NAMES, UNUSABLE
from radlore.core.errors import DataError, listed
from radlore.io.tables import read_table

_STRUCTURE_NAMES = ("lesion", "roi", "structure", "node")

Key = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Sheet:
    """`keys` has each row's patient and structure; the structure is '' in a sheet of patients."""

    keys: list[Key]
    data: pd.DataFrame
    by_structure: bool


def read_sheet(path: Path, patient_column: str | None = None, structure_column: str | None = None) -> Sheet:
    wanted = [patient_column] if patient_column else PATIENT_NAMES
    table = read_table(path, wanted, hint="Add that column, or name yours with --patient-column.")
    names = [name_key(name) for name in table.columns]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise DataError(f"{path} has several columns named {listed(repeated)}. Rename all but one.")
    if structure_column and name_key(structure_column) not in names:
        raise DataError(f"{path} has no column {structure_column!r}, only {listed(table, 40)}. Correct the name.")
    patient, structure = (
        next((table.columns[names.index(name_key(name))] for name in choices if name_key(name) in names), None)
        for choices in (wanted, [structure_column] if structure_column else _STRUCTURE_NAMES)
    )
    structures = [structure_key(to_text(cell)) for cell in table[structure]] if structure else [""] * len(table)
    keys = list(zip((_identifier(to_text(cell)) for cell in table[patient]), structures, strict=True))
    return Sheet(keys, table.drop(columns=[name for name in (patient, structure) if name]), any(structures))


def join(cohort: pd.DataFrame, sheet: Sheet, reserved: set[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cohort with the sheet's columns, and what is unmatched on either side. Near matches are only suggested.

    A sheet's column that has one of the `reserved` names gets the prefix clinical_.
    """
    rows_of = defaultdict(list)
    for position, key in enumerate(sheet.keys):
        rows_of[key].append(position)
    cohort, source, alone = cohort.copy(), {}, []
    keys = [
        (_identifier(patient), structure_key(lesion) if sheet.by_structure else "")
        for patient, lesion in zip(cohort["patient"], cohort["lesion"], strict=True)
    ]
    for i, key in zip(cohort.index, keys, strict=True):
        found = rows_of.get(key, []) if key[0] else []
        if len({tuple(map(to_text, sheet.data.iloc[position])) for position in found}) > 1:
            if not cohort.loc[i, "status"].startswith((AMBIGUOUS, UNUSABLE)):
                rows = listed(position + 1 for position in found)
                cohort.loc[i, "status"] = (
                    f"{AMBIGUOUS}rows {rows} of the clinical sheet disagree. Keep one, and index again."
                )
        elif found:
            source[i] = found[0]
        else:
            cohort.loc[i, "warnings"] = f"{cohort.loc[i, 'warnings']} No row of the clinical sheet matches.".strip()
            alone.append(key)
    data = sheet.data.rename(columns=lambda name: f"clinical_{name}" if name_key(name) in reserved else name)
    joined = cohort.join(data.iloc[list(source.values())].set_axis(list(source)))
    known = set(keys)
    return joined, _unmatched(list(dict.fromkeys(alone)), [key for key in rows_of if key not in known])


def _identifier(text: str) -> str:
    """Text joins exactly. Only the .0 that a number picks up on its way through a program is dropped."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", text.strip())


def structure_key(name: str) -> str:
    return " ".join(_identifier(name).casefold().split())


def _unmatched(in_export: list[Key], in_sheet: list[Key]) -> pd.DataFrame:
    def loose(key: Key) -> str:
        return "|".join(re.sub(r"[\W_]+|(?<!\d)0+(?=\d)", "", part.casefold()) for part in key)

    rows = []
    for side, mine, others in (("export", in_export, in_sheet), ("sheet", in_sheet, in_export)):
        candidates = {loose(key): " ".join(filter(None, key)) for key in others}
        for key in mine:
            # Comparing every pair is for the few that a slip leaves over.
            near = get_close_matches(loose(key), candidates, 1, 0.8) if len(mine) * len(others) < 50_000 else []
            rows.append((side, *key, candidates.get(loose(key)) or (candidates[near[0]] if near else "")))
    return pd.DataFrame(rows, columns=["only_in", "patient", "lesion", "near_match"])
