"""Training a model and writing its run folder."""

from pathlib import Path

from radlore.core.errors import DataError
from radlore.io.tables import CohortSource, read_cohort
from radlore.models import store
from radlore.models.contract import Model, Recipe
from radlore.workflows.model_report import write_validation
from radlore.workflows.outputs import finishing, is_same_file, is_unfinished, prepare_folder, prepare_table

_TABLES = ("predictions", "splits", "excluded")


def train(
    recipe: Recipe,
    cohort: CohortSource,
    run: str | Path,
    *,
    seed: int = 0,
    device: str | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
) -> Model:
    """Fit the recipe, and write the model, its out-of-fold tables, metrics and report to the folder `run`.

    After an interruption, the same call goes on from the last epoch in the cache, and gives the same result.
    """
    run = Path(run)
    if any(is_same_file(place, getattr(recipe, "start_from", None)) for place in (run, run / "model")):
        raise DataError(f"{run} holds the model to start from, which would be lost. Choose another folder.")
    _claim(run, cohort, overwrite)
    lesions = read_cohort(cohort)
    model = recipe.fit(lesions, seed, device=device, jobs=jobs)
    assert model.validation is not None
    _claim(run, cohort, overwrite)  # again, in case another run has finished there meanwhile
    with finishing(run, "train"):
        model.save(run / "model", overwrite=True)
        write_validation(model, model.validation, lesions, run)
    return model


def _claim(run: Path, cohort: CohortSource, overwrite: bool) -> None:
    prepare_folder(run)
    overwrite = overwrite or is_unfinished(run, "train")
    for name in ("model", "report.html", "metrics.json", "figures", *(f"{name}.csv" for name in _TABLES)):
        if (run / name).exists() and not overwrite:
            raise DataError(f"{run} already holds {name}. Choose another folder, or pass --overwrite.")
    for name in _TABLES:
        prepare_table(run / f"{name}.csv", cohort)
    store.require_room(run / "model", overwrite)
