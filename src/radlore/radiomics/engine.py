"""From an image and a mask to named features."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from radlore.core.cohort import Modality
from radlore.core.errors import DataError, listed, warn
from radlore.core.units import UNIT_CHECKS
from radlore.core.volume import Mask, Volume
from radlore.radiomics import texture, wavelet
from radlore.radiomics.axial import axial_section
from radlore.radiomics.formulas import Features
from radlore.radiomics.intensity import statistics
from radlore.radiomics.levels import discretise
from radlore.radiomics.morphology import autocorrelation, morphology
from radlore.radiomics.region import Region, prepare
from radlore.radiomics.settings import FeatureSettings, Processing

# Not part of IBSI, and so given only when `only` names them.
_ON_REQUEST = frozenset({"stat_sd", "stat_sum", "morph_vol_aabb", "cm_inertia"})


def extract(image: Volume, mask: Mask, settings: FeatureSettings, modality: Modality) -> Features:
    """Every feature that the settings ask for. One that the region does not define is NaN, with a warning."""
    processing, bands = settings.processing(modality), settings.wavelet
    region, around = prepare(image, mask, processing, wavelet.reach(bands.name) if bands.families else 0)
    if processing.check_units and modality in UNIT_CHECKS:
        UNIT_CHECKS[modality](image, mask)
    # A formula that divides by zero is undefined for this region, which is reported below.
    with np.errstate(divide="ignore", invalid="ignore"):
        features = _named(_families(region, settings.families, processing, settings), settings.only)
        if bands.families:
            by_count = Processing(bin_counts=(bands.bin_count,))
            for band, filtered in wavelet.bands(around, bands.name):
                found = _families(replace(region, intensities=filtered), bands.families, by_count, settings)
                features |= _named(found, settings.only, prefix=f"wavelet_{band}_")
    if undefined := [name for name, value in features.items() if not math.isfinite(value)]:
        features |= dict.fromkeys(undefined, math.nan)
        warn(f"{len(undefined)} features are undefined for {_describe(region)}: {listed(undefined, 4)}.")
    return features


def _families(
    region: Region, families: Collection[str], processing: Processing, settings: FeatureSettings
) -> Iterator[tuple[str, str, Features]]:
    if "morph" in families:
        yield "morph", "", morphology(region)
    if "autocorrelation" in families:
        yield "morph", "", autocorrelation(region)
    if "axial" in families:
        yield "axial", "", axial_section(region.shape, region.grid)
    if "stat" in families:
        yield "stat", "", statistics(region.values)
    if texture.FAMILIES.intersection(families):
        for binning, levels in discretise(region.values, processing).items():
            for family, suffix, found in texture.texture(levels, region.inside, families, settings):
                yield family, suffix + binning, found


def _named(found: Iterator[tuple[str, str, Features]], only: tuple[str, ...], prefix: str = "") -> Features:
    return {
        f"{prefix}{family}_{name}{suffix}": float(features[name])
        for family, suffix, features in found
        for name in _chosen(family, tuple(features), only)
    }


@cache
def _chosen(family: str, names: tuple[str, ...], only: tuple[str, ...]) -> list[str]:
    asked = {tag.removeprefix(f"{family}_") for tag in only if tag.startswith(f"{family}_")}
    if not asked or "moran_i" in names:
        return [name for name in names if f"{family}_{name}" not in _ON_REQUEST]
    if unknown := asked - set(names):
        raise DataError(f"The setting 'only' names {family}_{min(unknown)}; that family has {listed(names, 30)}.")
    return [name for name in names if name in asked]


def _describe(region: Region) -> str:
    count = len(region.values)
    if count > 1 and np.ptp(region.values) == 0:
        return "a region of one intensity"
    if count > 1 and min(region.shape.shape) == 1:
        return "a region one voxel thick"
    return f"this region of {count} voxel(s)"
