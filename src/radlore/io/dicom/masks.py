"""Opening either kind of DICOM mask."""

from pathlib import Path

from radlore.core.errors import DataError
from radlore.io.decoding import decoding
from radlore.io.dicom.elements import text
from radlore.io.dicom.headers import MASKS, Header, read_header
from radlore.io.dicom.parsing import read_dataset
from radlore.io.dicom.rtstruct import StructureSet
from radlore.io.dicom.segmentation import Segmentation
from radlore.io.files import walk


def open_dicom_mask(path: Path) -> StructureSet | Segmentation:
    """The file at the path, or the only one in a folder."""
    if path.is_dir():
        found = {h.uid: h.path for h in map(read_header, walk(path)) if isinstance(h, Header) and h.modality in MASKS}
        if len(found) != 1:
            raise DataError(
                f"{path} holds {len(found)} structure sets or SEGs. Give the file.", "region not identified"
            )
        (path,) = found.values()
    with decoding(path):
        dataset = read_dataset(path)
        if (modality := text(dataset, "Modality")) not in MASKS:
            raise DataError(f"{path} is DICOM {modality}, not RTSTRUCT or SEG. Correct the path.", "not a mask")
        return (StructureSet if modality == "RTSTRUCT" else Segmentation)(dataset, path)
