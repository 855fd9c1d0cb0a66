"""From one patient's files to cohort rows."""

from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import Any

from radlore.core.cohort import AMBIGUOUS, UNUSABLE
from radlore.core.errors import listed
from radlore.io.clinical import structure_key
from radlore.io.dicom.headers import Header, Skipped
from radlore.io.dicom.patient_files import COLUMN, PatientFiles


@dataclass
class Linked:
    """`structures` has each structure's name and whether it matched, and was empty if it did."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    structures: list[tuple[str, bool, bool]] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def matches(name: str, pattern: str | None) -> bool:
    """Blind to case. `*` and `?` are wildcards, and commas separate alternatives."""
    if pattern is None:
        return True
    name, pattern = name.casefold(), pattern.casefold()
    return name == pattern or any(fnmatchcase(name, part.strip()) for part in pattern.split(","))


def link_patient(headers: list[Header], pattern: str | None, register: bool) -> Linked:
    """At least one row, so that no patient vanishes."""
    files, linked = PatientFiles(headers, register), Linked()
    chosen = []
    for header, masks in files.masks():
        numbers = [number for number, name in masks.names.items() if matches(name, pattern)]
        linked.structures += [
            (name, n in numbers, n in numbers and masks.is_empty(n)) for n, name in masks.names.items()
        ]
        if numbers:
            chosen.append((header, masks, numbers))
        else:
            files.reasons[header.path] = "holds no matching structure"
    for header, masks, numbers in chosen:
        files.used.add(header.path)
        repeated = Counter(map(structure_key, masks.names.values()))
        scans = cache(partial(files.scans_for, masks))
        for number in numbers:
            name, references = masks.names[number], masks.references(number)
            row = {"lesion": f"{name} #{number}" if repeated[structure_key(name)] > 1 else name, "mask": header.path}
            row |= {"roi": name, "roi_number": number}
            row |= scans(tuple(n for n in numbers if masks.references(n) == references))
            if masks.is_empty(number):
                row["status"] = f"{UNUSABLE}the structure is empty, or only points and lines. Remove the row."
            linked.rows.append(row)
    _mark_rivals(linked.rows, [header for header, *_ in chosen], files.damaged)
    if not linked.rows:
        names = listed(sorted({name for name, *_ in linked.structures}), 30)
        fact = f"no structure matches {pattern!r}, of {names}" if names else "there is no structure set or SEG"
        damaged = f"; {listed(files.damaged)} could not be read" if files.damaged else ""
        linked.rows.append(
            {"status": f"{UNUSABLE}{fact}{damaged}. Change --roi, complete the export, or remove the row."}
        )
    for row in linked.rows:
        row["patient"] = headers[0].patient
        if not row["patient"] and row["status"] == "ok":
            row["status"] = f"{UNUSABLE}the files have no patient ID. Fill in the patient, and set this cell to ok."
    linked.skipped = files.unused()
    return linked


def _mark_rivals(rows: list[dict[str, Any]], sets: list[Header], damaged: list[str]) -> None:
    """Several sets are a replan or another version, unless they are SEGs of different lesions on one scan."""
    usable = [row for row in rows if not row["status"].startswith(UNUSABLE)]
    sets = [header for header in sets if any(row["mask"] == header.path for row in usable)]
    scans = {tuple(row.get(f"{column}_series") for column in COLUMN.values()) for row in usable}
    distinct = len({row["roi"].casefold() for row in usable}) == len(usable) and len(scans) == 1
    if len(sets) + len(damaged) > 1 and not (distinct and not damaged and all(h.modality == "SEG" for h in sets)):
        names = [f"{h.path.parent.name}/{h.path.name}" + (f" ({h.description})" if h.description else "") for h in sets]
        names += [f"{name} (unreadable)" for name in damaged]
        for row in usable:
            row["status"] = (
                f"{AMBIGUOUS}several structure sets could be meant: {listed(names)}. "
                "Keep the rows of one, and set their status to ok."
            )
