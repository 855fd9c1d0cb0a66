"""The whole product, on synthetic patients."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from radlore.core.errors import DataError
from radlore.models.contract import Model, Recipe
from radlore.models.deep_profiler.recipe import DeepProfiler
from radlore.models.nodes.recipe import NodeClassifier
from radlore.runtime.atomic import write_text
from radlore.runtime.progress import log
from radlore.synthetic.lung import lung_patients
from radlore.synthetic.neck import neck_patients
from radlore.synthetic.patient import Patient, write_nifti_cohort
from radlore.workflows.explain import explain
from radlore.workflows.outputs import prepare_folder
from radlore.workflows.predict import predict
from radlore.workflows.train import train

_NOTICE = "SYNTHETIC.txt"


def demo(
    folder: str | Path = "radlore-demo", *, seed: int = 0, device: str | None = None, jobs: int | None = None
) -> dict[Path, Model]:
    """Make synthetic cohorts, then train, predict and explain. Returns each run's folder and its model."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    if any(folder.glob("*")) and not (folder / _NOTICE).exists():
        raise DataError(f"{folder} holds files that are not the demo's. Choose a new folder.")
    prepare_folder(folder)
    write_text(folder / _NOTICE, "Every patient here is synthetic. 'radlore demo' replaces these files.\n")

    parts: dict[str, tuple[Callable[..., Iterator[Patient]], int, Recipe]] = {
        "lung": (lung_patients, 200, DeepProfiler("days", "failed", centre="centre", settings="small")),
        "neck": (neck_patients, 100, NodeClassifier("malignant", site="site", folds=3, settings="small")),
    }
    runs = {}
    for name, (patients, count, recipe) in parts.items():
        log.info("Making a synthetic %s cohort of %d patients.", name, count)
        cohort = write_nifti_cohort(patients(count, rng), folder / name / "cohort.csv")
        new = write_nifti_cohort(patients(2, rng, "NEW"), folder / name / "new-patients.csv")
        run = folder / name / "run"
        runs[run] = train(recipe, cohort, run, seed=seed, device=device, jobs=jobs, overwrite=True)
        predict(runs[run], new, folder / name / "scores", device=device, jobs=jobs)
        explain(runs[run], new, folder / name / "maps", device=device, jobs=jobs)
    return runs
