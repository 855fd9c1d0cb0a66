"""Radiomic features of one lesion, or of a cohort."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from radlore.core.cohort import MODALITIES, Cohort, Modality
from radlore.core.errors import DataError, listed
from radlore.core.volume import Mask, Volume
from radlore.io.lesions import map_lesions, outcome_table
from radlore.io.results import write_table
from radlore.io.scans import Scans
from radlore.io.settings_files import resolve, to_toml
from radlore.io.tables import CohortSource, read_cohort
from radlore.radiomics.engine import extract
from radlore.radiomics.formulas import Features
from radlore.radiomics.settings import PRESETS, FeatureSettings
from radlore.runtime.atomic import write_text
from radlore.workflows.outputs import prepare_table


def features(
    image: Volume, mask: Mask, settings: FeatureSettings | str | Path = "ibsi", *, modality: Modality = "ct"
) -> pd.Series:
    """One lesion's features, by IBSI's tags. `modality` chooses the processing: "ct", "pet" or "image"."""
    if modality not in MODALITIES:
        raise DataError(f"The modality {modality!r} is none of {listed(MODALITIES)}. Use 'image' for any other.")
    return pd.Series(extract(image, mask, resolve(settings, PRESETS), modality))


def cohort_features(
    cohort: CohortSource,
    output: str | Path | None = None,
    *,
    settings: FeatureSettings | str | Path = "ibsi",
    jobs: int | None = None,
) -> pd.DataFrame:
    """A row per lesion and modality. With `output`, the table is written there and its settings beside it."""
    chosen, lesions = resolve(settings, PRESETS), read_cohort(cohort)
    if output is not None:
        prepare_table(Path(output), cohort)
    tables = [_of_modality(lesions, modality, chosen, jobs) for modality in lesions.modalities]
    table = pd.concat([t for t in tables if len(t)]).sort_index(kind="stable")
    if output is not None:
        write_table(table, Path(output))
        write_text(Path(output).with_suffix(".settings.toml"), to_toml(chosen))
    return table


def _of_modality(cohort: Cohort, modality: Modality, settings: FeatureSettings, jobs: int | None) -> pd.DataFrame:
    # A row without any image is listed once, under the first modality, with that as its status.
    first = modality == cohort.modalities[0]
    lesions = [lesion for lesion in cohort.lesions if modality in lesion.images or (first and not lesion.images)]
    work = partial(_of_lesion, modality, settings)
    outcomes = map_lesions(work, lesions, jobs=jobs, description=f"Features of {modality}")
    found = {i: outcome.value for i, outcome in enumerate(outcomes) if outcome.value}
    values = np.array([list(row.values()) for row in found.values()])
    table = outcome_table(outcomes, pd.DataFrame(values, list(found), list(found[min(found)])) if found else None)
    table.insert(2, "modality", modality)
    return table


def _of_lesion(modality: Modality, settings: FeatureSettings, scans: Scans) -> Features:
    return extract(scans.image(modality), scans.mask, settings, modality)
