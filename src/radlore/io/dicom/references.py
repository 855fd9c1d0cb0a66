"""Which images a structure set, segmentation or registration says that it belongs to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from radlore.io.dicom.stacks import Stack

# From the surest kind of match to the least sure.
MATCHES = ("image", "series", "frame of reference")


@dataclass(frozen=True)
class References:
    images: frozenset[str]
    series: frozenset[str]
    frames: frozenset[str]

    def match(self, images: Collection[str], series: str, frame: str | None) -> str | None:
        """The surest way in which these name a scan. Anonymisers often break the first two."""
        found = not self.images.isdisjoint(images), series in self.series, frame in self.frames
        return next((name for name, holds in zip(MATCHES, found, strict=True) if holds), None)

    def best(self, stacks: Sequence[Stack]) -> tuple[list[Stack], str | None]:
        """The stacks that match most surely, and how."""
        how = [self.match(stack.uids, stack.first.series, stack.first.frame_of_reference) for stack in stacks]
        surest = next((name for name in MATCHES if name in how), None)
        return [stack for stack, name in zip(stacks, how, strict=True) if surest and name == surest], surest


def references(images: Collection[str], series: Collection[str], frames: Collection[str]) -> References:
    return References(*(frozenset(uids) - {""} for uids in (images, series, frames)))
