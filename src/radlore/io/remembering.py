"""Per-lesion work that is done once for the same content, settings and engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from radlore.core.cohort import Modality
from radlore.core.errors import collected_warnings, warn
from radlore.io.files import stamp
from radlore.io.scans import Scans
from radlore.runtime.cache import Cache
from radlore.runtime.digests import digest

Value = TypeVar("Value")


def remembered(work: Callable[[Scans], Value], reads: Sequence[Modality]) -> Callable[[Scans], Value]:
    """`work` must be a module's function, or a partial of one, that sees only the mask and the images in `reads`.

    Its warnings are kept with its value, and errors are not kept. Large arrays in the value stay on disk.
    """
    cache = Cache.chosen()
    cache.tidy()
    return _Remembered(work, digest(work), tuple(reads), cache) if cache.folder else work


@dataclass(frozen=True)
class _Remembered(Generic[Value]):
    work: Callable[[Scans], Value]
    recipe: str
    reads: tuple[Modality, ...]
    cache: Cache

    def __call__(self, scans: Scans) -> Value:
        # What opening the files warns of may name them, and is said afresh each time.
        with collected_warnings() as opening:
            before = scans.once(("stamps", *map(scans.as_stored, self._present(scans))), lambda: self._stamps(scans))
            name = self.cache.name_of((self.recipe, scans.content(self._present(scans))))
        for caveat in opening:
            warn(caveat)
        if (found := self.cache.get(name)) is None:
            with collected_warnings() as caveats:
                value = self.work(scans)
            found = value, [caveat for caveat in caveats if caveat not in opening]
            # A scan that was replaced meanwhile may not be the one in the name.
            if self._stamps(scans) == before and self.cache.put(name, found, shelving=True):
                found = self.cache.get(name) or found
        for caveat in found[1]:
            warn(caveat)
        return found[0]

    def _present(self, scans: Scans) -> list[Modality]:
        return [modality for modality in self.reads if modality in scans.lesion.images]

    def _stamps(self, scans: Scans) -> list[object]:
        return [stamp(path) for modality in self._present(scans) for path in scans.files(modality)]
