"""What a file is and where its images lie, read without its pixels."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from radlore.core.errors import DataError
from radlore.io.decoding import decoding
from radlore.io.dicom.elements import decimal, has, integer, items, named, of_frame, text
from radlore.io.dicom.parsing import PIXELS, Elements, read_dataset

IMAGES = ("CT", "PT", "MR")
OWN_RESULT = "a result that radlore wrote"
SHUT_ARCHIVE = "is an archive that is damaged, inside another, or not a zip: unpack it"
MASKS = ("RTSTRUCT", "SEG")

_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tgz", ".xz")
_PHASE_KEYS = ("TemporalPositionIdentifier", "EchoNumbers", "AcquisitionNumber", "TriggerTime", "InstanceNumber")
_BITS_ALLOCATED = 0x00280100  # the first tag after all that a single frame's header needs


class Plane(NamedTuple):
    """One frame. `layout` is its columns, rows, step along a row and step down a column, in millimetres.

    `phase` holds the attributes that can tell two frames at one position apart, the instance number last.
    """

    frame: int
    position: tuple[float, ...]
    layout: tuple[float, ...]
    thickness_mm: float
    phase: tuple[float, ...]


class Header(NamedTuple):
    path: Path
    modality: str
    patient: str
    sop_class: str
    uid: str
    series: str
    frame_of_reference: str
    description: str
    acquired: str
    uncorrected: bool
    planes: tuple[Plane, ...]


@dataclass(frozen=True, slots=True)
class Skipped:
    path: Path
    reason: str
    damaged: bool = False


def read_header(path: Path) -> Header | Skipped:
    try:
        with decoding(path):
            return _header(path)
    except DataError as error:
        if error.reason != "not DICOM":
            return Skipped(path, str(error).removeprefix(f"{path} "), damaged=True)
        if path.suffix.lower() in _ARCHIVES and not path.name.startswith("._"):  # those are macOS's notes on a file
            return Skipped(path, SHUT_ARCHIVE)
        return Skipped(path, "not DICOM")


def planes_of(dataset: Elements, path: Path) -> tuple[Plane, ...]:
    """Geometry from positions and orientations alone, in functional groups where the file has them."""
    count = int(decimal(dataset, "NumberOfFrames", 1))
    groups = len(items(dataset, "PerFrameFunctionalGroupsSequence"))
    if count > 1 and groups < count:
        raise _lacks(path, "PerFrameFunctionalGroupsSequence")
    phase = [decimal(dataset, keyword) for keyword in _PHASE_KEYS]

    def plane(frame: int) -> Plane:
        def holder(group: str) -> Elements:
            return of_frame(dataset, frame, group) if groups else dataset

        def required(group: str, keyword: str, size: int) -> list[float]:
            values = [float(value) for value in text(holder(group), keyword).split("\\") if value]
            if len(values) != size or not math.isfinite(sum(values)):
                raise _lacks(path, keyword)
            return values

        position = required("PlanePositionSequence", "ImagePositionPatient", 3)
        cosines = required("PlaneOrientationSequence", "ImageOrientationPatient", 6)
        down_mm, along_mm = required("PixelMeasuresSequence", "PixelSpacing", 2)
        steps = [c * along_mm for c in cosines[:3]] + [c * down_mm for c in cosines[3:]]
        thickness_mm = decimal(holder("PixelMeasuresSequence"), "SliceThickness")
        moment = integer(holder("FrameContentSequence"), "TemporalPositionIndex")
        return Plane(frame, tuple(position), (*size, *steps), thickness_mm, (moment or phase[0], *phase[1:]))

    size = integer(dataset, "Columns"), integer(dataset, "Rows")
    return tuple(map(plane, range(count)))


def _header(path: Path) -> Header | Skipped:
    dataset = read_dataset(path, _BITS_ALLOCATED)
    modality, sop_class = text(dataset, "Modality").upper(), text(dataset, "SOPClassUID")
    if modality not in (*IMAGES, *MASKS, "REG"):
        return Skipped(path, f"{modality} is not used" if modality else "has no modality: a directory, or cut short")
    if text(dataset, "Manufacturer") == "radlore":
        return Skipped(path, OWN_RESULT)
    planes: tuple[Plane, ...] = ()
    if modality in IMAGES:
        if "LOCALIZER" in text(dataset, "ImageType").upper():
            return Skipped(path, "a scout image")
        if sop_class.startswith("1.2.840.10008.5.1.4.1.1.7") or not has(dataset, "Rows"):
            return Skipped(path, "not a slice: a screen capture, a dose report, or cut short")
        planes = planes_of(read_dataset(path, PIXELS) if has(dataset, "NumberOfFrames") else dataset, path)
    corrections = text(dataset, "CorrectedImage")
    return Header(
        path=path,
        modality=modality,
        patient=text(dataset, "PatientID"),
        sop_class=sop_class,
        uid=text(dataset, "SOPInstanceUID"),
        series=text(dataset, "SeriesInstanceUID"),
        frame_of_reference=text(dataset, "FrameOfReferenceUID"),
        description=text(dataset, "SeriesDescription"),
        acquired=f"{text(dataset, 'AcquisitionDate')} {text(dataset, 'AcquisitionTime')}",
        uncorrected=modality == "PT" and bool(corrections) and "ATTN" not in corrections,
        planes=planes,
    )


def _lacks(path: Path, keyword: str) -> DataError:
    return DataError(f"{path} has no valid {named(keyword)}, so it cannot be placed. Export it again.", "no geometry")
