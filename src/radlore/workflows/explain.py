"""Saliency maps: which voxels a model's output is most sensitive to."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt

from radlore.core.errors import warn
from radlore.core.grid import Grid
from radlore.core.resample import resample
from radlore.core.volume import Volume
from radlore.io.lesions import map_lesions, outcome_table
from radlore.io.nifti import write_nifti
from radlore.io.results import write_table
from radlore.io.scans import Scans
from radlore.io.tables import CohortSource
from radlore.models.contract import Explainer, Model
from radlore.models.fitting import computing
from radlore.models.loading import load_model
from radlore.nets.devices import choose_device
from radlore.report.overlay import overlay
from radlore.report.planes import saliency_for_display
from radlore.runtime.atomic import atomic
from radlore.workflows.inputs import new_patients
from radlore.workflows.outputs import file_stem, prepare_table

AROUND_MM = 10.0


def explain(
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
    """Write each lesion's saliency as NIfTI and as a picture, and saliency.csv with where it lies."""
    folder = Path(folder)
    model = load_model(model) if isinstance(model, str | Path) else model
    lesions = new_patients(cohort, folder, roi, clinical, values, jobs)
    with computing(jobs):
        explainer = model.explainer(lesions, choose_device(device))
    prepare_table(folder / "saliency.csv", cohort)
    # The maps of an earlier run would pass for this one's.
    for stale in list(folder.glob("[0-9][0-9][0-9][0-9]*_saliency.nii.gz")):
        stale.unlink()
        stale.with_name(f"{stale.name.rsplit('_', 2)[0]}.png").unlink(missing_ok=True)
    with computing(jobs):
        # The networks already use every core, so lesions take turns.
        work = partial(_explain_lesion, explainer, folder)
        outcomes = map_lesions(work, lesions.lesions, jobs="here", description="Explaining", refused=explainer.refused)
    table = outcome_table(outcomes, pd.DataFrame([outcome.value or {} for outcome in outcomes]))
    write_table(table, folder / "saliency.csv")
    return table


def _explain_lesion(explainer: Explainer, folder: Path, scans: Scans) -> dict[str, object]:
    saliency, stem = explainer.explain(scans), file_stem(scans.lesion.row, scans.lesion.patient, scans.lesion.name)
    grid, files = saliency.grid, {}
    for modality, gradient in saliency.gradients.items():
        files[f"{modality}_map"] = f"{stem}_{modality}_saliency.nii.gz"
        on_scan = _on_grid(Volume.from_array(gradient, grid), scans.image(modality).grid)
        write_nifti(replace(on_scan, grid=scans.as_stored(modality).grid), folder / files[f"{modality}_map"])

    ct = scans.image("ct")
    maps = {
        f"Saliency to {m.upper()}, relative": saliency_for_display(g, grid.spacing_mm)
        for m, g in saliency.gradients.items()
    }
    with atomic(folder / f"{stem}.png") as draft:
        overlay(ct, scans.mask, grid, maps, str(scans.lesion)).save(draft, compress_level=1)

    magnitude = np.abs(list(saliency.gradients.values())).sum(axis=0)
    if not magnitude.any():
        warn("No small change of the images moves the networks' output, so the map is blank.")
    distance_mm = distance_transform_edt(
        resample(scans.mask.as_volume(), grid, "nearest") == 0, sampling=grid.spacing_mm
    )
    zones = {"inside": distance_mm == 0, "around": (distance_mm > 0) & (distance_mm <= AROUND_MM)}
    zones["beyond"] = distance_mm > AROUND_MM
    zones["off_scan"] = ~ct.grid.contains(grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1)))
    return {
        **{f"share_{name}": magnitude[zone].sum() / magnitude.sum() for name, zone in zones.items()},
        **{f"voxels_{name}": zones[name].mean() for name in ("inside", "around")},
        **files,
        "picture": f"{stem}.png",
    }


def _on_grid(patch: Volume, grid: Grid) -> Volume:
    voxels, box = np.zeros(grid.shape, np.float32, order="F"), grid.box_around(patch.grid)
    voxels[box] = resample(patch, grid.crop(box), "linear")
    return Volume.from_array(voxels, grid)
