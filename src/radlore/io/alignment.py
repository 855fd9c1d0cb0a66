"""Bringing a PET, or any second image, onto the planning CT."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radlore.core.cohort import RIGID
from radlore.core.errors import DataError
from radlore.core.volume import Volume
from radlore.io.files import existing
from radlore.io.rigid import register_rigidly


def align(image: Volume, onto: Volume, registration: str | Path | None = None) -> Volume:
    """The image in the other's frame of reference. Its voxels are untouched; only its grid moves.

    `registration` is the path of a REG object, or "rigid" to estimate one from the images. Without it, the
    two must share a frame of reference; files that name none, such as NIfTI, are taken to share one.
    """
    if registration is None:
        if image.grid.frame and onto.grid.frame and image.grid.frame != onto.grid.frame:
            raise DataError(
                "The second image is in another frame of reference than the CT. In the registration column, give "
                f"the REG object that links them, or {RIGID!r} to estimate one.",
                "images not registered",
            )
        return image
    matrix = register_rigidly(image, onto) if registration == RIGID else _stored(existing(registration), image, onto)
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
