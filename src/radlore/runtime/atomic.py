"""Writes that either finish or leave nothing behind."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or folder, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".writing-", dir=path.parent))
    draft, previous = staging / path.name, staging / f"previous-{path.name}"
    try:
        yield draft
        if draft.is_dir() and path.is_dir():
            path.replace(previous)
        draft.replace(path)
    finally:
        if previous.exists() and not path.exists():
            previous.replace(path)
        shutil.rmtree(staging)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
