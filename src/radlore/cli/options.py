"""Arguments that several commands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from radlore.runtime import THREAD_LIMITS


def _limit_libraries(jobs: int | None) -> int | None:
    """They are not loaded yet, and would otherwise start a thread for every core."""
    for name in THREAD_LIMITS if jobs else ():
        os.environ.setdefault(name, str(jobs))
    return jobs


Cohort = Annotated[Path, Argument(metavar="COHORT", help="The table of lesions: CSV, TSV or XLSX.")]
Patients = Annotated[Path, Argument(metavar="COHORT|EXPORT", help="A table of lesions, or a folder or zip of DICOM.")]
Roi = Annotated[
    str | None, Option(metavar="PATTERN", help="An export's structures, as in 'GTV*' or 'LN*,node?'; any case.")
]
Clinical = Annotated[Path | None, Option(metavar="SHEET", help="A sheet to join to an export: CSV, TSV or XLSX.")]
Censored = Annotated[
    str | None, Option(metavar="A,B", help="The values of the event column that mean no event, if several.")
]
Benign = Annotated[
    str | None, Option(metavar="A,B", help="The values of the label column that mean benign, if several.")
]
Start = Annotated[str | None, Option(metavar="COL", help="The start dates. --time then lists columns of end dates.")]
Dates = Annotated[str | None, Option(metavar="ORDER", help="day-first or month-first, where the dates do not show it.")]
Time = Annotated[str, Option(metavar="COL", help="The column of follow-up times.")]
Event = Annotated[str, Option(metavar="COL[=VALUE]", help="A column of 0 and 1, or one and its event value.")]
Competing = Annotated[
    str | None, Option(metavar="COL[=VALUE]", help="An event that rules out the one of interest, such as death.")
]
CompetingTime = Annotated[str | None, Option(metavar="COL", help="Its times, where they are not those of --time.")]
TimeUnit = Annotated[str, Option(metavar="UNIT", help="days, weeks, months or years.")]
Horizons = Annotated[
    str | None, Option(metavar="A,B", help="The times at which to state risks.  [default: 1, 2 and 3 years]")
]
NewHorizons = Annotated[
    str | None, Option(metavar="A,B", help="The times at which to state risks.  [default: the model's]")
]
SplitBy = Annotated[
    str | None,
    Option(metavar="COL[=VALUE]", help="Hold out each value of a column in turn, or one; of dates, the latest fifth."),
]
By = Annotated[list[str] | None, Option(metavar="A,B", help="Columns by which to show results as well.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A run's folder, or its model folder.")]
Folder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write to.")]
Run = Annotated[Path, Option("-o", "--output", metavar="RUN", help="The folder for the model and its report.")]
Settings = Annotated[
    str | None, Option("--settings", metavar="NAME|FILE", help="A preset or a TOML file; see 'radlore settings'.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result on one kind of CPU.")]
Device = Annotated[str | None, Option(metavar="NAME", help="cpu, cuda or cuda:N.  [default: CUDA when present]")]
Jobs = Annotated[
    int | None, Option(min=1, metavar="N", callback=_limit_libraries, help="Cores to use.  [default: all]")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on a Dask cluster, as in tcp://host:8786; needs the cluster extra.")
]
StartFrom = Annotated[
    Path | None, Option("--from", metavar="MODEL", help="A trained model whose networks to fine-tune.")
]
Folds = Annotated[int, Option(min=1, metavar="N", help="Folds by patient. 1 holds out a fifth, for scoring only.")]
Epochs = Annotated[int | None, Option(min=1, metavar="N", help="Replaces the number of epochs in the settings.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what an earlier run wrote there.")]
Values = Annotated[
    list[str] | None,
    Option("--value", metavar="COL=VALUE", help="Fills a column that the table lacks or leaves empty. Repeatable."),
]


def pairs(values: list[str] | None) -> dict[str, str]:
    for value in values or []:
        if "=" not in value:
            raise BadParameter(f"{value!r} is not of the form COL=VALUE.", param_hint="--value")
    return dict(value.split("=", 1) for value in values or [])
