"""Where results go: checked before the work that they cost, and named safely."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radlore.core.errors import DataError
from radlore.runtime.atomic import remove_drafts


def prepare_folder(folder: Path) -> None:
    if (folder / "model.json").exists() or (folder.name == "figures" and (folder.parent / "metrics.json").exists()):
        raise DataError(f"{folder} is made to be shared, and results name patients. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise DataError(f"Cannot write in the folder {folder}: {error.strerror}. Choose another.") from None
    remove_drafts(folder)


def prepare_table(path: Path, *inputs: object) -> None:
    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx") or path.is_dir():
        raise DataError(f"The output {path} must be a file that ends in .csv, .tsv or .xlsx.")
    if any(is_same_file(path, given) for given in inputs):
        raise DataError(f"The output {path} would replace the input. Choose another name.")
    prepare_folder(path.parent)


def is_unfinished(folder: Path, verb: str) -> bool:
    """What an interrupted command left may be replaced unasked, by that command."""
    return _mark(folder, verb).exists()


@contextmanager
def finishing(folder: Path, verb: str) -> Iterator[None]:
    """Marks a folder for as long as its files may be a mix of two runs', or only some of one's."""
    if is_unfinished(folder, verb):
        for place in (folder, *folder.glob("*/"), *folder.glob("dicom/*/")):
            remove_drafts(place, older_s=0)
    _mark(folder, verb).write_bytes(b"radlore has not finished here. If it has stopped, run the command again.\n")
    yield
    _mark(folder, verb).unlink(missing_ok=True)


def is_same_file(path: Path, given: object) -> bool:
    return isinstance(given, str | Path) and path.exists() and Path(given).exists() and path.samefile(given)


def _mark(folder: Path, verb: str) -> Path:
    return folder / f"UNFINISHED-{verb}.txt"


def file_stem(row: int, *names: str) -> str:
    """The row number makes it unique; only harmless characters of the names follow."""
    return f"{row:04}_{re.sub(r'[^A-Za-z0-9]+', '-', ' '.join(names)).strip('-')[:60]}".rstrip("_")
