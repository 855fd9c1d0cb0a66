"""radlore evaluate and radlore incidence."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, echo

import radlore as rl
from radlore.cli import options
from radlore.cli.printing import summarise

app = Typer()


@app.command()
def evaluate(
    model: options.Model,
    cohort: options.Cohort,
    folder: options.Folder,
    time: Annotated[str | None, Option(metavar="COL", help="The column of follow-up times.")] = None,
    event: Annotated[str | None, Option(metavar="COL[=VALUE]", help="The column of events.")] = None,
    competing: options.Competing = None,
    competing_time: options.CompetingTime = None,
    censored: options.Censored = None,
    start: options.Start = None,
    dates: options.Dates = None,
    time_unit: Annotated[str | None, Option(metavar="UNIT", help="Of this cohort's times and --horizons.")] = None,
    horizons: options.NewHorizons = None,
    label: Annotated[str | None, Option(metavar="COL[=VALUE]", help="The column of node labels.")] = None,
    benign: options.Benign = None,
    centre: Annotated[str | None, Option(metavar="COL", help="The hospitals, if there are several.")] = None,
    by: options.By = None,
    values: options.Values = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Validate a frozen model and its baselines on another cohort.

    Nothing is refitted, and patients that the model was trained on are refused. The columns and the unit of time are
    those of training, unless they are given.

    \b
    Example:
      radlore evaluate lung other-hospital.csv --by sex,stage -o external
    """
    with rl.show_progress(), rl.cluster(scheduler):
        found = rl.evaluate(
            model,
            cohort,
            folder,
            time=time,
            event=event,
            censored=censored,
            start=start,
            competing=competing,
            competing_time=competing_time,
            time_unit=time_unit,
            horizons=horizons,
            label=label,
            benign=benign,
            centre=centre,
            by=by,
            dates=dates,
            values=options.pairs(values),
            seed=seed,
            device=device,
            jobs=jobs,
        )
    summarise(found, folder, "Frozen model's")
    raise Exit(1 if len(found.excluded) else 0)


@app.command()
def incidence(
    table: Annotated[Path, Argument(metavar="TABLE", help="A row per patient: CSV, TSV or XLSX. No scans are needed.")],
    time: options.Time,
    event: options.Event,
    folder: options.Folder,
    competing: options.Competing = None,
    competing_time: options.CompetingTime = None,
    by: Annotated[str | None, Option(metavar="COL", help="A column whose groups are compared.")] = None,
    censored: options.Censored = None,
    start: options.Start = None,
    dates: options.Dates = None,
    time_unit: options.TimeUnit = "days",
    horizons: options.Horizons = None,
) -> None:
    """Draw cumulative incidence and survival from a spreadsheet.

    \b
    Example:
      radlore incidence trial.xlsx --time days --event recurred --competing died --by site -o curves
    """
    with rl.show_progress():
        found = rl.incidence(
            table,
            folder,
            time=time,
            event=event,
            censored=censored,
            start=start,
            dates=dates,
            competing=competing,
            competing_time=competing_time,
            time_unit=time_unit,
            horizons=horizons,
            by=by,
        )
    for horizon in found.metrics["horizons"]:
        echo(f"Cumulative incidence by {horizon:g} {time_unit}: {found.metrics[f'incidence_{horizon:g}']:.1%}")
    for key, name in (("gray", "Gray's test"), ("log_rank", "Log-rank test")):
        if key in found.metrics:
            echo(f"{name}{', robust by patient' * found.metrics[key].clustered}: {found.metrics[key]}")
    summarise(found, folder, "")
    raise Exit(1 if len(found.excluded) else 0)
