"""A stack of slices as a volume, which decodes a slice only when it is needed."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radlore.core.cohort import SuvInputs
from radlore.core.errors import DataError, warn
from radlore.core.grid import Box, box_shape
from radlore.core.volume import Acquisition, Volume
from radlore.io.decoding import decoding, require_size
from radlore.io.dicom.elements import decimal, has, integer, of_frame
from radlore.io.dicom.lattice import Lattice, lattice_of
from radlore.io.dicom.parsing import PIXELS, Elements, read_dataset
from radlore.io.dicom.pixels import Pixels
from radlore.io.dicom.protocol import ct_protocol
from radlore.io.dicom.stacks import Stack
from radlore.io.dicom.suv import Conversion, to_suv

_AIR_HU = -1000
_TISSUE_HU = (-900, 3000)
_USUAL_UPTAKE_MIN = (30, 200)
_PADDING_BELOW_HU = -1500  # scanners pad with -2000 or less, and do not always say so


def open_stack(stack: Stack, given: SuvInputs) -> Volume:
    """CT in HU with air for its padding, PET in body-weight SUV, and MR as rescaled."""
    if stack.tangled:
        raise DataError(
            f"The series {stack} has several slices at one position, and nothing says which belong together. "
            "Export one phase alone.",
            "phases cannot be told apart",
        )
    if stack.first.uncorrected:
        raise DataError(f"The PET {stack} is not corrected for attenuation. Export one that is.", "PET not corrected")
    lattice, header = lattice_of(stack), stack.first
    require_size(lattice.grid.shape, header.path)
    slices = _Slices(stack, lattice, given)
    protocol = slices.protocol()
    acquisition = Acquisition(
        modality=header.modality,
        series=header.series,
        images=stack.uids,
        slices=np.sort(np.r_[lattice.acquired, lattice.missing]),
        missing=lattice.missing,
        protocol=protocol,
        caveats=tuple(_caveats(protocol)),
    )
    return Volume(lattice.grid, slices.read, acquisition)


def _caveats(protocol: dict[str, str]) -> Iterator[str]:
    if (minutes := protocol.get("pet_uptake_min")) and not _USUAL_UPTAKE_MIN[0] <= float(minutes) <= _USUAL_UPTAKE_MIN[
        1
    ]:
        yield f"The PET's header gives an unusual uptake time of {minutes} min; if that is wrong, so is its SUV."


class _Slices:
    def __init__(self, stack: Stack, lattice: Lattice, given: SuvInputs) -> None:
        self.stack, self.lattice, self.given = stack, lattice, given
        moments = [item.header.acquired for item in stack.slices]
        self.first_acquired = min((moment for moment in moments if not moment.endswith(" ")), default="")
        self.pixels = lru_cache(1)(
            lambda path: Pixels(read_dataset(path))
        )  # a multi-frame file is read once for all its frames
        self.decoded: dict[int, tuple[NDArray, float, float]] = {}

    def protocol(self) -> dict[str, str]:
        header = self.stack.first
        with decoding(header.path):
            dataset = read_dataset(header.path, PIXELS)
            if header.modality != "PT":
                return ct_protocol(dataset) if header.modality == "CT" else {}
            found = self._suv(dataset)
        return {
            "pet_suv_rule": found.rule,
            "pet_uptake_min": "" if found.uptake_min is None else f"{found.uptake_min:.1f}",
        }

    def read(self, box: Box) -> NDArray:
        acquired, missing, wanted = self.lattice.acquired, self.lattice.missing, box[2]
        if ((missing > wanted.start - 1) & (missing < wanted.stop)).any():
            warn(f"The {self.stack.first.modality} lacks slices near the lesion; they were interpolated.")
        voxels = np.empty(box_shape(box), np.float32, order="F")
        for k, at in enumerate(np.interp(np.arange(wanted.start, wanted.stop), acquired, np.arange(len(acquired)))):
            below, share = int(at + 1e-6), at - int(at + 1e-6)
            voxels[:, :, k] = self._values(below, box)
            if share > 1e-6:
                voxels[:, :, k] += share * (self._values(below + 1, box) - voxels[:, :, k])
        return voxels

    def _values(self, number: int, box: Box) -> NDArray:
        if number not in self.decoded:
            item = self.stack.slices[number]
            first = self._decode(item.header.path, item.plane.frame)
            for copy in item.copies:
                other = self._decode(copy, item.plane.frame)
                if first[1:] != other[1:] or not np.array_equal(first[0], other[0]):
                    raise DataError(
                        f"{item.header.path} and {copy} claim to be one image, but differ. Remove the wrong one.",
                        "copies differ",
                    )
            self.decoded[number] = first
        stored, slope, intercept = self.decoded[number]
        values = stored[box[:2]] * slope + intercept
        if self.stack.first.modality == "CT":
            values[values < _PADDING_BELOW_HU] = _AIR_HU
        return values

    def _decode(self, path: Path, frame: int) -> tuple[NDArray, float, float]:
        """The stored values as (column, row), and the line that takes them to the volume's units."""
        with decoding(path):
            pixels = self.pixels(path)
            dataset, stored = pixels.dataset, pixels.frame(frame).T
            rescale = of_frame(dataset, frame, "PixelValueTransformationSequence")
            slope, intercept = decimal(rescale, "RescaleSlope", 1), decimal(rescale, "RescaleIntercept")
            if self.stack.first.modality == "PT":
                factor = self._suv(dataset).factor
                return stored, slope * factor, intercept * factor
            if self.stack.first.modality == "CT" and has(dataset, "PixelPaddingValue"):
                value = integer(dataset, "PixelPaddingValue", -(2**31), signed=(signed := stored.dtype.kind == "i"))
                low, high = sorted([value, integer(dataset, "PixelPaddingRangeLimit", value, signed=signed)])
                low_hu, high_hu = low * slope + intercept, high * slope + intercept
                # A declared value that tissue has too, such as 0 HU, would punch air into the lesion.
                if high_hu >= _PADDING_BELOW_HU and (high_hu < _TISSUE_HU[0] or low_hu > _TISSUE_HU[1]):
                    stored = np.where(
                        (stored >= low) & (stored <= high), np.float32((_AIR_HU - intercept) / slope), stored
                    )
            return stored, slope, intercept

    def _suv(self, dataset: Elements) -> Conversion:
        return to_suv(dataset, self.first_acquired, self.given)
