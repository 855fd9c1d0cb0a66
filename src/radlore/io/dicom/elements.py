"""Opening a DICOM file, and reading its values quickly.

pydicom checks and wraps every value that it converts, which costs more than parsing the file. Text and decimal
strings are therefore taken from their raw bytes.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.datadict import tag_for_keyword
from pydicom.filereader import read_partial
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag, Tag
from pydicom.uid import ExplicitVRBigEndian, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from radlore.core.errors import DataError
from radlore.io.decoding import decoding
from radlore.io.files import open_file

# How a file without a preamble begins: with group 2 or 8, in either byte order.
_BARE_STARTS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")


def read_dataset(path: Path, until: int = 0xFFFFFFFF, only: list[BaseTag | int] | None = None) -> Dataset:
    """The elements before the tag `until`, with or without a preamble and whatever the file is called."""
    with decoding(path), open_file(path) as file:
        start = file.read(132)
        if start[128:] != b"DICM" and not start.startswith(_BARE_STARTS):
            raise DataError(f"{path} is not DICOM, NIfTI, NRRD or MHA. Check the path.", "not DICOM")
        file.seek(0)
        stop: Callable[..., bool] = lambda tag, *_: int.__ge__(tag, until)  # noqa: E731
        dataset = read_partial(file, stop, force=True, specific_tags=only)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little = dataset.original_encoding
        explicit = ExplicitVRLittleEndian if little else ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian if implicit else explicit
    return dataset


@cache
def tag(keyword: str) -> BaseTag:
    number = tag_for_keyword(keyword)
    assert number is not None, keyword
    return Tag(number)


def text(dataset: Dataset, key: str | int) -> str:
    """A text or decimal-string element, with a backslash between values; '' if it is absent or empty."""
    which = tag(key) if isinstance(key, str) else key
    element = dataset.get_item(which)
    if element is None or element.value is None:
        return ""
    if isinstance(element.value, bytes) and element.value.isascii() and b"\x1b" not in element.value:
        return element.value.decode().strip("\0 ")
    value = dataset[which].value
    return "\\".join(map(str, value)) if isinstance(value, MultiValue) else str(value).strip()


def decimals(dataset: Dataset, key: str | int) -> NDArray:
    values = text(dataset, key)
    return np.array(values.split("\\") if values else [], dtype=float)


def decimal(dataset: Dataset, key: str | int, absent: float = 0.0) -> float:
    return float(text(dataset, key).partition("\\")[0] or absent)


def items(dataset: Dataset, *keywords: str) -> list[Any]:
    """The items at the end of a path of nested sequences."""
    found = [dataset]
    for keyword in keywords:
        found = [item for parent in found for item in parent.get(keyword) or ()]
    return found


def of_frame(dataset: Dataset, frame: int, group: str) -> Dataset:
    """Where a frame's attributes of one functional group are: its own item, the shared one, or the top level."""
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or ())[frame : frame + 1]
    holders = [*own, *items(dataset, "SharedFunctionalGroupsSequence")]
    return next((item for holder in holders for item in items(holder, group)), dataset)
