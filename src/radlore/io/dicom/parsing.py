"""Finding the elements in a DICOM file's bytes (PS3.5, section 7).

pydicom takes longer to parse a CT's headers than radlore takes for all the rest of its features, because it builds
an object for every element. This only notes where each value lies. pydicom still decompresses pixels, decodes
accented text, and writes.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path
from struct import Struct
from struct import error as StructError

from radlore.core.errors import DataError
from radlore.io.decoding import decoding
from radlore.io.files import MAX_INFLATED_BYTES, open_file

PIXELS = 0x7FE00010
IMPLICIT, EXPLICIT = "1.2.840.10008.1.2", "1.2.840.10008.1.2.1"
DEFLATED, BIG_ENDIAN = "1.2.840.10008.1.2.1.99", "1.2.840.10008.1.2.2"

_ITEM, _END_OF_ITEM, _END_OF_SEQUENCE, _UNDEFINED = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD, 0xFFFFFFFF
_SHORT_VRS = frozenset(b"AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US".split())
_LONG_VRS = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())
_BARE_STARTS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")  # without a preamble: group 2 or 8, in either byte order
_USUAL_HEADER_BYTES = 16_384
_READERS = {order: (Struct(f"{order}HHI").unpack_from, Struct(f"{order}HH2sH").unpack_from) for order in "<>"}


@dataclass(slots=True)
class File:
    """`data` holds the elements, and `order` is their byte order as `struct` writes it."""

    path: Path
    data: bytes
    syntax: str
    order: str
    character_set: bytes = b""


class Elements:
    """A data set or a sequence's item. `spans` has where each tag's value starts and stops."""

    __slots__ = ("_explicit", "_sequences", "end", "file", "spans")

    def __init__(self, file: File, at: int, stop: int | None, explicit: bool, until: int = _END_OF_ITEM) -> None:
        """Read from `at` up to `stop`, or else to the item's end; and only the tags before `until`."""
        self.file, self._explicit = file, explicit
        self.spans: dict[int, tuple[int, int]] = {}
        self._sequences: dict[int, list[Elements]] = {}
        data, spans, (implicit_head, explicit_head) = file.data, self.spans, _READERS[file.order]
        while stop is None or at < stop:
            if explicit and (head := explicit_head(data, at))[2] in _SHORT_VRS:
                group, element, _, length = head
                start = at + 8
            elif explicit and head[2] in _LONG_VRS:
                group, element, length, start = head[0], head[1], implicit_head(data, at + 4)[2], at + 12
            else:  # implicit VR, which some writers slip into explicit files
                group, element, length = implicit_head(data, at)
                start = at + 8
            tag = group << 16 | element
            if tag >= until:
                break
            if length == _UNDEFINED:
                self._sequences[tag], at = self._items(start, None, parse=tag != PIXELS)
            else:
                at = start + length
            spans[tag] = start, at
            if tag == PIXELS:  # whatever follows is padding
                break
        if at > (len(data) if stop is None else stop):
            raise EOFError("it ends inside an element")
        self.end = at

    def raw(self, tag: int) -> bytes:
        start, stop = self.spans.get(tag, (0, 0))
        return self.file.data[start:stop]

    def sequence(self, tag: int) -> list[Elements]:
        if tag not in self._sequences:
            self._sequences[tag] = self._items(*self.spans[tag])[0] if tag in self.spans else []
        return self._sequences[tag]

    def _items(self, at: int, stop: int | None, parse: bool = True) -> tuple[list[Elements], int]:
        items, head = [], _READERS[self.file.order][0]
        while stop is None or at < stop:
            group, element, length = head(self.file.data, at)
            at += 8
            if (tag := group << 16 | element) == _END_OF_SEQUENCE:
                break
            if tag != _ITEM:
                raise ValueError("a sequence holds something other than items")
            if parse:
                explicit = self._explicit and _looks_explicit(self.file.data, at)
                items.append(Elements(self.file, at, None if length == _UNDEFINED else at + length, explicit))
            at = items[-1].end + 8 if length == _UNDEFINED else at + length
        return items, at


def read_dataset(path: Path, until: int = _END_OF_ITEM) -> Elements:
    """The elements before the tag `until`, with or without a preamble and whatever the file is called."""
    with decoding(path), open_file(path) as file:
        data = file.read(_USUAL_HEADER_BYTES)
        if data[128:132] != b"DICM" and not data.startswith(_BARE_STARTS):
            raise DataError(f"{path} is not DICOM, NIfTI, NRRD or MHA. Check the path.", "not DICOM")
        if until <= PIXELS and len(data) == _USUAL_HEADER_BYTES:
            try:
                if (found := _parsed(path, data, until)).end < len(found.file.data):
                    return found
            except (EOFError, StructError):
                pass  # a long header
        file.seek(0)
        try:
            return _parsed(path, file.read(), until)
        except StructError:
            raise EOFError("it ends inside an element") from None


def _parsed(path: Path, data: bytes, until: int) -> Elements:
    at = 132 if data[128:132] == b"DICM" else 0
    # The file's own group is always little endian. Its length is often wrong, so it is trusted only where what
    # follows is compressed, and could look like anything.
    stop = len(data)
    if DEFLATED.encode() in data[at : at + 512] and data[at : at + 4] == b"\x02\0\0\0":
        stop = at + 12 + int.from_bytes(data[at + 8 : at + 12], "little")
    meta = Elements(File(path, data, EXPLICIT, "<"), at, stop, explicit=True, until=0x00030000)
    syntax, at = meta.raw(0x00020010).decode().strip("\0 "), meta.end
    if syntax == DEFLATED:
        data, at = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data[at:], MAX_INFLATED_BYTES), 0
        if len(data) == MAX_INFLATED_BYTES:
            raise DataError(f"{path} expands past the limit of 500 MB. Export it uncompressed.", "archive too large")
    # The first element shows how the rest are written more surely than the declared syntax does.
    explicit, big = _looks_explicit(data, at), syntax == BIG_ENDIAN or (not syntax and data[at : at + 2] == b"\x00\x08")
    file = File(path, data, syntax or (BIG_ENDIAN if big else EXPLICIT if explicit else IMPLICIT), ">" if big else "<")
    dataset = Elements(file, at, len(data), explicit, until)
    file.character_set = dataset.raw(0x00080005)
    return dataset


def _looks_explicit(data: bytes, at: int) -> bool:
    return (vr := data[at + 4 : at + 6]) in _SHORT_VRS or vr in _LONG_VRS
