"""The whole product, on synthetic patients."""

from pathlib import Path

import numpy as np

from radlore.core.errors import DataError
from radlore.models.contract import Model
from radlore.models.deep_profiler.recipe import DeepProfiler
from radlore.runtime.atomic import write_text
from radlore.runtime.progress import log
from radlore.synthetic.lung import write_lung_cohort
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

    log.info("Deep Profiler, on a synthetic lung cohort")
    lung = folder / "lung"
    cohort = write_lung_cohort(lung / "cohort.csv", 200, rng)
    new = write_lung_cohort(lung / "new-patients.csv", 3, rng, prefix="NEW")
    recipe = DeepProfiler(time="days", event="failed", centre="centre", settings="small")
    model = train(recipe, cohort, lung / "run", seed=seed, device=device, jobs=jobs, overwrite=True)
    predict(model, new, lung / "scores", device=device, jobs=jobs)
    explain(model, new, lung / "maps", device=device, jobs=jobs)
    return {lung / "run": model}
