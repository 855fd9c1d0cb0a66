"""The commands that come before training: index, check, convert and features."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, echo

import radlore as rl
from radlore.cli import options
from radlore.cli.printing import finish_table

app = Typer()


@app.command()
def index(
    export: Annotated[Path, Argument(metavar="EXPORT", help="A folder or zip of DICOM, in any arrangement.")],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The cohort table to write: CSV or XLSX.")],
    roi: options.Roi = None,
    clinical: options.Clinical = None,
    patient_column: Annotated[
        str | None, Option(metavar="COL", help="The sheet's patient IDs.  [default: patient, patient ID, MRN or ID]")
    ] = None,
    structure_column: Annotated[
        str | None,
        Option(metavar="COL", help="Its structure names, if any.  [default: lesion, roi, structure or node]"),
    ] = None,
    split: Annotated[bool, Option("--split", help="Give each connected piece of a structure a row.")] = False,
    register: Annotated[bool, Option("--register", help="Register a PET rigidly where no REG links it.")] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn a DICOM export and a clinical sheet into a cohort table.

    \b
    Example:
      radlore index export/ --roi 'GTV*' --clinical outcomes.xlsx -o cohort.csv
    """
    with rl.show_progress(), rl.cluster(scheduler):
        found = rl.index(
            export,
            output,
            roi=roi,
            clinical=clinical,
            patient_column=patient_column,
            structure_column=structure_column,
            split=split,
            register=register,
            jobs=jobs,
            overwrite=overwrite,
        )
    echo(f"{found.files} files, {len(found.skipped)} not used: {output.with_suffix('.skipped.csv')}")
    echo(f"{len(found.structures)} structure names: {output.with_suffix('.structures.csv')}")
    if clinical:
        counts = [(found.unmatched["only_in"] == side).sum() for side in ("export", "sheet")]
        echo(f"Unmatched: {counts[0]} in the export, {counts[1]} in the sheet: {output.with_suffix('.unmatched.csv')}")
    status = found.table["status"]
    named = status.where(
        status == "ok", ("Patient " + found.table["patient"] + ", ").replace("Patient , ", "") + status
    )
    finish_table(found.table.assign(status=named), output)


@app.command()
def check(
    cohort: options.Cohort,
    folder: options.Folder,
    time: Annotated[str | None, Option(metavar="COL", help="Check follow-up too, as 'train outcome' reads it.")] = None,
    event: Annotated[str | None, Option(metavar="COL[=VALUE]", help="Goes with --time.")] = None,
    censored: options.Censored = None,
    start: options.Start = None,
    dates: options.Dates = None,
    label: Annotated[str | None, Option(metavar="COL[=VALUE]", help="Check labels too, as 'train nodes' does.")] = None,
    benign: options.Benign = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find every problem in a cohort, and draw each lesion."""
    with rl.show_progress(), rl.cluster(scheduler):
        table = rl.check(
            cohort,
            folder,
            time=time,
            event=event,
            censored=censored,
            start=start,
            dates=dates,
            label=label,
            benign=benign,
            jobs=jobs,
        )
    echo(f"Gallery: {folder / 'index.html'}")
    finish_table(table, folder / "check.csv")


@app.command()
def convert(
    cohort: options.Cohort,
    folder: options.Folder,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a cohort as NIfTI: PET in SUV, and a mask per lesion."""
    with rl.show_progress(), rl.cluster(scheduler):
        table = rl.convert(cohort, folder, jobs=jobs, overwrite=overwrite)
    finish_table(table, folder / "cohort.csv")


@app.command()
def features(
    cohort: options.Cohort,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The table to write: CSV, TSV or XLSX.")],
    settings: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="A preset, a TOML file, or a PyRadiomics Params.yaml.  [default: ibsi]"),
    ] = None,
    margin: Annotated[float | None, Option(metavar="MM", help="Grow each region; a negative one shrinks it.")] = None,
    ring: Annotated[
        tuple[float, float] | None,
        Option(metavar="FROM TO", help="Measure the ring between two distances from the contour, in mm."),
    ] = None,
    each_label: Annotated[
        bool, Option("--each-label", help="Where roi is empty, give every region in the mask a row.")
    ] = False,
    stability: Annotated[
        bool, Option("--stability", help="Also shift, grow and shrink each contour, and write each feature's ICC.")
    ] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compute radiomic features for every lesion and modality: IBSI's, or PyRadiomics'.

    \b
    Examples:
      radlore features cohort.csv -o features.csv
      radlore features cohort.csv --ring 0 5 -o around.csv
      radlore features batch.csv --settings Params.yaml -o features.csv
    """
    _load_nibabel_alone()
    how: Any = {"settings": settings or "ibsi", "margin_mm": margin, "ring_mm": ring, "each_label": each_label}
    with rl.show_progress(), rl.cluster(scheduler):
        if stability:
            table, iccs = rl.feature_stability(cohort, output, **how, jobs=jobs)
            good = f"{(iccs['icc'] >= 0.75).sum()} of {len(iccs)} features have an ICC of 0.75 or more"
            echo(f"{good}: {output.with_suffix('.stability.csv')}")
        else:
            table = rl.cohort_features(cohort, output, **how, jobs=jobs)
    finish_table(table, output)


def _load_nibabel_alone() -> None:
    """It would load pydicom, for NIfTI extensions that radlore ignores: a tenth of the time for one lesion."""
    if "pydicom" not in sys.modules:
        sys.modules["pydicom"] = None  # type: ignore[assignment]
        import_module("nibabel")
        del sys.modules["pydicom"]
