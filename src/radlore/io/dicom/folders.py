"""Finding the one stack that is meant, in a folder, an archive or a file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from radlore.core.errors import DataError, listed
from radlore.io.dicom.headers import Header, Skipped, read_header
from radlore.io.dicom.references import References
from radlore.io.dicom.stacks import Stack, stacks_of
from radlore.io.files import stamp, walk


@dataclass(frozen=True, eq=False)
class Contents:
    path: Path
    stacks: list[Stack]
    skipped: list[Skipped]


def contents(path: Path) -> Contents:
    """What is at the path. The last few are kept, since some exports put every patient in one folder."""
    return _contents(path, tuple((file, stamp(file)) for file in walk(path)))


@lru_cache(3)
def contents_during(_reading: int, path: Path) -> Contents:
    """Listed once for each reading of a cohort, rather than once for each patient who shares the folder."""
    return contents(path)


@lru_cache(3)
def _contents(path: Path, files: tuple[tuple[Path, object], ...]) -> Contents:
    found = [read_header(file) for file, _ in files]
    stacks = stacks_of(item for item in found if isinstance(item, Header))
    return Contents(path, stacks, [item for item in found if isinstance(item, Skipped)])


def find_stack(
    found: Contents,
    modality: str | None = None,
    series: str | None = None,
    drawn_on: Callable[[], References | None] = lambda: None,
) -> Stack:
    """The stack named by `series`, or else the only one, or else the one that the contours were drawn on."""
    stacks = [stack for stack in found.stacks if modality in (None, stack.first.modality)]
    if series is not None:
        stacks = [stack for stack in stacks if series in (stack.key, stack.first.series)]
    stacks = [stack for stack in stacks if not stack.first.uncorrected] or stacks
    if len(stacks) > 1 and (references := drawn_on()):
        stacks = references.best(stacks)[0] or stacks
    if len(stacks) > 1:
        raise DataError(
            f"{found.path} holds several series: {listed(stacks)}. Name one in the column ct_series, pet_series or "
            "image_series.",
            "series not identified",
        )
    if not stacks:
        wanted = " ".join(filter(None, [modality or "CT, PET or MR", "series", series]))
        raise DataError(f"{found.path} holds no {wanted}. {' '.join(_instead(found))}", "series not found")
    return stacks[0]


def _instead(found: Contents) -> Iterator[str]:
    if found.stacks:
        yield f"It has {listed(found.stacks)}."
    for skipped in list({item.reason: item for item in found.skipped}.values())[:3]:
        yield f"{skipped.path.name}: {skipped.reason.rstrip('.')}."
    yield "Give a DICOM series, or a NIfTI, NRRD or MHA file."
