"""A spreadsheet of patients that names no scans."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.core.cells import name_key, to_cell
from radlore.core.cohort import PATIENT_NAMES, Cohort
from radlore.core.errors import DataError
from radlore.io.tables import CohortSource, read_table


def read_records(source: CohortSource, expected: Sequence[str]) -> Cohort:
    """The header is the row with the most of the `expected` names."""
    if isinstance(source, Cohort):
        return source
    frame = source if isinstance(source, pd.DataFrame) else read_table(Path(source), expected, "Correct the name.")
    if frame.empty:
        raise DataError("The table has no rows. Add one row per patient under the header.")
    cells = [[to_cell(value) for value in row] for row in frame.itertuples(index=False)]
    return Cohort(pd.DataFrame(cells, columns=[name_key(name) for name in frame.columns], dtype=object), Path.cwd())


def patients_of(records: Cohort) -> NDArray:
    """Each row's identifier. A row without one is a patient of its own."""
    own = np.array([f"row {number}" for number in records.table.index + 1], dtype=object)
    names = next((records.text(column) for column in PATIENT_NAMES if records.has(column)), own)
    return np.where(names == "", own, names)
