"""Choosing one region from a mask file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radlore.core.cells import category
from radlore.core.errors import DataError, listed
from radlore.core.grid import Box, Grid, bounding_box
from radlore.core.resample import resample_mask
from radlore.core.volume import Mask, Volume
from radlore.io.images import ITK_SUFFIXES, existing, read_image
from radlore.io.itk import ItkFile

_MOST_LABELS = 2000


@dataclass(frozen=True)
class Structure:
    """One region of a mask file, made when it is asked for."""

    name: str
    number: int
    mask: Callable[[], Mask]


def read_mask(
    path: str | Path, roi: str | int | None = None, like: Volume | None = None, component: int | None = None
) -> Mask:
    """One region of a label image.

    `roi` is a label or a segment's name, and may be left out when there is only one. `like` places the mask
    on that image's grid, matched in millimetres. `component` takes one connected piece, counted from 1.
    """
    return choose(list_structures(existing(path)), path, roi, like, component)


def list_structures(path: Path) -> list[Structure]:
    if path.name.lower().endswith(ITK_SUFFIXES) and (segments := (file := ItkFile(path)).segments()):
        layer = cache(lambda index: _foreground(file.layer(index), path))
        return [
            Structure(s.name, s.label, partial(lambda s: _label_mask(file.grid, *layer(s.layer), s.label), s))
            for s in segments
        ]
    image = read_image(path)
    box, labels = _foreground(image, path)
    values = np.unique(labels[labels != 0])
    if len(values) > _MOST_LABELS or (values != values.round()).any() or values[0] < 0:
        raise DataError(
            f"{path} is not a label image: it has {len(values)} values from {values[0]:.4g} to {values[-1]:.4g}. "
            "Give the mask, and threshold it if it holds probabilities.",
            "mask is not a label image",
        )
    return [Structure(str(int(v)), int(v), partial(_label_mask, image.grid, box, labels, v)) for v in values]


def choose(
    structures: list[Structure],
    path: str | Path,
    roi: str | int | None,
    like: Volume | None,
    component: str | int | None,
) -> Mask:
    matches = structures if roi is None else _named(structures, str(roi))
    if len(matches) != 1:
        names = listed((repr(structure.name) for structure in matches or structures), 30)
        fact = f"holds several regions: {names}" if matches else f"has no region {roi!r}, only {names}"
        raise DataError(f"{path} {fact}. Name one in the roi column.", "region not identified")
    mask = matches[0].mask()
    if component is not None:
        mask = _component(mask, str(component))
    return mask if like is None else resample_mask(mask, like.grid)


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


def _label_mask(grid: Grid, box: Box, labels: NDArray, value: float) -> Mask:
    return Mask.from_array(labels == value, grid, box)
