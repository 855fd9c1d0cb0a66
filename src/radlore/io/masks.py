"""Choosing one region from a mask file."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from radlore.core.cells import category
from radlore.core.errors import DataError, listed
from radlore.core.grid import Box, Grid, bounding_box
from radlore.core.resample import resample_mask
from radlore.core.volume import Mask, Volume
from radlore.io.decoding import decoding
from radlore.io.files import existing
from radlore.io.images import ITK_SUFFIXES, is_dicom, open_file_image
from radlore.io.itk import ItkFile

if TYPE_CHECKING:
    from radlore.io.dicom.rtstruct import StructureSet
    from radlore.io.dicom.segmentation import Segmentation

_MOST_LABELS = 2000


@dataclass(frozen=True)
class Structure:
    """One region of a mask file. `mask` makes it, given the image that it is for, if there is one."""

    name: str
    number: int
    mask: Callable[[Volume | None], Mask]


@dataclass(frozen=True)
class MaskFile:
    path: Path
    structures: list[Structure]
    dicom: StructureSet | Segmentation | None = None

    def choose(self, roi: str | int | None, number: str | int | None) -> Structure:
        matches = self.structures if roi is None else _named(self.structures, str(roi))
        matches = [s for s in matches if number is None or str(s.number) == str(number)]
        if len(matches) == 1:
            return matches[0]
        if not matches and not self.dicom and number is None and "+" in str(roi):
            parts = [self.choose(part.strip(), None) for part in str(roi).split("+")]
            return Structure(str(roi), parts[0].number, lambda like: Mask.union([part.mask(like) for part in parts]))
        shown = matches or self.structures
        names = listed((repr(s.name) + (f" (number {s.number})" if self.dicom else "") for s in shown), 30) or "nothing"
        wanted = ("" if roi is None else repr(roi)) + ("" if number is None else f" (number {number})")
        fact = f"holds several regions: {names}" if matches else f"has no region {wanted}, only {names}"
        column = "roi_number" if matches and roi is not None else "roi"
        raise DataError(f"{self.path} {fact}. Name one in the {column} column.", "region not identified")


def read_mask(
    path: str | Path,
    roi: str | int | None = None,
    like: Volume | None = None,
    *,
    roi_number: int | None = None,
    component: int | None = None,
) -> Mask:
    """One region of a label image, an RTSTRUCT or a SEG.

    `roi` is a name or a label, and may be left out when there is only one; "1+2" joins labels. `roi_number` tells
    apart structures of one name. `like` places the mask on that image's grid, matched in millimetres. `component`
    takes one connected piece, counted from 1.
    """
    return placed(open_masks(existing(path)).choose(roi, roi_number), like, component)


def open_masks(path: Path) -> MaskFile:
    if is_dicom(path):
        return _dicom_masks(path)
    if path.name.lower().endswith(ITK_SUFFIXES) and (segments := (file := ItkFile(path)).segments()):
        layer = cache(lambda index: _foreground(file.layer(index), path))
        make = lambda segment, like: _label_mask(file.grid, *layer(segment.layer), segment.label, like)  # noqa: E731
        return MaskFile(path, [Structure(s.name, s.label, partial(make, s)) for s in segments])
    image = open_file_image(path)
    box, labels = _foreground(image, path)
    values = np.unique(labels[labels != 0])
    if len(values) > _MOST_LABELS or (values != values.round()).any() or values[0] < 0:
        raise DataError(
            f"{path} is not a label image: it has {len(values)} values from {values[0]:.4g} to {values[-1]:.4g}. "
            "Give the mask, and threshold it if it holds probabilities.",
            "mask is not a label image",
        )
    return MaskFile(
        path, [Structure(str(int(v)), int(v), partial(_label_mask, image.grid, box, labels, v)) for v in values]
    )


def placed(structure: Structure, like: Volume | None, component: str | int | None) -> Mask:
    mask = structure.mask(like)
    if like is not None:
        mask = resample_mask(mask, like.grid)
    if component is not None:
        mask = _component(mask, str(component))
    if like is not None:
        like.require_no_gap(mask)
    return mask


def _dicom_masks(path: Path) -> MaskFile:
    from radlore.io.dicom.masks import open_dicom_mask
    from radlore.io.dicom.sections import mask_of

    file = open_dicom_mask(path)

    def make(number: int, like: Volume | None) -> Mask:
        with decoding(path):
            return mask_of(file.drawing(number), like)

    return MaskFile(path, [Structure(name, n, partial(make, n)) for n, name in file.names.items()], file)


def connected_pieces(mask: Mask) -> list[Mask]:
    """The pieces that touch not even at a corner, from the head down, then from the patient's right."""
    from scipy import ndimage

    labels, count = ndimage.label(mask.voxels, np.ones((3, 3, 3)))
    pieces = [Mask.from_array(labels == label, mask.grid, mask.box) for label in range(1, count + 1)]
    return sorted(pieces, key=lambda piece: tuple((piece.centre_mm[[2, 0, 1]] * [-1, 1, 1]).round(2)))


def _named(structures: list[Structure], roi: str) -> list[Structure]:
    return (
        [s for s in structures if s.name == roi]
        or [s for s in structures if category(s.name) == category(roi)]
        or [s for s in structures if str(s.number) == category(roi)]
    )


def _component(mask: Mask, number: str) -> Mask:
    pieces = connected_pieces(mask)
    if not (number.isdecimal() and 1 <= int(number) <= len(pieces)):
        raise DataError(
            f"The region has {len(pieces)} connected piece(s), so no component {number!r}. Edit that column.",
            "region not identified",
        )
    return pieces[int(number) - 1]


def _foreground(image: Volume, path: Path) -> tuple[Box, NDArray]:
    labels = image.array
    box = bounding_box(labels)
    if box is None:
        raise DataError(f"The mask {path} is empty. Export the contour again, or remove the row.", "empty mask")
    return box, labels[box].copy()


def _label_mask(grid: Grid, box: Box, labels: NDArray, value: float, _like: Volume | None) -> Mask:
    return Mask.from_array(labels == value, grid, box)
