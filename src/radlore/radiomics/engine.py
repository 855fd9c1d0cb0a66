"""From an image and a mask to named features."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import get_args

import numpy as np

from radlore.core.cohort import Modality
from radlore.core.errors import DataError, listed, warn
from radlore.core.units import UNIT_CHECKS
from radlore.core.volume import Mask, Volume
from radlore.radiomics import texture
from radlore.radiomics.autocorrelation import autocorrelation
from radlore.radiomics.axial import axial_section
from radlore.radiomics.catalogue import EXTRAS
from radlore.radiomics.enclosures import enclosures
from radlore.radiomics.filters.convolution import remembered
from radlore.radiomics.filters.responses import responses
from radlore.radiomics.filters.settings import FilteredFamily
from radlore.radiomics.formulas import Features
from radlore.radiomics.intensity import histogram, statistics
from radlore.radiomics.levels import Bins, Levels, is_flat
from radlore.radiomics.morphology import morphology
from radlore.radiomics.peaks import peaks
from radlore.radiomics.region import Region, prepare
from radlore.radiomics.settings import FeatureSettings, Processing
from radlore.radiomics.volume_histogram import volume_histogram

_BINNED = texture.FAMILIES | {"ih"}
_WIDEST_SUV_BIN = 5.0

# Once glibc has freed a block this large, it reuses smaller ones instead of asking the system to map and clear them
# for every lesion, which took a quarter of a large one's time. No page of this block is ever touched.
np.empty(32_000_000, np.uint8)

Found = Iterator[tuple[str, str, Features]]  # a family, the suffix of its columns, and its features


def extract(image: Volume, mask: Mask, settings: FeatureSettings, modality: Modality) -> Features:
    """Every feature that the settings ask for. One that the region does not define is NaN, with a warning."""
    processing = settings.processing(modality)
    region = prepare(image, mask, processing, settings.between_mm, max(*settings.distances, settings.neighbourhood))
    if processing.check_units and modality in UNIT_CHECKS:
        UNIT_CHECKS[modality](image, mask)
    if processing.binning == "width" and _BINNED.intersection(settings.families):
        require_texture(region, processing.bin_width, modality)
    if (
        modality == "pet"
        and processing.ivh_binning == "none"
        and processing.binning != "none"
        and "ivh" in settings.families
    ):
        raise DataError("SUV is not in whole numbers. Set ivh_binning to width or count.", "bad binning")
    # A formula that divides by zero is undefined for this region, which is reported below.
    with np.errstate(divide="ignore", invalid="ignore"):
        features = _named(_of_place(region, settings.families), settings.only)
        features |= _named(_of_values(region, settings.families, processing, settings), settings.only)
        scan = remembered(region.surroundings)
        for each in settings.filters:
            families = each.families or [family for family in settings.families if family in get_args(FilteredFamily)]
            binning = Processing(binning=each.binning, bin_width=each.bin_width, bin_counts=(each.bin_count,))
            for name, response in responses(scan, region.box, each):
                filtered = replace(region, intensities=response)
                features |= _named(_of_values(filtered, families, binning, settings), settings.only, f"{name}_")
    return with_undefined_noted(features, region)


def require_texture(region: Region, bin_width: float, modality: Modality) -> None:
    """Refuse a CT's bins on SUV, and warn of any others that are too wide for the region."""
    low, high = region.ordered[0], region.ordered[-1]
    fact = f"Intensities from {low:.3g} to {high:.3g} have little or no texture in bins of width {bin_width:g}."
    if modality == "pet" and bin_width >= _WIDEST_SUV_BIN and high < 4 * bin_width:
        raise DataError(f"{fact} For SUV, use a width such as 0.25.", "bad binning")
    if high - low < bin_width and not is_flat(low, high):
        warn(fact)


def with_undefined_noted(features: Features, region: Region) -> Features:
    if math.isfinite(sum(features.values())):
        return features
    undefined, count = [name for name, value in features.items() if not math.isfinite(value)], len(region.values)
    if count > 1 and region.ordered[0] == region.ordered[-1]:
        what = "a region of one intensity"
    elif count > 1 and min(region.shape.shape) == 1:
        what = "a region one voxel thick"
    else:
        what = f"this region of {count} voxel(s)"
    warn(f"{len(undefined)} features are undefined for {what}: {listed(undefined, 4)}.")
    return features | dict.fromkeys(undefined, math.nan)


def _of_place(region: Region, families: Collection[str]) -> Found:
    """The families that need to know where the voxels are in the scan."""
    if "morph" in families or "enclosures" in families:
        shape = morphology(region)
        if "morph" in families:
            yield "morph", "", shape
        if "enclosures" in families:
            yield "morph", "", enclosures(region.hull, shape["volume"], shape["area_mesh"])
    if "autocorrelation" in families:
        yield "morph", "", autocorrelation(region)
    if "axial" in families:
        yield "axial", "", axial_section(region.shape, region.grid)
    if "loc" in families:
        yield "loc", "", peaks(region)


def _of_values(region: Region, families: Collection[str], processing: Processing, settings: FeatureSettings) -> Found:
    if "stat" in families:
        yield "stat", "", statistics(region.ordered)
    if "ivh" in families:
        yield "ivh", "", volume_histogram(region.ordered, processing)
    for binning, bins in _binnings(region, processing).items() if _BINNED.intersection(families) else ():
        levels = Levels.lay_out(region.layout, bins(region.values), bins.count)
        if "ih" in families:
            yield "ih", binning, histogram(levels.histogram[1:])
        for family, suffix, found in texture.texture(levels, families, settings):
            yield family, suffix + binning, found


def _binnings(region: Region, processing: Processing) -> dict[str, Bins]:
    """By the suffix that their columns carry."""
    low, high = float(region.ordered[0]), float(region.ordered[-1])
    if processing.binning == "count":
        several = len(processing.bin_counts) > 1
        return {f"_n{n}" if several else "": Bins.of_count(low, high, n) for n in processing.bin_counts}
    if processing.binning == "width":
        return {"": Bins.of_width(low, high, processing.bin_width, processing.range[0])}
    if low < 1 or (region.values != region.values.round()).any():
        raise DataError("Without binning, intensities must be whole numbers from 1. Choose a binning.", "bad binning")
    return {"": Bins.of_width(low, high, 1, 1)}


def _named(found: Found, only: tuple[str, ...], prefix: str = "") -> Features:
    named: Features = {}
    for family, suffix, features in found:
        names, columns = _columns(prefix, family, suffix, tuple(features), only)
        values = features.values() if len(names) == len(features) else map(features.__getitem__, names)
        named.update(zip(columns, map(float, values), strict=True))
    return named


@lru_cache(4096)
def _columns(
    prefix: str, family: str, suffix: str, names: tuple[str, ...], only: tuple[str, ...]
) -> tuple[list[str], list[str]]:
    """The names that are asked for, and their columns."""
    narrowed = any(tag.startswith(f"{family}_") for tag in only)
    kept = [name for name in names if (f"{family}_{name}" in only if narrowed else f"{family}_{name}" not in EXTRAS)]
    return kept, [f"{prefix}{family}_{name}{suffix}" for name in kept]
