"""From an image and a mask to PyRadiomics' columns."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from radlore.core.cohort import Modality
from radlore.core.errors import warn
from radlore.core.grid import Grid
from radlore.core.margins import ring
from radlore.core.volume import Mask, Volume
from radlore.radiomics.engine import require_texture, with_undefined_noted
from radlore.radiomics.formulas import Features
from radlore.radiomics.layout import Layout
from radlore.radiomics.pyradiomics import shape
from radlore.radiomics.pyradiomics.classes import of_values
from radlore.radiomics.pyradiomics.images import derived
from radlore.radiomics.pyradiomics.parameters import Parameters
from radlore.radiomics.pyradiomics.preparation import prepare, require_size, resegmented
from radlore.radiomics.region import Region


def extract(image: Volume, mask: Mask, parameters: Parameters, modality: Modality) -> Features:
    """Every lesion gets the same columns. Where PyRadiomics would leave one out, it is NaN, with a warning."""
    image, region = _region(image, mask, parameters)
    classes = {name: chosen for name, chosen in parameters.classes.items() if not name.startswith("shape")}
    with np.errstate(divide="ignore", invalid="ignore"):
        features = _shapes(region, parameters)
        for kind, setting in parameters.images.items() if classes else ():
            for label, voxels in derived(image, region.box, kind, setting):
                found = {}
                if voxels is None:
                    warn(f"The image is too small for {label}.")
                else:
                    each = replace(region, intensities=voxels)
                    if kind == "Original" and not setting.binCount:
                        require_texture(each, setting.binWidth, modality)
                    found = dict(of_values(each, classes, setting))
                for name, chosen in classes.items():
                    features |= _named(f"{label}_{name}", chosen, found.get(name, {}))
    return with_undefined_noted(features, region)


def _region(image: Volume, mask: Mask, parameters: Parameters) -> tuple[Volume, Region]:
    setting = parameters.setting
    image, mask = prepare(image, ring(mask, *parameters.between_mm) if parameters.between_mm else mask, setting)
    inside = resegmented(image, mask, setting)
    require_size(inside, setting)
    # PyRadiomics crops the whole mask to the re-segmented one's box, and ignores the axes' directions.
    whole = inside.voxels if setting.resegmentShape or inside is mask else mask.as_volume().read(inside.box) > 0
    scan = Volume(Grid.axial(image.grid.shape, image.grid.spacing_mm), image.read)
    layout = Layout.of(whole, inside.voxels, max(max(each.distances) for each in parameters.images.values()))
    return image, Region(scan, inside.box, image.read(inside.box), layout)


def _shapes(region: Region, parameters: Parameters) -> Features:
    features: Features = {}
    across = 2 - parameters.setting.force2Ddimension
    if chosen := parameters.classes.get("shape"):
        features |= _named("original_shape", chosen, shape.solid(region))
    if chosen := parameters.classes.get("shape2D"):
        if region.shape.shape[across] == 1:
            found = shape.flat(region.shape.squeeze(across), np.delete(region.grid.spacing_mm, across))
        else:
            found = {}
            warn("shape2D is for a region of one slice.")
        features |= _named("original_shape2D", chosen, found)
    return features


def _named(prefix: str, chosen: Mapping[str, str], found: Features) -> Features:
    return {f"{prefix}_{name}": float(found[tag]) if found else math.nan for name, tag in chosen.items()}
