"""New patients, from a cohort table or straight from an export."""

from collections.abc import Mapping
from pathlib import Path

from radlore.core.cohort import Cohort
from radlore.core.errors import DataError, listed
from radlore.io.results import write_table
from radlore.io.tables import CohortSource, read_cohort
from radlore.workflows.outputs import prepare_folder


def new_patients(
    source: CohortSource,
    folder: Path,
    roi: str | None,
    clinical: str | Path | None,
    values: Mapping[str, str] | None,
    jobs: int | None,
) -> Cohort:
    """For an export, the files that were not used are listed in the folder, as is what a sheet leaves unmatched."""
    if not (isinstance(source, str | Path) and (Path(source).is_dir() or Path(source).suffix.lower() == ".zip")):
        cohort = read_cohort(source)
        if roi is not None or clinical is not None:
            raise DataError("--roi and --clinical are for an export. A table has its own columns: edit those.")
        return cohort.with_values(values or {})
    from radlore.workflows.index import index

    found = index(source, roi=roi, clinical=clinical, jobs=jobs)
    if roi is None and found.table.query("roi != ''")["patient"].duplicated().any():
        raise DataError(
            f"The export has several structures a patient: {listed(found.structures['name'])}. Choose with --roi."
        )
    prepare_folder(folder)
    write_table(found.skipped, folder / "skipped.csv")
    if clinical is not None:
        write_table(found.unmatched, folder / "unmatched.csv")
    return found.cohort.with_values(values or {})
