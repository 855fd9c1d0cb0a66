"""Radiomic features of one lesion."""

from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from radlore.core.cohort import MODALITIES, Modality
from radlore.core.errors import DataError, listed
from radlore.core.volume import Mask, Volume
from radlore.io.settings_files import resolve
from radlore.radiomics import engine
from radlore.radiomics.filters import convolution
from radlore.radiomics.filters.responses import responses
from radlore.radiomics.formulas import Features
from radlore.radiomics.presets import PRESETS
from radlore.radiomics.pyradiomics import extraction
from radlore.radiomics.pyradiomics.parameters import Parameters
from radlore.radiomics.region import interpolated
from radlore.radiomics.settings import FeatureSettings

Chosen: TypeAlias = FeatureSettings | Parameters


def features(
    image: Volume, mask: Mask, settings: Chosen | str | Path = "ibsi", *, modality: Modality = "ct"
) -> pd.Series:
    """One lesion's features, by IBSI's tags or PyRadiomics' names.

    `modality` chooses the processing: "ct", "pet" or "image".
    """
    found = extract(image, mask, resolve(settings, PRESETS), _known(modality))
    return pd.Series(np.fromiter(found.values(), float, len(found)), _index(tuple(found)).view(), copy=False)


def response_maps(image: Volume, settings: Chosen | str | Path, *, modality: Modality = "ct") -> dict[str, Volume]:
    """The whole image after interpolation and each of the settings' filters, by the name that starts its columns."""
    chosen = resolve(settings, PRESETS)
    if isinstance(chosen, Parameters) or not chosen.filters:
        raise DataError("The settings have no filter of IBSI's. Add one under [[filters]].")
    scan = convolution.remembered(interpolated(image, chosen.processing(_known(modality))))
    found = (response for each in chosen.filters for response in responses(scan, scan.grid.box, each))
    return {name: Volume.from_array(voxels, scan.grid) for name, voxels in found}


def _known(modality: Modality) -> Modality:
    if modality not in MODALITIES:
        raise DataError(f"The modality {modality!r} is none of {listed(MODALITIES)}. Use 'image' for any other.")
    return modality


@lru_cache(8)
def _index(names: tuple[str, ...]) -> pd.Index:
    """Kept, since making one takes a tenth as long as a small lesion's features."""
    return pd.Index(names)


def extract(image: Volume, mask: Mask, settings: Chosen, modality: Modality) -> Features:
    if isinstance(settings, Parameters):
        return extraction.extract(image, mask, settings, modality)
    return engine.extract(image, mask, settings, modality)
