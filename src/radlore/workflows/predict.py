"""Scoring new patients."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import pandas as pd
import torch

from radlore.core.cohort import Cohort
from radlore.core.errors import DataError
from radlore.core.horizons import Horizons
from radlore.io.images import is_dicom
from radlore.io.results import write_table
from radlore.io.tables import CohortSource
from radlore.models.contract import Model
from radlore.models.deep_profiler.model import DeepProfilerModel
from radlore.models.fitting import computing
from radlore.models.loading import load_model
from radlore.nets.devices import choose_device
from radlore.workflows.inputs import new_patients
from radlore.workflows.outputs import finishing, prepare_table
from radlore.workflows.patient_pages import remove_pages, write_pages
from radlore.workflows.stability import with_score_stability


def predict(
    model: Model | str | Path,
    cohort: CohortSource,
    folder: str | Path,
    *,
    roi: str | None = None,
    clinical: str | Path | None = None,
    values: Mapping[str, str] | None = None,
    horizons: Horizons = None,
    stability: bool = False,
    pages: bool = True,
    device: str | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Write predictions.csv to the folder, a page per patient in pages/ and, for DICOM, results in dicom/.

    `cohort` may be an export, from which `roi` picks structures and to which `clinical` is joined, as in `index`.
    `values` fills columns that the table lacks or leaves empty. `horizons` replace those of a time-to-event model.
    `stability` also scores each contour shifted, grown and shrunk, and adds how far the result moves.
    """
    folder = Path(folder)
    if (folder / "splits.csv").exists() or (folder / "metrics.json").exists():
        raise DataError(
            f"{folder} belongs to a training run or a report, whose files must stay. Choose another folder."
        )
    model = load_model(model) if isinstance(model, str | Path) else model
    lesions = new_patients(cohort, folder, roi, clinical, values, jobs)
    prepare_table(folder / "predictions.csv", cohort)
    time_unit, score = None, partial(model.predict, device=device, jobs=jobs)
    if isinstance(model, DeepProfilerModel):
        time_unit, score = (
            model.description.time_unit,
            partial(model.predict, horizons=horizons, device=device, jobs=jobs),
        )
    elif horizons is not None:
        raise DataError("--horizons is for a time-to-event model, and this is a node classifier. Leave it out.")
    table = with_score_stability(score(lesions), lesions, score) if stability else score(lesions)
    with finishing(folder, "predict"):
        return _written(model, lesions, table, folder, time_unit, choose_device(device) if pages else None, jobs)


def _written(
    model: Model,
    lesions: Cohort,
    table: pd.DataFrame,
    folder: Path,
    time_unit: str | None,
    pages_on: torch.device | None,
    jobs: int | None,
) -> pd.DataFrame:
    if (folder / "dicom").is_dir():
        from radlore.workflows.dicom_results import remove_dicom_results

        remove_dicom_results(folder)
    if any("ct" in lesion.images and is_dicom(lesion.images["ct"].path) for lesion in lesions.lesions):
        from radlore.workflows.dicom_results import write_dicom_results

        table = write_dicom_results(lesions.lesions, table, folder, jobs, time_unit)
    remove_pages(folder)
    if pages_on is not None:
        with computing(jobs):
            table = write_pages(model, lesions, table, folder, pages_on, time_unit)
    write_table(table, folder / "predictions.csv")
    return table
