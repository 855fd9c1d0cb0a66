"""Scoring new patients."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from radlore.core.errors import DataError
from radlore.io.results import write_table
from radlore.io.tables import CohortSource, read_cohort
from radlore.models.contract import Model
from radlore.models.loading import load_model
from radlore.workflows.outputs import prepare_table


def predict(
    model: Model | str | Path,
    cohort: CohortSource,
    folder: str | Path,
    *,
    values: Mapping[str, str] | None = None,
    device: str | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Write predictions.csv to the folder. `values` fills columns that the table lacks or leaves empty."""
    folder, lesions = Path(folder), read_cohort(cohort).with_values(values or {})
    if (folder / "splits.csv").exists() or (folder / "model.json").exists():
        raise DataError(f"{folder} belongs to a training run, whose files must stay. Choose another folder.")
    model = load_model(model) if isinstance(model, str | Path) else model
    prepare_table(folder / "predictions.csv", cohort)
    table = model.predict(lesions, device=device, jobs=jobs)
    write_table(table, folder / "predictions.csv")
    return table
