"""Radiomic features of one lesion, or of a cohort."""

from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from radlore.core.cohort import MODALITIES, Cohort, Lesion, Modality
from radlore.core.errors import DataError, listed
from radlore.core.volume import Mask, Volume
from radlore.io.images import is_dicom
from radlore.io.lesions import map_lesions, outcome_table
from radlore.io.results import write_table
from radlore.io.scans import Scans
from radlore.io.settings_files import resolve, to_toml
from radlore.io.tables import CohortSource, read_cohort
from radlore.radiomics import engine
from radlore.radiomics.filters.convolution import remembered
from radlore.radiomics.filters.responses import responses
from radlore.radiomics.formulas import Features
from radlore.radiomics.presets import PRESETS
from radlore.radiomics.pyradiomics import extraction
from radlore.radiomics.pyradiomics.parameters import Parameters
from radlore.radiomics.region import interpolated
from radlore.radiomics.settings import FeatureSettings
from radlore.runtime.atomic import write_text
from radlore.workflows.outputs import prepare_table

Chosen: TypeAlias = FeatureSettings | Parameters


def features(
    image: Volume, mask: Mask, settings: Chosen | str | Path = "ibsi", *, modality: Modality = "ct"
) -> pd.Series:
    """One lesion's features, by IBSI's tags or PyRadiomics' names.

    `modality` chooses the processing: "ct", "pet" or "image".
    """
    found = _extract(image, mask, resolve(settings, PRESETS), _known(modality))
    return pd.Series(np.fromiter(found.values(), float, len(found)), _index(tuple(found)).view(), copy=False)


def response_maps(image: Volume, settings: Chosen | str | Path, *, modality: Modality = "ct") -> dict[str, Volume]:
    """The whole image after interpolation and each of the settings' filters, by the name that starts its columns."""
    chosen = resolve(settings, PRESETS)
    if isinstance(chosen, Parameters) or not chosen.filters:
        raise DataError("The settings have no filter of IBSI's. Add one under [[filters]].")
    scan = remembered(interpolated(image, chosen.processing(_known(modality))))
    found = (response for each in chosen.filters for response in responses(scan, scan.grid.box, each))
    return {name: Volume.from_array(voxels, scan.grid) for name, voxels in found}


def cohort_features(
    cohort: CohortSource,
    output: str | Path | None = None,
    *,
    settings: Chosen | str | Path = "ibsi",
    margin_mm: float | None = None,
    ring_mm: tuple[float, float] | None = None,
    each_label: bool = False,
    jobs: int | None = None,
) -> pd.DataFrame:
    """A row per lesion and modality. With `output`, the table is written there and its settings beside it.

    `margin_mm` or `ring_mm` replaces those settings. With `each_label`, a row with no roi becomes a row for each
    region in its mask.
    """
    chosen, table = resolve(settings, PRESETS), read_cohort(cohort)
    if margin_mm is not None or ring_mm is not None:
        chosen = chosen.changed(margin_mm=margin_mm or 0.0, ring_mm=ring_mm or ())
    if output is not None:
        prepare_table(Path(output), cohort)
    lesions = table.lesions
    if isinstance(chosen, Parameters) and not each_label:
        lesions = _labelled_as_pyradiomics_would(table, chosen.setting.label)
    lesions = _by_label(lesions, jobs) if each_label else lesions
    tables = [_of_modality(table, lesions, modality, chosen, jobs) for modality in table.modalities]
    found = pd.concat([t for t in tables if len(t)]).sort_index(kind="stable")
    if output is not None:
        write_table(found, Path(output))
        write_text(Path(output).with_suffix(".settings.toml"), to_toml(chosen))
    return found


def _known(modality: Modality) -> Modality:
    if modality not in MODALITIES:
        raise DataError(f"The modality {modality!r} is none of {listed(MODALITIES)}. Use 'image' for any other.")
    return modality


@lru_cache(8)
def _index(names: tuple[str, ...]) -> pd.Index:
    """Kept, since making one takes a tenth as long as a small lesion's features."""
    return pd.Index(names)


def _by_label(lesions: list[Lesion], jobs: int | None) -> list[Lesion]:
    """A row whose mask cannot be read stays as it is, and gets that as its status later."""
    unnamed = [lesion for lesion in lesions if lesion.roi is None and lesion.roi_number is None]
    found = {o.lesion.row: o.value for o in map_lesions(_labels, unnamed, jobs=jobs, description="Listing labels")}
    return [each for lesion in lesions for each in found.get(lesion.row) or [lesion]]


def _labels(scans: Scans) -> list[Lesion]:
    lesion = scans.lesion
    return [
        replace(lesion, name=f"{lesion.name} {each.name}".strip(), roi=each.name, roi_number=str(each.number))
        for each in scans.mask_file.structures
    ]


def _labelled_as_pyradiomics_would(cohort: Cohort, default: int) -> list[Lesion]:
    """Beside ct or pet, a column Label may be clinical. It is then not used, and a mask must hold one region."""
    cells = cohort.categories("label") if cohort.has("label") and not cohort.has("roi") else [""] * len(cohort)
    labels = [(cell if cohort.modalities == ("image",) else None) if cell else str(default) for cell in cells]
    return [
        e if e.roi or e.roi_number or e.mask is None or is_dicom(e.mask) else replace(e, roi=label)
        for e, label in zip(cohort.lesions, labels, strict=True)
    ]


def _of_modality(
    cohort: Cohort, lesions: list[Lesion], modality: Modality, settings: Chosen, jobs: int | None
) -> pd.DataFrame:
    # A row without any image is listed once, under the first modality, with that as its status.
    first = modality == cohort.modalities[0]
    lesions = [lesion for lesion in lesions if modality in lesion.images or (first and not lesion.images)]
    work = partial(_of_lesion, modality, settings)
    outcomes = map_lesions(work, lesions, jobs=jobs, description=f"Features of {modality}")
    found = {i: outcome.value for i, outcome in enumerate(outcomes) if outcome.value}
    values = np.array([list(row.values()) for row in found.values()])
    table = outcome_table(outcomes, pd.DataFrame(values, list(found), list(found[min(found)])) if found else None)
    table.insert(2, "modality", modality)
    return table


def _of_lesion(modality: Modality, settings: Chosen, scans: Scans) -> Features:
    image = scans.image(modality)
    # PyRadiomics resamples onto a grid that starts at the corner of the mask's own.
    as_drawn = isinstance(settings, Parameters) and not scans.mask_file.dicom and scans.lesion.component is None
    return _extract(image, scans.structure.mask(None) if as_drawn else scans.mask, settings, modality)


def _extract(image: Volume, mask: Mask, settings: Chosen, modality: Modality) -> Features:
    if isinstance(settings, Parameters):
        return extraction.extract(image, mask, settings, modality)
    return engine.extract(image, mask, settings, modality)
