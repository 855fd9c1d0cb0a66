"""A frame's stored values."""

import io

import numpy as np
from numpy.typing import NDArray
from pydicom import dcmread
from pydicom.pixels import pixel_array
from pydicom.uid import UID

from radlore.core.errors import DataError
from radlore.io.dicom.elements import has, integer
from radlore.io.dicom.parsing import BIG_ENDIAN, DEFLATED, EXPLICIT, IMPLICIT, PIXELS, Elements


class Pixels:
    """The frames of one file, as (row, column)."""

    def __init__(self, dataset: Elements) -> None:
        self.dataset, file = dataset, dataset.file
        if integer(dataset, "SamplesPerPixel", 1) != 1 or has(dataset, "ModalityLUTSequence"):
            raise DataError(
                f"{file.path} is in colour or needs a look-up table. Export the original.", "not a grey image"
            )
        if PIXELS not in dataset.spans:
            raise EOFError("it has no pixels")
        plain = file.syntax in (IMPLICIT, EXPLICIT, DEFLATED, BIG_ENDIAN)
        self._compressed = None if plain else dcmread(io.BytesIO(file.data), force=True)

    def frame(self, index: int) -> NDArray:
        if self._compressed is None:
            return self._plain(index)
        try:
            return pixel_array(self._compressed, index=index, raw=True)
        except (RuntimeError, NotImplementedError):
            raise DataError(
                f"{self.dataset.file.path} is damaged, or compressed in a way that cannot be decoded "
                f"({UID(self.dataset.file.syntax).name}). Export it again, uncompressed.",
                "unreadable file",
            ) from None

    def _plain(self, index: int) -> NDArray:
        dataset = self.dataset
        data = memoryview(dataset.file.data)[slice(*dataset.spans[PIXELS])]
        rows, columns, bits = (integer(dataset, keyword) for keyword in ("Rows", "Columns", "BitsAllocated"))
        count = rows * columns
        if bits == 1:
            # Bits run on from one frame to the next, so a frame need not start on a byte.
            byte, bit = divmod(index * count, 8)
            packed = np.frombuffer(data, np.uint8, (bit + count + 7) // 8, byte)
            return np.unpackbits(packed, bitorder="little")[bit : bit + count].reshape(rows, columns)
        kind = f"{dataset.file.order}{'i' if integer(dataset, 'PixelRepresentation') else 'u'}{bits // 8}"
        stored = np.frombuffer(data, kind, count, index * count * bits // 8).reshape(rows, columns)
        unused = bits - integer(dataset, "BitsStored", bits)  # these may hold anything, and hide the sign
        return (stored << unused) >> unused if unused else stored
