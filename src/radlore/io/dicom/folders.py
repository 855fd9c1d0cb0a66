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
    stacks: list[Stack]
    skipped: list[Skipped]


def contents(path: Path) -> Contents:
    """What is at the path. The last few are kept, since some exports put every patient in one folder."""
    return _contents(path, hash(tuple((file, stamp(file)) for file in walk(path))))


@lru_cache(3)
def _contents(path: Path, _version: int) -> Contents:
    found = [read_header(file) for file in walk(path)]
    return Contents(stacks_of(h for h in found if isinstance(h, Header)), [s for s in found if isinstance(s, Skipped)])


def find_stack(
    path: Path, modality: str | None, series: str | None, drawn_on: Callable[[], References | None] = lambda: None
) -> Stack:
    """The stack named by `series`, or else the only one, or else the one that the contours were drawn on."""
    found = contents(path)
    stacks = [stack for stack in found.stacks if modality in (None, stack.first.modality)]
    if series is not None:
        stacks = [stack for stack in stacks if series in (stack.key, stack.first.series)]
    stacks = [stack for stack in stacks if not stack.first.uncorrected] or stacks
    if len(stacks) > 1 and (references := drawn_on()):
        stacks = references.best(stacks)[0] or stacks
    if len(stacks) > 1:
        raise DataError(
            f"{path} holds several series: {listed(stacks)}. Name one in the column ct_series, pet_series or "
            "image_series.",
            "series not identified",
        )
    if not stacks:
        wanted = " ".join(filter(None, [modality or "CT, PET or MR", "series", series]))
        raise DataError(f"{path} holds no {wanted}. {' '.join(_instead(found))}", "series not found")
    return stacks[0]


def _instead(found: Contents) -> Iterator[str]:
    if found.stacks:
        yield f"It has {listed(found.stacks)}."
    for skipped in list({item.reason: item for item in found.skipped}.values())[:3]:
        yield f"{skipped.path.name}: {skipped.reason.rstrip('.')}."
    yield "Give a DICOM series, or a NIfTI, NRRD or MHA file."
