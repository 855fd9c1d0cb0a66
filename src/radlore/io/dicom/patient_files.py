"""One patient's files: which scans and registration go with a structure, and what became of the rest."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from radlore.core.cohort import ALIGNED, AMBIGUOUS, RIGID, UNDECIDED, UNUSABLE, SuvInputs
from radlore.core.errors import DataError, listed
from radlore.io.decoding import decoding
from radlore.io.dicom.headers import MASKS, Header, Skipped
from radlore.io.dicom.masks import open_dicom_mask
from radlore.io.dicom.registration import Registration
from radlore.io.dicom.rtstruct import StructureSet
from radlore.io.dicom.segmentation import Segmentation
from radlore.io.dicom.series import open_stack
from radlore.io.dicom.stacks import Stack, normal_of, stacks_of
from radlore.io.files import same_bytes

# Such a row can still be used for its CT. Whatever needs the PET gives the same cause again.
PET_PROBLEM = "PET unresolved: "

COLUMN = {"CT": "ct", "PT": "pet", "MR": "image"}


class PatientFiles:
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
                    for number in masks.names:
                        masks.references(number)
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

    def scans_for(self, masks: StructureSet | Segmentation, numbers: Sequence[int]) -> dict[str, Any]:
        """The columns that structures with the same references share."""
        candidates, how = masks.references(numbers[0]).best(self.stacks)
        if how == "frame of reference":
            fitting = _with_contours_on_slices(candidates, masks, numbers)
            candidates, how = (fitting, f"{how} and geometry") if fitting else (candidates, how)
            candidates = [stack for stack in candidates if stack.first.modality == "CT"] or candidates
        if not candidates:
            has = f"and has only {listed(self.stacks)}" if self.stacks else "and has no other"
            return {"status": f"{UNUSABLE}the export lacks the scan that the contours were drawn on, {has}."}
        drawn_on, parts = candidates[0], [self._chosen(candidates)]
        if drawn_on.first.modality != "CT":
            cts = [stack for stack in self.stacks if stack.first.modality == "CT" and _share_a_frame(stack, drawn_on)]
            parts += [self._described(cts[0])] if len(cts) == 1 else []
            parts += (
                [{"warnings": f"To use a CT too, fill in ct and ct_series: {listed(cts)}."}] if len(cts) > 1 else []
            )
        if drawn_on.first.modality != "PT":
            parts.append(self._pet_for(drawn_on))
        row = {"matched_by": how} | {name: value for part in parts for name, value in part.items()}
        row["status"] = next((part["status"] for part in parts if "status" in part), "ok")
        return row | {"warnings": " ".join(part["warnings"] for part in parts if part.get("warnings"))}

    def _chosen(self, candidates: list[Stack]) -> dict[str, Any]:
        if len(candidates) == 1:
            return self._described(candidates[0])
        column = COLUMN[candidates[0].first.modality]
        fix = f"Put one in {column}_series, and set this cell to ok."
        return {column: self._folder(candidates), "status": f"{AMBIGUOUS}the contours fit {listed(candidates)}. {fix}"}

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
        names = listed(path.name if path else "their shared frame of reference" for path in found)
        fact = f"several things link it to the CT: {names}" if found else "no registration links it to the CT"
        fix = f"Put a REG file, {RIGID!r} or {ALIGNED!r} in the registration column."
        return row | {"status": f"{PET_PROBLEM}{fact}. {fix}", "registration": UNDECIDED if found else ""}

    def _registrations(self, pet: Stack, ct: Stack) -> list[Path | None]:
        """Each distinct way in which the two are linked; None stands for a shared frame of reference."""
        ways: dict[bytes, Path | None] = {np.eye(4).tobytes(): None} if _share_a_frame(pet, ct) else {}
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
        column = COLUMN[stack.first.modality]
        row = {column: self._folder([stack]), f"{column}_series": stack.key}
        try:
            acquisition = open_stack(stack, SuvInputs()).acquisition
        except DataError as error:
            return row | {"status": f"{PET_PROBLEM if column == 'pet' else UNUSABLE}{error}"}
        assert acquisition is not None
        gaps = [f"The {column} lacks {len(acquisition.missing)} slice(s)."] * bool(len(acquisition.missing))
        return row | dict(acquisition.protocol) | {"warnings": " ".join([*gaps, *acquisition.caveats])}

    def _folder(self, stacks: Sequence[Stack]) -> Path:
        """The folder that holds these series whole, so that their parts are numbered alike when read again."""
        self.used.update(path for stack in stacks for path in stack.paths)
        series = {stack.first.series for stack in stacks}
        folders = {path.parent for stack in self.stacks if stack.first.series in series for path in stack.paths}
        # Copies that are not the same bytes come along, so that their pixels are compared when they are read.
        slices = (item for stack in stacks for item in stack.slices)
        folders |= {copy.parent for item in slices for copy in item.copies if not same_bytes(copy, item.header.path)}
        return Path(os.path.commonpath(folders))


def _share_a_frame(a: Stack, b: Stack) -> bool:
    return a.first.frame_of_reference == b.first.frame_of_reference != ""


def _with_contours_on_slices(
    stacks: list[Stack], masks: StructureSet | Segmentation, numbers: Sequence[int]
) -> list[Stack]:
    points = []
    for number in numbers:
        with suppress(DataError), decoding(masks.path):
            points += [section.points_mm[0] for section in masks.drawing(number).sections]

    def on_slices(stack: Stack) -> bool:
        normal = normal_of(stack.slices[0].plane)
        heights = np.array([item.plane.position for item in stack.slices]) @ normal
        return all(np.abs(heights - point @ normal).min() < 0.2 for point in points)

    return list(filter(on_slices, stacks))
