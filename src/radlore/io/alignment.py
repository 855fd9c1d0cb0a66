"""Bringing a PET, or any second image, onto the planning CT."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radlore.core.cohort import ALIGNED, RIGID, UNDECIDED
from radlore.core.errors import DataError
from radlore.core.volume import Volume
from radlore.io.files import existing
from radlore.io.rigid import register_rigidly


def align(image: Volume, onto: Volume, registration: str | Path | None = None) -> Volume:
    """The image in the other's frame of reference. Its voxels are untouched; only its grid moves.

    `registration` is the path of a REG object, "rigid" to estimate one from the images, or "aligned" if their
    coordinates agree already. Without it, DICOM images must share a frame of reference; other files are taken to.
    """
    shared = not (image.acquisition and onto.acquisition) or (image.grid.frame and image.grid.frame == onto.grid.frame)
    if registration is None and shared:
        return image
    if registration is None or registration == UNDECIDED:
        fact = (
            "could be linked to the CT in several ways"
            if registration
            else "is in another frame of reference than the CT"
        )
        raise DataError(
            f"The second image {fact}. In the registration column, give the REG object that links them, {RIGID!r} "
            f"to estimate one, or {ALIGNED!r} if none is needed.",
            "images not registered",
        )
    if registration == ALIGNED:
        matrix = np.eye(4)
    else:
        matrix = (
            register_rigidly(image, onto) if registration == RIGID else _stored(existing(registration), image, onto)
        )
    return replace(image, grid=replace(image.grid, affine=matrix @ image.grid.affine, frame=onto.grid.frame))


def _stored(path: Path, image: Volume, onto: Volume) -> NDArray:
    from radlore.io.dicom.registration import Registration

    stored = Registration(path)
    moving, fixed = (
        stored.matrix_of(v.grid.frame, v.acquisition.images if v.acquisition else ()) for v in (image, onto)
    )
    if moving is None or fixed is None:
        raise DataError(
            f"{path} does not link these two scans, which must both be DICOM. Give the REG object that does.",
            "images not registered",
        )
    return np.linalg.solve(fixed, moving)
