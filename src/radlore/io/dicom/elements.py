"""The values of elements, by keyword. An absent element reads as an empty one."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from pydicom.charset import convert_encodings, decode_bytes
from pydicom.datadict import keyword_dict
from pydicom.tag import Tag

from radlore.io.dicom.parsing import Elements


def named(keyword: str) -> str:
    """For a message: the keyword and its tag."""
    return f"{keyword} {Tag(keyword)}"


def has(dataset: Elements, keyword: str) -> bool:
    return keyword_dict[keyword] in dataset.spans


def text(dataset: Elements, key: str | int) -> str:
    """Text or decimal strings, with a backslash between values. A private element is given by its tag."""
    value = dataset.raw(keyword_dict[key] if isinstance(key, str) else key)
    if value.isascii() and b"\x1b" not in value:
        return value.decode().strip("\0 ")
    return decode_bytes(value, _encodings(dataset.file.character_set), set(b"\\^=")).strip("\0 ")


def decimals(dataset: Elements, key: str | int) -> NDArray:
    values = text(dataset, key)
    return np.array(values.split("\\") if values else [], dtype=float)


def decimal(dataset: Elements, key: str | int, absent: float = 0.0) -> float:
    return float(text(dataset, key).partition("\\")[0] or absent)


def integer(dataset: Elements, keyword: str, absent: int = 0, *, signed: bool = False) -> int:
    """A single binary value: US, SS or UL."""
    value = dataset.raw(keyword_dict[keyword])
    return int.from_bytes(value, "little" if dataset.file.order == "<" else "big", signed=signed) if value else absent


def items(dataset: Elements, *keywords: str) -> list[Elements]:
    """The items at the end of a path of nested sequences."""
    found = dataset.sequence(keyword_dict[keywords[0]])
    return found if len(keywords) == 1 else [item for parent in found for item in items(parent, *keywords[1:])]


def of_frame(dataset: Elements, frame: int, group: str) -> Elements:
    """Where a frame's attributes of one functional group are: its own item, the shared one, or the top level."""
    own = items(dataset, "PerFrameFunctionalGroupsSequence")[frame : frame + 1]
    holders = own + items(dataset, "SharedFunctionalGroupsSequence")
    return next((item for holder in holders for item in items(holder, group)), dataset)


@cache
def _encodings(character_set: bytes) -> list[str]:
    return convert_encodings([name.strip() for name in character_set.decode().strip("\0 ").split("\\")])
