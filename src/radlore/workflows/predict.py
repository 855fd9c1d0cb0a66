"""Scoring new patients."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from radlore.core.errors import DataError
from radlore.io.images import is_dicom
from radlore.io.results import write_table
from radlore.io.tables import CohortSource
from radlore.models.contract import Model
from radlore.models.loading import load_model
from radlore.workflows.inputs import new_patients
from radlore.workflows.outputs import prepare_table


def predict(
    model: Model | str | Path,
    cohort: CohortSource,
    folder: str | Path,
    *,
    roi: str | None = None,
    clinical: str | Path | None = None,
    values: Mapping[str, str] | None = None,
    device: str | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Write predictions.csv to the folder and, for DICOM, a structure set and a report per scan in dicom/.

    `cohort` may be an export, from which `roi` picks structures and to which `clinical` is joined, as in `index`.
    `values` fills columns that the table lacks or leaves empty.
    """
    folder = Path(folder)
    if (folder / "splits.csv").exists():
        raise DataError(f"{folder} belongs to a training run, whose files must stay. Choose another folder.")
    model = load_model(model) if isinstance(model, str | Path) else model
    lesions = new_patients(cohort, folder, roi, clinical, values, jobs)
    prepare_table(folder / "predictions.csv", cohort)
    table = model.predict(lesions, device=device, jobs=jobs)
    if (folder / "dicom").is_dir():
        from radlore.workflows.dicom_results import remove_dicom_results

        remove_dicom_results(folder)
    if any("ct" in lesion.images and is_dicom(lesion.images["ct"].path) for lesion in lesions.lesions):
        from radlore.workflows.dicom_results import write_dicom_results

        table = write_dicom_results(lesions.lesions, table, folder, jobs)
    write_table(table, folder / "predictions.csv")
    return table
