"""From any cohort to NIfTI."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from radlore.core.cohort import MODALITIES, UNUSABLE, Cohort, Modality
from radlore.core.errors import DataError, warn
from radlore.core.resample import resample, resample_mask
from radlore.core.volume import Volume
from radlore.io.lesions import Outcome, map_lesions, outcome_table
from radlore.io.nifti import write_nifti
from radlore.io.results import write_table
from radlore.io.scans import Scans
from radlore.io.tables import CohortSource, read_cohort
from radlore.workflows.outputs import file_stem, finishing, is_unfinished, prepare_table

# Columns that say where the originals are, and mean nothing beside the copies.
_SPENT = ["mask", "roi", "roi_number", "component", "registration", *MODALITIES, *(f"{m}_series" for m in MODALITIES)]


def convert(
    cohort: CohortSource, folder: str | Path, *, jobs: int | None = None, overwrite: bool = False
) -> pd.DataFrame:
    """Write each scan once (PET in SUV, aligned with the CT), a mask per lesion, and their cohort.csv."""
    folder, source = Path(folder).absolute(), read_cohort(cohort)
    for name in ("cohort.csv", "images", "masks"):
        if (folder / name).exists() and not (overwrite or is_unfinished(folder, "convert")):
            raise DataError(f"{folder} already holds {name}. Choose another folder, or pass --overwrite.")
    prepare_table(folder / "cohort.csv", cohort)
    lesions, written = source.lesions, {(folder / name).resolve() for name in ("images", "masks")}
    inputs = (path for e in lesions for path in (e.mask, *(image.path for image in e.images.values())) if path)
    if any(path.resolve().parent in written for path in inputs):
        raise DataError(f"The cohort's own files are in {folder}, and would be replaced. Choose another folder.")

    with finishing(folder, "convert"):
        outcomes = map_lesions(partial(_convert_lesion, folder), lesions, jobs=jobs, description="Converting")
        write_table(table := _table(source, outcomes), folder / "cohort.csv")
    return table


def _table(source: Cohort, outcomes: list[Outcome]) -> pd.DataFrame:
    values = pd.DataFrame([outcome.value or {} for outcome in outcomes])
    table = outcome_table(outcomes, values.reindex(columns=list(dict.fromkeys([*source.modalities, "mask", *values]))))
    table["status"] = [f"{UNUSABLE}{o.error}" if o.value is None else o.value.get("problem", "ok") for o in outcomes]
    table = table.drop(columns="problem", errors="ignore")
    kept = source.table.drop(columns=[*_SPENT, *table], errors="ignore")
    # A status column that is not radlore's own is clinical data.
    if source.has("status") and not source.has("warnings"):
        kept["clinical_status"] = source.table["status"]
    return table.join(kept)


def _convert_lesion(folder: Path, scans: Scans) -> dict[str, str]:
    lesion, mask = scans.lesion, scans.mask
    row = {"mask": f"masks/{file_stem(lesion.row, lesion.patient, lesion.name)}.nii.gz"}
    for modality in lesion.images:
        try:
            image = scans.image(modality)
            image.require_no_gap(mask)
        except DataError as error:
            if modality == scans.reference:
                raise
            # The cell names a file that is not there, so that nothing mistakes this for a patient without one.
            row |= {
                modality: f"images/not-converted_{modality}.nii.gz",
                "problem": f"{modality.upper()} unresolved: {error}",
            }
            continue
        if image.grid.squared() is not image.grid:
            warn(f"The {modality} has a tilted gantry, which few programs read from NIfTI; it was resampled.")
        name = f"images/{file_stem(lesion.row, lesion.patient)}_{modality}.nii.gz"
        row[modality] = scans.once(("converted", image), partial(_write_image, image, modality, folder, name))
        row |= image.acquisition.protocol if image.acquisition else {}
    write_nifti(resample_mask(mask, mask.grid.squared()).as_volume(), folder / row["mask"])
    return row | dict(lesion.protocol)


def _write_image(image: Volume, modality: Modality, folder: Path, name: str) -> str:
    grid = image.grid.squared()
    voxels = (
        image.array if grid is image.grid else resample(image, grid, "linear", fill=-1000 if modality == "ct" else 0)
    )
    with np.errstate(invalid="ignore"):
        whole = voxels.astype(np.int16)
    write_nifti(Volume.from_array(whole if (whole == voxels).all() else voxels.astype(np.float32), grid), folder / name)
    return name
