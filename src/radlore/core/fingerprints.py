"""Hashes that recognise a lesion or a scan again, in any file format and order of axes."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError, collected_warnings
from radlore.core.resample import resample
from radlore.core.volume import Mask, Volume

_LEAST_DISTINCT_VALUES = 50  # a blanker slice could be anyone's


def of_lesion(ct: Volume, mask: Mask) -> str:
    """Of the CT values in and about a mask on its grid."""
    values = _whole(ct.read(mask.box))
    return _digest(np.r_[np.sort(values[mask.voxels]), np.sort(values[~mask.voxels])])


def of_scan(ct: Volume) -> str | None:
    """Of the middle axial slice, whatever is contoured. None if that slice is blank or cannot be read."""
    grid = ct.grid.upright()
    middle = grid.shape[2] // 2
    try:
        with collected_warnings():
            values = _whole(resample(ct, grid.crop((*grid.box[:2], slice(middle, middle + 1))), "nearest"))
    except DataError:
        return None
    return _digest(values) if len(np.unique(values)) >= _LEAST_DISTINCT_VALUES else None


def _whole(values: NDArray) -> NDArray:
    return np.nan_to_num(values).round().astype("<i4")


def _digest(values: NDArray) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()[:24]
