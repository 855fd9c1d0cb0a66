"""Intensity-volume histogram features (IBSI section 3.5)."""

import math

import numpy as np
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.radiomics.formulas import Features
from radlore.radiomics.levels import Bins
from radlore.radiomics.limits import MAX_HISTOGRAM_STEPS
from radlore.radiomics.settings import Processing


def volume_histogram(ordered: NDArray, processing: Processing) -> Features:
    """Of intensities in ascending order."""
    intensity, below = _steps(ordered, processing)
    volume = 1 - below / len(ordered)  # the share with at least that intensity
    fraction = np.linspace(0, 1, len(intensity)) if len(intensity) > 1 else np.full(1, np.nan)
    v10, v90 = (_first(volume, fraction >= share - 1e-12) for share in (0.1, 0.9))
    i10, i90 = (_first(intensity, volume <= share + 1e-12, intensity[-1]) for share in (0.1, 0.9))
    return {
        "v10": v10,
        "v90": v90,
        "i10": i10,
        "i90": i90,
        "diff_v10_v90": v10 - v90,
        "diff_i10_i90": i10 - i90,
        "auc": np.trapezoid(volume, fraction),
    }


def _steps(ordered: NDArray, processing: Processing) -> tuple[NDArray, NDArray]:
    """The histogram's intensities, and how many voxels lie below each."""
    if processing.ivh_binning == "count":
        bins = Bins.of_count(ordered[0], ordered[-1], processing.ivh_bin_count)
        level = np.arange(1, bins.count + 1, dtype=np.uint16)
        return level.astype(float), bins(ordered).searchsorted(level)
    width = processing.ivh_bin_width if processing.ivh_binning == "width" else 1.0
    start, end = processing.range
    start = start if math.isfinite(start) else ordered[0] // width * width
    span = ((end if math.isfinite(end) else ordered[-1]) - start) / width
    if span > MAX_HISTOGRAM_STEPS:
        raise DataError(
            f"The intensity-volume histogram would have {span:.0f} steps, over the limit of {MAX_HISTOGRAM_STEPS:,}. "
            "Check the image's units, or set ivh_binning.",
            "bad binning",
        )
    binned = processing.ivh_binning == "width"
    # A bin stands for its centre, and the last one is closed at the range's end.
    edges = start + width * np.arange(math.ceil(span) if binned and math.isfinite(end) else math.floor(span) + 1)
    return edges + binned * width / 2, ordered.searchsorted(edges)


def _first(values: NDArray, where: NDArray, otherwise: float = np.nan) -> float:
    return values[where.argmax()] if where.any() else otherwise
