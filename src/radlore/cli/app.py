"""The radlore command. Nothing heavy is imported until a command runs."""

import atexit
import gc
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, echo
from typer.core import TyperGroup

import radlore as rl
from radlore.cli import options, prepare, train, validate
from radlore.cli.printing import finish_table, summarise_run

_INTERRUPTED = 130
_ORDER = [
    "demo",
    "index",
    "check",
    "convert",
    "features",
    "train",
    "predict",
    "evaluate",
    "explain",
    "incidence",
    "settings",
    "cache",
]


class _InOrderOfUse(TyperGroup):
    def list_commands(self, ctx: object) -> list[str]:
        return sorted(self.commands, key=_ORDER.index)


app = Typer(
    cls=_InOrderOfUse,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit status: 0 done; 1 finished, but some rows have no result; 2 refused.",
)
app.add_typer(prepare.app)
app.add_typer(validate.app)
app.add_typer(train.app, name="train")


def _show_version(asked: bool) -> None:
    if asked:
        echo(f"radlore {rl.__version__}")
        raise Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Imaging AI for radiotherapy. For research; not a medical device.

    New here? Run 'radlore demo'.
    """


@app.command()
def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to put it.")] = Path("radlore-demo"),
    seed: options.Seed = 0,
    device: options.Device = None,
    jobs: options.Jobs = None,
) -> None:
    """Go from a synthetic export to reports and scores, in minutes."""
    with rl.show_progress():
        runs = rl.demo(folder, seed=seed, device=device, jobs=jobs)
    for run, model in runs.items():
        echo(f"\nSynthetic cohort: {run.parent / 'cohort.csv'}")
        summarise_run(model, run)
        echo(f"New patients: {run.parent / 'scores'} and {run.parent / 'maps'}")


@app.command()
def predict(
    model: options.Model,
    cohort: options.Patients,
    folder: options.Folder,
    roi: options.Roi = None,
    clinical: options.Clinical = None,
    values: options.Values = None,
    horizons: options.NewHorizons = None,
    stability: Annotated[
        bool, Option("--stability", help="Also shift, grow and shrink each contour, and say how far the score moves.")
    ] = False,
    pages: Annotated[bool, Option(help="Write a page per patient, with slices and saliency.")] = True,
    device: options.Device = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score new patients with a trained model.

    For DICOM, a structure set and a structured report with the results are written too.

    \b
    Example:
      radlore predict nodes export/ --roi 'LN*' --value site=larynx -o scores
    """
    with rl.show_progress(), rl.cluster(scheduler):
        table = rl.predict(
            model,
            cohort,
            folder,
            roi=roi,
            clinical=clinical,
            values=options.pairs(values),
            horizons=horizons,
            stability=stability,
            pages=pages,
            device=device,
            jobs=jobs,
        )
    if "dicom" in table and table["dicom"].any():
        echo(f"Structure sets and reports: {folder / 'dicom'}")
    if "page" in table and table["page"].any():
        echo(f"A page for each patient: {folder / 'pages'}")
    finish_table(table, folder / "predictions.csv")


@app.command()
def explain(
    model: options.Model,
    cohort: options.Patients,
    folder: options.Folder,
    roi: options.Roi = None,
    clinical: options.Clinical = None,
    values: options.Values = None,
    device: options.Device = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Map which voxels each lesion's score is most sensitive to."""
    with rl.show_progress(), rl.cluster(scheduler):
        table = rl.explain(
            model, cohort, folder, roi=roi, clinical=clinical, values=options.pairs(values), device=device, jobs=jobs
        )
    finish_table(table, folder / "saliency.csv")


@app.command()
def settings(
    kind: Annotated[str, Argument(metavar="outcome|nodes|features", help="What the settings are for.")],
    name: Annotated[str | None, Argument(metavar="[NAME]", help="A preset; without it, the default.")] = None,
) -> None:
    """Print a preset as commented TOML, to edit for --settings."""
    from radlore.io.settings_files import to_toml

    echo(to_toml(rl.preset(kind, name)), nl=False)


@app.command()
def cache(clear: Annotated[bool, Option("--clear", help="Remove all of it.")] = False) -> None:
    """Show or clear the work that is kept for reuse.

    It holds patches of patients' scans. RADLORE_CACHE names another folder for it, or is 'off'.
    """
    found = rl.cache(clear=clear)
    held = f"{found.entries} entries, {found.bytes / 1e6:,.1f} MB"
    echo(f"{'Removed ' * clear}{held}: {found.folder}" if found.folder else "The cache is off, by RADLORE_CACHE.")


def main() -> None:
    # Collecting garbage while libraries load, and again at exit, is about half of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that the console cannot show
    try:
        app(prog_name="radlore")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            echo("Interrupted. The same command goes on from what is in the cache.", err=True)
        raise
    except rl.DataError as error:
        echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        echo(f"Error: {error}. Check that it is not open elsewhere, its permissions and the free space.", err=True)
        sys.exit(2)
    except MemoryError:
        echo("Error: The computer ran out of memory. Free some, or lower --jobs, and run it again.", err=True)
        sys.exit(2)
