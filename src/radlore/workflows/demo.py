"""The whole product, on synthetic patients."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from radlore.core.errors import DataError
from radlore.models.contract import Model, Recipe
from radlore.models.deep_profiler.recipe import DeepProfiler
from radlore.models.nodes.recipe import NodeClassifier
from radlore.runtime.atomic import write_text
from radlore.runtime.progress import log
from radlore.synthetic.dicom import write_export
from radlore.synthetic.lung import lung_patients
from radlore.synthetic.neck import neck_patients
from radlore.synthetic.patient import Patient
from radlore.workflows.check import check
from radlore.workflows.explain import explain
from radlore.workflows.index import index
from radlore.workflows.outputs import prepare_folder
from radlore.workflows.predict import predict
from radlore.workflows.train import train

_NOTICE = "SYNTHETIC.txt"


def demo(
    folder: str | Path = "radlore-demo", *, seed: int = 0, device: str | None = None, jobs: int | None = None
) -> dict[Path, Model]:
    """Make synthetic exports, then index, train, check, predict and explain. Returns the models by folder."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    if any(folder.glob("*")) and not (folder / _NOTICE).exists():
        raise DataError(f"{folder} holds files that are not the demo's. Choose a new folder.")
    prepare_folder(folder)
    write_text(folder / _NOTICE, "Every patient here is synthetic. 'radlore demo' replaces these files.\n")

    parts: dict[str, tuple[Callable[..., Iterator[Patient]], int, str, Recipe]] = {
        "lung": (
            lung_patients,
            200,
            "GTV*",
            DeepProfiler(
                "days",
                "failed",
                competing="died_first",
                covariates="age,stage",
                centre="centre",
                folds=3,
                settings="small",
            ),
        ),
        "neck": (neck_patients, 80, "LN*", NodeClassifier("malignant", site="site", folds=3, settings="small")),
    }
    runs = {}
    for name, (patients, count, roi, recipe) in parts.items():
        log.info("Making a synthetic %s export of %d patients.", name, count)
        here = folder / name
        for export, people in {"export": patients(count, rng), "new-export": patients(2, rng, "NEW")}.items():
            shutil.rmtree(here / export, ignore_errors=True)
            write_export(people, here / export, here / f"{export}.xlsx", rng)
        found = index(
            here / "export", here / "cohort.csv", roi=roi, clinical=here / "export.xlsx", jobs=jobs, overwrite=True
        )
        model = runs[here / "run"] = train(
            recipe, found.cohort, here / "run", seed=seed, device=device, jobs=jobs, overwrite=True
        )
        new = index(here / "new-export", roi=roi, clinical=here / "new-export.xlsx", jobs=jobs).cohort
        check(new, here / "review", jobs=jobs)
        predict(model, new, here / "scores", device=device, jobs=jobs)
        explain(model, new, here / "maps", device=device, jobs=jobs)
    return runs
