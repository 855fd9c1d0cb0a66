"""Writes that either finish or leave nothing behind."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_STAGING = ".writing-"
_ABANDONED_S = 3600


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or folder, which takes the place of `path` once it is whole and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not mkdtemp, whose files on Windows would stay their owner's alone.
    (staging := path.with_name(f"{_STAGING}{uuid.uuid4().hex[:8]}")).mkdir()
    draft, previous = staging / path.name, staging / f"previous-{path.name}"
    try:
        yield draft
        for file in draft.iterdir() if draft.is_dir() else [draft]:
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        if draft.is_dir() and path.is_dir():
            path.replace(previous)
        draft.replace(path)
    finally:
        if previous.exists() and not path.exists():
            previous.replace(path)
        shutil.rmtree(staging)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def remove_drafts(folder: Path, older_s: float = _ABANDONED_S) -> None:
    """Those that a killed run left. A recent one may be another run's."""
    for staging in list(folder.glob(f"{_STAGING}*")):
        with suppress(OSError):
            if staging.stat().st_mtime <= time.time() - older_s:
                shutil.rmtree(staging)
