"""What every DICOM instance that radlore writes has in common."""

from pathlib import Path

from pydicom import Dataset

from radlore.io.dicom.elements import text
from radlore.io.dicom.parsing import PIXELS, read_dataset
from radlore.io.dicom.stacks import Stack
from radlore.runtime.atomic import atomic

NOTICE = "For research; not a medical device"

# Required of any instance, if need be empty; then those that are copied only when the scan has them.
_PATIENT_AND_STUDY = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "ReferringPhysicianName"),
    *("StudyInstanceUID", "StudyDate", "StudyTime", "StudyID", "AccessionNumber"),
)
_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription")


def item(**values: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset


def identity_of(stack: Stack) -> dict[str, str]:
    """The scan's patient and study, by keyword."""
    source = read_dataset(stack.first.path, PIXELS)
    present = [keyword for keyword in _IF_PRESENT if text(source, keyword)]
    return {keyword: text(source, keyword) for keyword in (*_PATIENT_AND_STUDY, *present)}


def short_text(name: str, most: int = 64) -> str:
    """As one value of a DICOM string: no backslash or control character, and at most `most` bytes."""
    plain = "".join(char if char.isprintable() else " " for char in name.replace("\\", "/"))
    return plain.encode()[:most].decode(errors="ignore")


def save(dataset: Dataset, path: Path) -> None:
    # UTF-8 only where it is needed, since older planning systems reject it.
    if _has_accents(dataset):
        dataset.SpecificCharacterSet = "ISO_IR 192"
    with atomic(path) as draft:
        dataset.save_as(draft, enforce_file_format=True)


def _has_accents(dataset: Dataset) -> bool:
    texts = [
        dataset[element.tag] for element in dataset.elements() if element.VR in ("SQ", "LO", "PN", "SH", "ST", "UT")
    ]
    return any(any(map(_has_accents, e.value)) if e.VR == "SQ" else not str(e.value).isascii() for e in texts)
