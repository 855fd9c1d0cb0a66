"""Discretised grey levels, laid out so that a kernel reaches any neighbour by one addition."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.radiomics.settings import MAX_GREY_LEVELS, Processing

# One of each pair of opposite neighbours.
DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


@dataclass(frozen=True, eq=False)
class Levels:
    """Levels 1 to `count` in a flat array, with 0 outside the region and in a border round it.

    `at` lists the region's positions in `flat`, and `steps` the offset to the neighbour in each direction.
    Offsets are positive and positions unsigned, which spares the kernels numba's check for negative indices.
    """

    flat: NDArray
    at: NDArray
    steps: NDArray
    count: int

    @classmethod
    def lay_out(cls, levels: NDArray, inside: NDArray, border: int = 1) -> Levels:
        padded = np.zeros([n + 2 * border for n in inside.shape], np.uint16)
        padded[(slice(border, -border),) * 3][inside] = levels
        flat = padded.ravel()
        steps = DIRECTIONS @ padded.strides // padded.itemsize
        return cls(flat, np.flatnonzero(flat).astype(np.uint64), steps.astype(np.uint64), int(levels.max()))

    @property
    def neighbours(self) -> int:
        return 2 * len(self.steps)


def discretise(values: NDArray, processing: Processing) -> dict[str, NDArray]:
    """The grey levels of `values`, by the suffix that their columns carry."""
    if processing.binning == "count":
        several = len(processing.bin_counts) > 1
        return {f"_n{n}" if several else "": by_count(values, n) for n in processing.bin_counts}
    if processing.binning == "width":
        width, start = processing.bin_width, processing.range[0]
        levels = np.floor((values - (start if np.isfinite(start) else values.min() // width * width)) / width) + 1
    elif values.min() < 1 or (values != values.round()).any():
        raise DataError("Without binning, intensities must be whole numbers from 1. Choose a binning.", "bad binning")
    else:
        levels = values
    if levels.max() > MAX_GREY_LEVELS:
        raise DataError(
            f"Intensities from {values.min():.4g} to {values.max():.4g} give {levels.max():.0f} grey levels, over "
            f"the limit of {MAX_GREY_LEVELS}. Check the image's units, or widen the bins.",
            "bad binning",
        )
    return {"": np.maximum(levels, 1).astype(np.uint16)}


def by_count(values: NDArray, count: int) -> NDArray:
    low, high = values.min(), values.max()
    # Interpolating a flat region leaves rounding noise, which must not be stretched into texture.
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        return np.ones(len(values), np.uint16)
    return np.minimum(count * (values - low) / (high - low) + 1, count).astype(np.uint16)
