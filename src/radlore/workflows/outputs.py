"""Where results go: checked before the work that they cost, and named safely."""

import re
import tempfile
from pathlib import Path

from radlore.core.errors import DataError


def prepare_folder(folder: Path) -> None:
    if (folder / "model.json").exists() or (folder.name == "figures" and (folder.parent / "metrics.json").exists()):
        raise DataError(f"{folder} is made to be shared, and results name patients. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise DataError(f"Cannot write in the folder {folder}: {error.strerror}. Choose another.") from None


def prepare_table(path: Path, *inputs: object) -> None:
    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx") or path.is_dir():
        raise DataError(f"The output {path} must be a file that ends in .csv, .tsv or .xlsx.")
    if path.exists() and any(isinstance(i, str | Path) and Path(i).exists() and path.samefile(i) for i in inputs):
        raise DataError(f"The output {path} would replace the input. Choose another name.")
    prepare_folder(path.parent)


def file_stem(row: int, *names: str) -> str:
    """The row number makes it unique; only harmless characters of the names follow."""
    return f"{row:04}_{re.sub(r'[^A-Za-z0-9]+', '-', ' '.join(names)).strip('-')[:60]}".rstrip("_")
