"""A page for each scored patient."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from radlore.core.cohort import Cohort, Lesion
from radlore.core.units import require_suv
from radlore.core.volume import Volume
from radlore.io.lesions import attempt
from radlore.io.scans import Scans
from radlore.models.contract import Explainer, Model
from radlore.report.planes import saliency_for_display
from radlore.report.viewer import Stack, patient_page, stack
from radlore.runtime.atomic import write_text
from radlore.runtime.executor import in_turn
from radlore.workflows.outputs import file_stem


def remove_pages(folder: Path) -> None:
    """An earlier run's would pass for this one's."""
    for stale in list(folder.glob("pages/[0-9][0-9][0-9][0-9]*.html")):
        stale.unlink()


def write_pages(
    model: Model, cohort: Cohort, table: pd.DataFrame, folder: Path, device: torch.device, time_unit: str | None
) -> pd.DataFrame:
    """Returns the table with each row's `page`. A patient with no scored lesion has none."""
    by_patient = defaultdict(list)
    for lesion, row in zip(cohort.lesions, table.to_dict("records"), strict=True):
        by_patient[lesion.patient].append((lesion, {key: value for key, value in row.items() if pd.notna(value)}))
    scored = {name: rows for name, rows in by_patient.items() if any(row["status"] == "ok" for _, row in rows)}
    # The networks already use every core, so patients take turns.
    work = partial(_write_page, model.explainer(cohort, device), time_unit, folder)
    pages = dict(zip(scored, in_turn(work, list(scored.values()), "Writing pages"), strict=True))
    return table.assign(page=[pages.get(patient, "") for patient in table["patient"]])


def _write_page(explainer: Explainer, time_unit: str | None, folder: Path, rows: list[tuple[Lesion, dict]]) -> str:
    shared: dict[object, object] = {}
    lesions = []
    for lesion, row in rows:
        scored = row["status"] == "ok"
        drawn = attempt(partial(_slices, explainer if scored else None), Scans(lesion, shared))
        if scored and drawn.error:
            row["warnings"] += f" It could not be drawn: {drawn.error}"
        lesions.append((row | {"row": lesion.row}, drawn.value))
    name = f"pages/{file_stem(rows[0][0].row, rows[0][0].patient)}.html"
    write_text(folder / name, patient_page(lesions, time_unit))
    return name


def _pet(scans: Scans) -> Volume:
    require_suv(pet := scans.image("pet"), scans.mask)
    return pet


def _slices(explainer: Explainer | None, scans: Scans) -> Stack:
    """A PET that the model does not use may be faulty, and is then left out."""
    pet, heat = attempt(_pet, scans).value, None
    if explainer is not None:
        saliency = explainer.explain(scans)
        magnitude = np.abs(list(saliency.gradients.values())).sum(axis=0)
        heat = Volume.from_array(saliency_for_display(magnitude, saliency.grid.spacing_mm), saliency.grid)
    return stack(scans.image("ct"), scans.mask, pet, heat)
