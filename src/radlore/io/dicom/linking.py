"""From one patient's files to cohort rows: which scans and registration go with each structure."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from radlore.core.cohort import AMBIGUOUS, RIGID, UNUSABLE, SuvInputs
from radlore.core.errors import DataError, listed
from radlore.io.decoding import decoding
from radlore.io.dicom.headers import MASKS, Header, Skipped
from radlore.io.dicom.masks import open_dicom_mask
from radlore.io.dicom.registration import Registration
from radlore.io.dicom.rtstruct import StructureSet
from radlore.io.dicom.segmentation import Segmentation
from radlore.io.dicom.series import open_stack
from radlore.io.dicom.stacks import Stack, normal_of, stacks_of

# Such a row can still be used for its CT. Whatever needs the PET gives the same cause again.
PET_PROBLEM = "PET unresolved: "

_COLUMN = {"CT": "ct", "PT": "pet", "MR": "image"}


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
    files, linked = _Files(headers, register), Linked()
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
        scans, repeated = files.scans_for(masks, numbers), Counter(masks.names.values())
        for number in numbers:
            name = masks.names[number]
            row = {"lesion": f"{name} #{number}" if repeated[name] > 1 else name, "mask": header.path}
            row |= {"roi": name, "roi_number": number, **scans}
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
    scans = {tuple(row.get(f"{column}_series") for column in _COLUMN.values()) for row in usable}
    distinct = len({row["roi"].casefold() for row in usable}) == len(usable) and len(scans) == 1
    if len(sets) + len(damaged) > 1 and not (distinct and not damaged and all(h.modality == "SEG" for h in sets)):
        names = [f"{h.path.parent.name}/{h.path.name}" + (f" ({h.description})" if h.description else "") for h in sets]
        names += [f"{name} (unreadable)" for name in damaged]
        for row in usable:
            row["status"] = (
                f"{AMBIGUOUS}several structure sets could be meant: {listed(names)}. "
                "Keep the rows of one, and set their status to ok."
            )


class _Files:
    """One patient's files, and what became of each."""

    def __init__(self, headers: list[Header], register: bool) -> None:
        self.headers, self.register, self.stacks = headers, register, stacks_of(headers)
        self.used: set[Path] = set()
        self.damaged: list[str] = []
        self.reasons = {
            copy: "a copy of another file" for s in self.stacks for item in s.slices for copy in item.copies
        }
        self.reasons |= {
            p: "PET without attenuation correction" for s in self.stacks if s.first.uncorrected for p in s.paths
        }
        self.stacks = [stack for stack in self.stacks if not stack.first.uncorrected]

    def masks(self) -> list[tuple[Header, StructureSet | Segmentation]]:
        found: list[tuple[Header, Any]] = []
        for header in (header for header in self.headers if header.modality in MASKS):
            try:
                with decoding(header.path):
                    masks = open_dicom_mask(header.path)
                    _ = masks.references
            except DataError as error:
                self.reasons[header.path] = str(error).removeprefix(f"{header.path} ")
                self.damaged.append(header.path.name)
                continue
            if any(
                header.uid == other.uid and masks.dataset.file.data == known.dataset.file.data for other, known in found
            ):
                self.reasons[header.path] = "a copy of another file"
            else:
                found.append((header, masks))
        return found

    def scans_for(self, masks: StructureSet | Segmentation, numbers: list[int]) -> dict[str, Any]:
        candidates, how = masks.references.best(self.stacks)
        if how == "frame of reference":
            candidates, how = _by_geometry(candidates, masks, numbers), "frame of reference and geometry"
        if not candidates:
            has = f"only {listed(self.stacks)}" if self.stacks else "nor any other"
            return {"status": f"{UNUSABLE}the export lacks the scan that the contours were drawn on, {has}."}
        drawn_on, column = candidates[0], _COLUMN[candidates[0].first.modality]
        row: dict[str, Any] = {"status": "ok", "matched_by": how}
        if len(candidates) > 1:
            fix = f"Put one in {column}_series, and set this cell to ok."
            status = f"{AMBIGUOUS}the contours fit {listed(candidates)}. {fix}"
            return row | {column: self._folder(candidates), "status": status}
        row |= self._described(drawn_on)
        frame = drawn_on.first.frame_of_reference
        if column == "ct":
            pet = self._pet_for(drawn_on)
            return pet | row | {"status": pet.get("status", "ok") if row["status"] == "ok" else row["status"]}
        cts = [s for s in self.stacks if s.first.modality == "CT" and frame and s.first.frame_of_reference == frame]
        return self._described(cts[0]) | row if len(cts) == 1 else row

    def unused(self) -> list[Skipped]:
        unused = (header for header in self.headers if header.path not in self.used)
        return [
            Skipped(h.path, self.reasons.get(h.path, f"{h.modality} that no matching structure needs")) for h in unused
        ]

    def _pet_for(self, ct: Stack) -> dict[str, Any]:
        pets = [stack for stack in self.stacks if stack.first.modality == "PT"]
        links = {pet: self._registrations(pet, ct) for pet in pets}
        candidates = [pet for pet in pets if links[pet]] or pets
        if len(candidates) != 1:
            status = f"{PET_PROBLEM}it could be {listed(candidates)}. Put one in pet_series, or empty the pet cell."
            return {"pet": self._folder(candidates), "status": status} if candidates else {}
        row, found = self._described(candidates[0]), links[candidates[0]]
        if len(found) == 1 or (not found and self.register):
            self.used.update(filter(None, found))
            return row | {"registration": (found[0] or "") if found else RIGID}
        names = listed(path.name for path in found if path)
        fact = f"several registrations link it to the CT: {names}" if found else "no registration links it to the CT"
        return row | {"status": f"{PET_PROBLEM}{fact}. Put a REG file or {RIGID!r} in the registration column."}

    def _registrations(self, pet: Stack, ct: Stack) -> list[Path | None]:
        """Each distinct way in which the two are linked; None stands for a shared frame of reference."""
        if pet.first.frame_of_reference == ct.first.frame_of_reference:
            return [None]
        ways: dict[bytes, Path | None] = {}
        for path in (header.path for header in self.headers if header.modality == "REG"):
            try:
                stored = Registration(path)
                moving, fixed = (stored.matrix_of(s.first.frame_of_reference, s.uids) for s in (pet, ct))
            except DataError as error:
                self.reasons[path] = str(error).removeprefix(f"{path} ")
                continue
            if moving is not None and fixed is not None:
                ways.setdefault((np.linalg.solve(fixed, moving).round(4) + 0.0).tobytes(), path)
        return list(ways.values())

    def _described(self, stack: Stack) -> dict[str, Any]:
        column = _COLUMN[stack.first.modality]
        row = {column: self._folder([stack]), f"{column}_series": stack.key}
        try:
            acquisition = open_stack(stack, SuvInputs()).acquisition
        except DataError as error:
            return row | {"status": f"{PET_PROBLEM if column == 'pet' else UNUSABLE}{error}"}
        assert acquisition is not None
        gaps = (
            {"warnings": f"The {column} lacks {len(acquisition.missing)} slice(s)."} if len(acquisition.missing) else {}
        )
        return row | dict(acquisition.protocol) | gaps

    def _folder(self, stacks: Sequence[Stack]) -> Path:
        """The folder that holds these series whole, so that their parts are numbered alike when read again."""
        self.used.update(path for stack in stacks for path in stack.paths)
        series = {stack.first.series for stack in stacks}
        folders = {path.parent for stack in self.stacks if stack.first.series in series for path in stack.paths}
        return Path(os.path.commonpath(folders))


def _by_geometry(stacks: list[Stack], masks: StructureSet | Segmentation, numbers: list[int]) -> list[Stack]:
    """Those on whose slices the contours lie, if there are any; and of those, CT."""
    points = []
    for number in numbers:
        with suppress(DataError), decoding(masks.path):
            points += [section.points_mm[0] for section in masks.drawing(number).sections]

    def on_slices(stack: Stack) -> bool:
        normal = normal_of(stack.slices[0].plane)
        heights = np.array([item.plane.position for item in stack.slices]) @ normal
        return all(np.abs(heights - point @ normal).min() < 0.2 for point in points)

    fitting = list(filter(on_slices, stacks)) or stacks
    return [stack for stack in fitting if stack.first.modality == "CT"] or fitting
