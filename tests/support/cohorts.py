"""Synthetic patients as a cohort of NIfTI files."""

import pandas as pd

from radlore.io.nifti import write_nifti
from radlore.io.results import write_table


def write_nifti_cohort(patients, table):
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
