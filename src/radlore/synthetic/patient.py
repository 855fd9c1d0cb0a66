"""A synthetic patient, and a cohort of them on disk."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from radlore.core.volume import Volume
from radlore.io.nifti import write_nifti
from radlore.io.results import write_table


@dataclass(frozen=True, eq=False)
class Patient:
    """Label n of `labels` is the lesion named by the nth key of `lesions`, whose values are its clinical data."""

    name: str
    images: dict[str, Volume]
    labels: Volume
    lesions: dict[str, dict[str, object]]


def write_nifti_cohort(patients: Iterable[Patient], table: Path) -> Path:
    """Write the table, and its scans in a folder beside it."""
    rows = []
    for patient in patients:
        paths = {}
        for column, volume in (patient.images | {"mask": patient.labels}).items():
            paths[column] = f"scans/{patient.name}_{column}.nii.gz"
            write_nifti(volume, table.parent / paths[column])
        for label, (lesion, clinical) in enumerate(patient.lesions.items(), start=1):
            rows.append({"patient": patient.name, "lesion": lesion, **paths, "roi": label, **clinical})
    write_table(pd.DataFrame(rows), table)
    return table
