"""Files in folders and in zip archives. A member's path goes through its archive: export.zip/CT/1.dcm."""

import io
import os
import zipfile
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from radlore.core.errors import DataError

MAX_MEMBER_BYTES = 2_000_000_000
# Scans shrink to about a third. Past this size, nothing may have shrunk more than this many times.
MAX_INFLATED_BYTES, MAX_EXPANSION = 500_000_000, 200


def existing(path: str | Path) -> Path:
    if not Path(path).exists() and next(walk(Path(path)), None) is None:
        raise DataError(
            f"{path} does not exist. Correct the path; in a cohort it is relative to the table.", "missing file"
        )
    return Path(path)


def walk(path: Path) -> Iterator[Path]:
    """Every file at or under the path, in a fixed order. Links to folders are followed, each once."""
    if not path.is_dir():
        yield from _members(path) if _archive_of(path) else [path] * path.is_file()
        return
    visited = set()
    unreadable: list[OSError] = []
    for folder, folders, names in os.walk(path, onerror=unreadable.append, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders.sort()
        parent = Path(folder)
        for name in sorted(names):
            file = parent / name
            yield from _members(file) if name.lower().endswith(".zip") and zipfile.is_zipfile(file) else [file]
    yield from (Path(error.filename) for error in unreadable)  # so that they are reported, as files that do not open


def open_file(path: Path) -> BinaryIO:
    if path.is_file():
        return path.open("rb", buffering=0)
    if (archive := _archive_of(path)) is None:
        raise DataError(f"{path} is not an ordinary file that can be opened.", "unreadable file")
    opened = _opened(archive, stamp(archive))
    member = _listing(archive, stamp(archive)).get(path.relative_to(archive).as_posix())
    if member is None or member.file_size > MAX_MEMBER_BYTES:
        raise DataError(
            f"{path} is not a file of at most {MAX_MEMBER_BYTES // 10**9} GB. Unpack it.", "unreadable file"
        )
    return io.BytesIO(opened.read(member))


def same_bytes(a: Path, b: Path) -> bool:
    with open_file(a) as first, open_file(b) as second:
        return first.read() == second.read()


def expanded_bytes(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def stamp(path: Path) -> tuple[int, ...]:
    """Changes whenever the file, or the archive that holds it, does."""
    try:
        status = path.stat()
    except OSError:
        return stamp(path.parent) if path.parent != path else ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _archive_of(path: Path) -> Path | None:
    return next((candidate for candidate in (path, *path.parents) if _is_named_archive(candidate)), None)


def _is_named_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _members(path: Path) -> Iterator[Path]:
    archive = _archive_of(path)
    assert archive is not None
    inside = path.relative_to(archive).as_posix()
    names = _names(archive, stamp(archive))
    if inside != ".":
        # In sorted order, all that starts with "a/" comes before "a0".
        spans = (inside, f"{inside}\0"), (f"{inside}/", f"{inside}0")
        names = [name for low, high in spans for name in names[bisect_left(names, low) : bisect_left(names, high)]]
    return (archive / name for name in names)


@lru_cache(4)
def _names(archive: Path, version: tuple[int, ...]) -> list[str]:
    return sorted(_listing(archive, version))


@lru_cache(4)
def _opened(archive: Path, _stamp: tuple[int, ...]) -> zipfile.ZipFile:
    try:
        opened = zipfile.ZipFile(archive)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise DataError(f"{archive} is damaged or cut short. Copy it again.", "unreadable file") from None
    if (size := expanded_bytes(opened)) > max(MAX_INFLATED_BYTES, MAX_EXPANSION * archive.stat().st_size):
        raise DataError(
            f"{archive} would expand to {size / 1e9:.1f} GB, over the limit of {MAX_EXPANSION} times its size. "
            "Unpack it if you trust it.",
            "archive too large",
        )
    return opened


@lru_cache(4)
def _listing(archive: Path, version: tuple[int, ...]) -> dict[str, zipfile.ZipInfo]:
    """The files by their tidied names, none of which can lead out of the archive."""
    members: dict[str, zipfile.ZipInfo] = {}
    for number, member in enumerate(_opened(archive, version).infolist()):
        name = "/".join(part for part in member.filename.replace("\\", "/").split("/") if part not in ("", ".", ".."))
        if not member.is_dir():
            members[f"{name}~{number}" if name in members else name] = member  # a flattened export repeats names
    return members
