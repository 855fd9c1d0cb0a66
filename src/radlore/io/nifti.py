"""NIfTI files, through nibabel: ITK's reader fills a truncated file with whatever memory held."""

import gzip
import math
from functools import cache, partial
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError, warn
from radlore.core.grid import Box, Grid
from radlore.core.volume import Volume
from radlore.io.decoding import decoding, require_size
from radlore.io.itk import geometry
from radlore.runtime.atomic import atomic

_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MOST_DEFLATION, _MOST_PADDING = 1032, 1 << 20
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def open_nifti(path: Path) -> Volume:
    with decoding(path):
        image: Any = nib.load(path, mmap=False)
        affine = _lps_affine(image, path)
    shape = (*image.shape, 1, 1)[:3]
    if np.prod(image.shape[3:]) != 1 or image.get_data_dtype().kind not in "iuf":
        raise DataError(
            f"{path} holds several values a voxel (shape {image.shape}). Save a single 3D image.", "not a 3D image"
        )
    require_size(shape, path)
    zipped, size = (
        path.suffix.lower() == ".gz",
        image.dataobj.offset + math.prod(shape) * image.get_data_dtype().itemsize,
    )
    if size > path.stat().st_size * (_MOST_DEFLATION if zipped else 1):
        raise DataError(
            f"{path} is damaged or cut short: it is too small for its header. Copy it again.", "unreadable file"
        )

    @cache
    def voxels() -> Any:
        if not zipped:
            return image.dataobj.reshape(shape)
        # A gzip stream cannot be entered midway, and only a read to its end verifies the checksum.
        with gzip.open(path) as stream:
            data = stream.read(size + _MOST_PADDING)
        if len(data) == size + _MOST_PADDING:
            raise ValueError("it holds far more than its header says")
        return np.asanyarray(image.from_bytes(data).dataobj).reshape(shape)

    def read(box: Box) -> NDArray:
        with decoding(path):
            block = voxels()[box]
        # Single precision holds all that 16 scaled bits do, and is what ITK, and so PyRadiomics, reads them as.
        return block.astype(np.float32) if block.dtype.kind == "f" and image.get_data_dtype().itemsize <= 2 else block

    return Volume(Grid(shape, affine, by_itk=partial(geometry, path)), read)


def write_nifti(volume: Volume, path: Path) -> None:
    affine = _RAS_TO_LPS @ volume.grid.affine
    image = nib.Nifti1Image(volume.array, affine)
    # A qform cannot hold shear, and a reader that prefers it would be misled.
    image.set_qform(affine, code="scanner" if volume.grid.squared() is volume.grid else "unknown")
    image.set_sform(affine, code="scanner")
    image.header.set_xyzt_units("mm")
    with atomic(path) as draft:
        nib.save(image, draft)


def _lps_affine(image: Any, path: Path) -> NDArray:
    header = image.header
    if header["sform_code"] == 0 and header["qform_code"] == 0:
        warn(f"{path.name} records no position or orientation; its axes were taken as left, back and up.")
        affine = np.diag([*header["pixdim"][1:4], 1.0])
    else:
        affine = _RAS_TO_LPS @ image.affine
    affine[:3] *= _MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)
    return affine
