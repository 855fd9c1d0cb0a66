"""radlore train."""

from typing import Annotated

from typer import Option, Typer

import radlore as rl
from radlore.cli import options
from radlore.cli.printing import summarise_run

app = Typer(help="Train a model, validate it by patient, and write its report.", no_args_is_help=True)


@app.command()
def outcome(
    cohort: options.Cohort,
    time: options.Time,
    event: options.Event,
    run: options.Run,
    competing: options.Competing = None,
    competing_time: options.CompetingTime = None,
    covariates: Annotated[
        list[str] | None, Option(metavar="A,B", help="Clinical columns to join with the image score.")
    ] = None,
    censored: options.Censored = None,
    start: options.Start = None,
    dates: options.Dates = None,
    centre: Annotated[str | None, Option(metavar="COL", help="Stratifies folds and risk sets.")] = None,
    split_by: options.SplitBy = None,
    by: options.By = None,
    time_unit: options.TimeUnit = "days",
    horizons: options.Horizons = None,
    start_from: options.StartFrom = None,
    folds: options.Folds = 5,
    epochs: options.Epochs = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Deep Profiler: time to an event, from CT and tumour contour.

    Rows with no follow-up at all help to learn the features. Presets: default; paper (the published recipe); small (a
    reduced network, for a quick trial).

    \b
    Examples:
      radlore train outcome cohort.csv --time days --event vital=dead -o lung
      radlore train outcome cohort.csv --time days --event status=1 --competing status=2 --covariates age,stage -o lung
      radlore train outcome cohort.csv --start rt --time relapse,death,last_seen --event relapse -o lung
    """
    recipe = rl.DeepProfiler(
        time,
        event,
        censored=censored,
        start=start,
        dates=dates,
        competing=competing,
        competing_time=competing_time,
        covariates=covariates,
        horizons=horizons,
        centre=centre,
        split_by=split_by,
        by=by,
        start_from=start_from,
        time_unit=time_unit,
        folds=folds,
        epochs=epochs,
        settings=settings,
    )
    with rl.show_progress(), rl.cluster(scheduler):
        model = rl.train(recipe, cohort, run, seed=seed, device=device, jobs=jobs, overwrite=overwrite)
    summarise_run(model, run)


@app.command()
def nodes(
    cohort: options.Cohort,
    label: Annotated[str, Option(metavar="COL[=VALUE]", help="A column of 0 and 1, or one and its malignant value.")],
    run: options.Run,
    benign: options.Benign = None,
    site: Annotated[str | None, Option(metavar="COL", help="Disease sites; each gets a CT-only model.")] = None,
    site_group: Annotated[list[str] | None, Option(metavar="A+B", help="Sites that share one. Repeatable.")] = None,
    centre: Annotated[str | None, Option(metavar="COL", help="Stratifies folds.")] = None,
    covariates: Annotated[
        list[str] | None, Option(metavar="A,B", help="Clinical columns for a baseline to compare with.")
    ] = None,
    split_by: options.SplitBy = None,
    dates: options.Dates = None,
    by: options.By = None,
    start_from: options.StartFrom = None,
    folds: options.Folds = 5,
    epochs: options.Epochs = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """The lymph-node classifier: malignancy, from CT or PET-CT.

    Rows with an empty label are scored and never trained on. Presets: default; paper (the trial's network, which
    needs a GPU); small (a reduced network and search, for a quick trial).

    \b
    Example:
      radlore train nodes cohort.csv --label malignant --site site --site-group larynx+hypopharynx -o nodes
    """
    recipe = rl.NodeClassifier(
        label,
        benign=benign,
        site=site,
        site_groups=tuple(site_group or ()),
        centre=centre,
        covariates=covariates,
        split_by=split_by,
        dates=dates,
        by=by,
        start_from=start_from,
        folds=folds,
        epochs=epochs,
        settings=settings,
    )
    with rl.show_progress(), rl.cluster(scheduler):
        model = rl.train(recipe, cohort, run, seed=seed, device=device, jobs=jobs, overwrite=overwrite)
    summarise_run(model, run)
