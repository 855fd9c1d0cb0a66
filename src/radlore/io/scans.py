"""One lesion's images and mask, from files that are opened once for all of a patient's lesions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from radlore.core.cohort import MODALITIES, RIGID, ImageSource, Lesion, Modality
from radlore.core.errors import DataError, warn
from radlore.core.volume import Mask, Volume
from radlore.io.files import existing
from radlore.io.images import is_dicom, open_file_image
from radlore.io.masks import MaskFile, Structure, open_masks, placed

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
        """What `make` returns, made only for the first of the patient's lesions to ask with this key."""
        if key not in self.shared:
            self.shared[key] = make()
        return self.shared[key]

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
        from radlore.io.dicom.folders import contents, find_stack

        lesion = self.lesion
        by_contours = modality == self.reference and lesion.mask is not None

        def drawn_on() -> "References | None":
            contours = self.mask_file.dicom if by_contours else None
            return contours.references(self.structure.number) if contours else None

        found = self.once(("folder", source.path), lambda: contents(existing(source.path)))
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
        return placed(self.structure, self.image(self.reference), self.lesion.component)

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
