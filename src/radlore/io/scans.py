"""One lesion's images and mask, from files that are opened once for all of a patient's lesions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from radlore.core.cohort import MODALITIES, RIGID, ImageSource, Lesion, Modality
from radlore.core.errors import DataError, collected_warnings, warn
from radlore.core.grid import box_start
from radlore.core.nudges import nudged
from radlore.core.volume import Mask, Volume
from radlore.io.decoding import decoding
from radlore.io.files import existing, open_file
from radlore.io.images import NIFTI_SUFFIXES, is_dicom, open_file_image
from radlore.io.masks import MaskFile, Structure, open_masks, placed
from radlore.runtime.digests import digest, of_files

if TYPE_CHECKING:
    from radlore.io.dicom.references import References
    from radlore.io.dicom.stacks import Stack

Value = TypeVar("Value")

_DICOM_MODALITY = {"ct": "CT", "pet": "PT", "image": None}


@dataclass(frozen=True)
class Scans:
    """Everything is opened when it is first asked for. `shared` is common to a patient's lesions."""

    lesion: Lesion
    shared: dict[object, Any] = field(repr=False)

    def once(self, key: object, make: Callable[[], Value]) -> Value:
        """What `make` returns, made only for the first of the patient's lesions to ask. Each gets its warnings."""
        if key not in self.shared:
            with collected_warnings() as caveats:
                self.shared[key] = make(), caveats
        value, caveats = self.shared[key]
        for caveat in caveats:
            warn(caveat)
        return value

    @property
    def reference(self) -> Modality:
        """The image that the mask is placed on, and the others are aligned with: the CT if there is one."""
        return next((modality for modality in MODALITIES if modality in self.lesion.images), "ct")

    def image(self, modality: Modality) -> Volume:
        image, registration = self.as_stored(modality).with_caveats_warned(), self.lesion.registration
        if modality == self.reference:
            return image
        from radlore.io.alignment import align

        # The column is the PET's; it serves the other image only in a row without one.
        registration = registration if modality == "pet" or "pet" not in self.lesion.images else None
        if registration == RIGID:
            warn(f"The {modality} was registered automatically; review it with 'radlore check'.")
        onto = self.as_stored(self.reference)
        return self.once((image, onto, registration), lambda: align(image, onto, registration))

    def stack(self, modality: Modality) -> "Stack | None":
        """The image's slices, if it is DICOM."""
        source = self._source(modality)
        if not is_dicom(source.path):
            return None
        from radlore.io.dicom.folders import contents_during, find_stack

        lesion = self.lesion
        by_contours = modality == self.reference and lesion.mask is not None

        def drawn_on() -> "References | None":
            contours = self.mask_file.dicom if by_contours else None
            return contours.references(self.structure.number) if contours else None

        found = self.once(("folder", source.path), lambda: contents_during(lesion.reading, existing(source.path)))
        return find_stack(found, _DICOM_MODALITY[modality], source.series, drawn_on)

    @property
    def mask_file(self) -> MaskFile:
        if (path := self.lesion.mask) is None:
            raise DataError("The mask cell is empty. Give the path of the mask.", "no mask given")
        return self.once(("mask", path), lambda: open_masks(existing(path)))

    @property
    def structure(self) -> Structure:
        return self.mask_file.choose(self.lesion.roi, self.lesion.roi_number)

    @cached_property
    def mask(self) -> Mask:
        """The region, on the grid of the reference image."""
        return self._nudged(placed(self.structure, self.image(self.reference), self.lesion.component))

    @cached_property
    def mask_as_drawn(self) -> Mask:
        """A label image's region on its own grid. Any other has none but the reference image's."""
        own_grid = not self.mask_file.dicom and self.lesion.component is None
        return self._nudged(self.structure.mask(None)) if own_grid else self.mask

    def content(self, modalities: Sequence[Modality]) -> list[object]:
        """All that a result from the contour and these images can depend on. Paths and other contours are not."""
        masks = self.mask, self.mask_as_drawn
        images = [
            (m, self.image(m).grid, self.once(("digest", self.as_stored(m)), partial(self._digest, m)))
            for m in modalities
        ]
        return [
            [(mask.grid.shape, mask.grid.affine, box_start(mask.box), mask.voxels) for mask in masks],
            [(modality, grid.shape, grid.affine, stored) for modality, grid, stored in images],
            self.lesion.suv,
            self.lesion.protocol,
        ]

    def files(self, modality: Modality) -> list[Path]:
        if (stack := self.stack(modality)) is None:
            return [self._source(modality).path]
        return [*stack.paths, *(copy for item in stack.slices for copy in item.copies)]

    def _digest(self, modality: Modality) -> str:
        stack, paths = self.stack(modality), self.files(modality)
        if not stack and not paths[0].name.lower().endswith(NIFTI_SUFFIXES):
            return digest(self.as_stored(modality).array.T)  # its header may name other files
        with decoding(paths[0]):
            return digest(stack and stack.key, of_files(map(open_file, paths)))

    def _nudged(self, mask: Mask) -> Mask:
        return nudged(mask, self.lesion.nudge) if self.lesion.nudge else mask

    def _source(self, modality: Modality) -> ImageSource:
        if modality not in self.lesion.images:
            raise DataError(f"The {modality} cell is empty. Give the path of the scan.", f"no {modality} given")
        return self.lesion.images[modality]

    def as_stored(self, modality: Modality) -> Volume:
        """The image before any alignment."""
        source = self._source(modality)
        if (stack := self.stack(modality)) is None:
            return self.once(source.path, lambda: open_file_image(existing(source.path)))
        from radlore.io.dicom.series import open_stack

        return self.once((stack, self.lesion.suv), lambda: open_stack(stack, self.lesion.suv))
