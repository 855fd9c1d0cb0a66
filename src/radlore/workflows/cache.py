"""Seeing and clearing the cache."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from radlore.runtime.cache import Cache


@dataclass(frozen=True)
class CacheContents:
    """`folder` is None when the cache is off."""

    folder: Path | None
    entries: int
    bytes: int


def cache(*, clear: bool = False) -> CacheContents:
    """What the cache holds or, with `clear`, what it held until now."""
    chosen, sizes = Cache.chosen(), []
    for path in chosen.entries():
        with suppress(FileNotFoundError):
            sizes.append(path.stat().st_size)
    if clear:
        chosen.clear()
    return CacheContents(chosen.folder, len(sizes), sum(sizes))
