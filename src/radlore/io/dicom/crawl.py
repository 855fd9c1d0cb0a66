"""Reading every header of an export, and handing them back one patient at a time."""

import marshal
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from radlore.core.errors import DataError
from radlore.io.dicom.headers import Header, Plane, Skipped, read_header
from radlore.io.files import existing, walk
from radlore.runtime.executor import stream

_FILES_PER_TASK = 200


@dataclass(frozen=True, eq=False)
class Crawled:
    """`headers` yields each patient's in turn."""

    files: int
    patients: int
    headers: Iterator[list[Header]]
    skipped: list[Skipped]


@contextmanager
def crawl(export: Path, jobs: int | None) -> Iterator[Crawled]:
    """A patient's files may lie anywhere, so headers wait in a temporary database rather than in memory."""
    count = sum(1 for _ in walk(existing(export)))
    if not count:
        raise DataError(f"{export} holds no files. Give the folder or zip that the planning system wrote.")
    paths, skipped = walk(export), []
    tasks = iter(lambda: list(islice(paths, _FILES_PER_TASK)), [])
    with closing(sqlite3.connect("", check_same_thread=False)) as spool:
        spool.execute("CREATE TABLE headers (patient BLOB, header BLOB)")
        for rows, passed in stream(
            _read, tasks, -(-count // _FILES_PER_TASK), jobs=jobs, description="Reading headers"
        ):
            spool.executemany("INSERT INTO headers VALUES (?, ?)", rows)
            skipped += passed
        spool.execute("CREATE INDEX by_patient ON headers (patient)")
        (patients,) = spool.execute("SELECT COUNT(DISTINCT patient) FROM headers").fetchone()
        ordered = spool.execute("SELECT patient, header FROM headers ORDER BY patient, rowid")
        headers = ([_unpacked(row[1]) for row in rows] for _, rows in groupby(ordered, key=lambda row: row[0]))
        yield Crawled(count, patients, headers, skipped)


def _read(paths: list[Path]) -> tuple[list[tuple[bytes, bytes]], list[Skipped]]:
    with warnings.catch_warnings(action="ignore"):  # pydicom's, about values that break the standard harmlessly
        found = [read_header(path) for path in paths]
    rows = [(item.patient.encode(errors="replace"), _packed(item)) for item in found if isinstance(item, Header)]
    return rows, [item for item in found if isinstance(item, Skipped)]


def _packed(header: Header) -> bytes:
    return marshal.dumps((str(header.path), *header[1:-1], tuple(map(tuple, header.planes))))


def _unpacked(packed: bytes) -> Header:
    path, *rest, planes = marshal.loads(packed)
    return Header._make([Path(path), *rest, tuple(map(Plane._make, planes))])
