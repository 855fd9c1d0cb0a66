"""Radiomic features of a cohort."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from radlore.core.cohort import Cohort, Lesion, Modality
from radlore.core.errors import DataError
from radlore.core.nudges import NUDGES
from radlore.io.images import is_dicom
from radlore.io.lesions import map_lesions, outcome_table
from radlore.io.remembering import remembered
from radlore.io.results import write_table
from radlore.io.scans import Scans
from radlore.io.settings_files import resolve, to_toml
from radlore.io.tables import CohortSource, read_cohort
from radlore.radiomics.formulas import Features
from radlore.radiomics.presets import PRESETS
from radlore.radiomics.pyradiomics.parameters import Parameters
from radlore.runtime.atomic import write_text
from radlore.workflows.features import Chosen, extract
from radlore.workflows.outputs import is_same_file, prepare_table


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
    chosen, table, lesions = _prepared(cohort, output, settings, margin_mm, ring_mm, each_label, jobs)
    return _measured(table, lesions, chosen, output, jobs)


def feature_stability(
    cohort: CohortSource,
    output: str | Path | None = None,
    *,
    settings: Chosen | str | Path = "ibsi",
    margin_mm: float | None = None,
    ring_mm: tuple[float, float] | None = None,
    each_label: bool = False,
    jobs: int | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What `cohort_features` gives, and each feature's ICC over the contours as drawn, shifted, grown and shrunk.

    With `output`, the second table is written beside the first, as NAME.stability.csv.
    """
    from radlore.workflows.stability import feature_iccs

    chosen, table, lesions = _prepared(cohort, output, settings, margin_mm, ring_mm, each_label, jobs)
    found = _measured(table, lesions, chosen, output, jobs)
    moved = _measured(table, [replace(e, nudge=nudge) for e in lesions for nudge in NUDGES], chosen, None, jobs)
    iccs = feature_iccs(found, moved)
    if output is not None:
        write_table(iccs, Path(output).with_suffix(".stability.csv"))
    return found, iccs


def _prepared(
    cohort: CohortSource,
    output: str | Path | None,
    settings: Chosen | str | Path,
    margin_mm: float | None,
    ring_mm: tuple[float, float] | None,
    each_label: bool,
    jobs: int | None,
) -> tuple[Chosen, Cohort, list[Lesion]]:
    chosen, table = (given := resolve(settings, PRESETS)), read_cohort(cohort)
    if margin_mm is not None or ring_mm is not None:
        chosen = chosen.changed(margin_mm=margin_mm or 0.0, ring_mm=ring_mm or ())
    if output is not None:
        for table_path in (Path(output), Path(output).with_suffix(".stability.csv")):
            prepare_table(table_path, cohort)
        if chosen != given and is_same_file(Path(output).with_suffix(".settings.toml"), settings):
            raise DataError(f"The settings saved beside {output} would replace {settings}. Choose another name.")
    if each_label:
        return chosen, table, _by_label(table.lesions, jobs)
    if isinstance(chosen, Parameters):
        return chosen, table, _labelled_as_pyradiomics_would(table, chosen.setting.label)
    return chosen, table, table.lesions


def _measured(
    cohort: Cohort, lesions: list[Lesion], settings: Chosen, output: str | Path | None, jobs: int | None
) -> pd.DataFrame:
    tables = [_of_modality(cohort, lesions, modality, settings, jobs) for modality in cohort.modalities]
    found = pd.concat([t for t in tables if len(t)]).sort_index(kind="stable")
    if output is not None:
        _save(settings, Path(output).with_suffix(".settings.toml"))
        write_table(found, Path(output))
    return found


def _save(settings: Chosen, path: Path) -> None:
    """A file that says the same already stays, since it may be the input, with the user's comments."""
    with suppress(DataError):
        if path.is_file() and resolve(path, PRESETS) == settings:
            return
    write_text(path, to_toml(settings))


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
    work = remembered(partial(_of_lesion, modality, settings), [modality])
    outcomes = map_lesions(work, lesions, jobs=jobs, description=f"Features of {modality}")
    found = {i: outcome.value for i, outcome in enumerate(outcomes) if outcome.value}
    values = np.array([list(row.values()) for row in found.values()])
    table = outcome_table(outcomes, pd.DataFrame(values, list(found), list(found[min(found)])) if found else None)
    table.insert(2, "modality", modality)
    return table


def _of_lesion(modality: Modality, settings: Chosen, scans: Scans) -> Features:
    image = scans.image(modality)
    # PyRadiomics resamples onto a grid that starts at the corner of the mask's own.
    return extract(image, scans.mask_as_drawn if isinstance(settings, Parameters) else scans.mask, settings, modality)
