"""Finished work on disk, under the digest of all that it depends on. Any number of runs may share it."""

from __future__ import annotations

import io
import os
import pickle
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path
from xxhash import xxh3_128

from radlore.core.errors import DataError
from radlore.runtime.digests import digest, of_array, of_engine
from radlore.runtime.progress import log

KEPT_DAYS = 30
_DAY_S = 86_400
_SHELVED_FROM_BYTES = 16_384
_ARRAY_PARTS = {"_frombuffer", "_reconstruct", "scalar", "ndarray", "dtype"}


@dataclass(frozen=True)
class Cache:
    """Without a `folder` it keeps nothing. An entry that is damaged or gone is simply computed again."""

    folder: Path | None

    @classmethod
    def chosen(cls) -> Cache:
        """The folder in RADLORE_CACHE, none if that says "off", and otherwise the user's. A new one is private."""
        if (named := os.environ.get("RADLORE_CACHE", "")).lower() == "off":
            return cls(None)
        folder = Path(named).expanduser().absolute() if named else user_cache_path("radlore", appauthor=False)
        with suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        return cls(folder)

    def name_of(self, key: object) -> str:
        """`key` must hold all that the value depends on."""
        return digest(of_engine(), key) if self.folder else ""

    def get(self, name: str) -> Any:
        """None where there is nothing whole."""
        if self.folder is None:
            return None
        try:
            data = memoryview((path := self._path(name)).read_bytes())
            if xxh3_128(data[16:]).digest() != data[:16]:
                return None
            value = _Reader(self, data[16:]).load()
        except (OSError, pickle.UnpicklingError):
            return None
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _DAY_S:
                os.utime(path)
        return value

    def put(self, name: str, value: object, *, shelving: bool = False) -> bool:
        """Whether it was stored. With `shelving`, its large arrays come back as `Shelved`, and so take no memory."""
        if self.folder is None:
            return False
        path = self._path(name)
        draft = path.with_name(f"{name}.radlore-{uuid.uuid4().hex}")
        try:
            _Writer(self if shelving else None, buffer := io.BytesIO()).dump(value)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(xxh3_128(buffer.getbuffer()).digest() + buffer.getbuffer())
            draft.replace(path)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            _say_unwritable(self.folder, error.strerror)
            return False
        return True

    def entries(self) -> Iterator[Path]:
        """Nothing else in the folder is radlore's to count or remove."""
        return iter(self.folder.glob(f"??/{'?' * 32}.radlore*") if self.folder else ())

    def clear(self, unused_days: float = 0) -> None:
        for path in self.entries():
            with suppress(FileNotFoundError):
                if not unused_days or path.stat().st_mtime < time.time() - unused_days * _DAY_S:
                    path.unlink()

    def tidy(self) -> None:
        """Once a day, remove what has long been unused."""
        if self.folder and not self.get(today := digest("tidied", time.time() // _DAY_S)) and self.put(today, True):
            with suppress(OSError):
                self.clear(KEPT_DAYS)

    def _path(self, name: str) -> Path:
        assert self.folder is not None
        return self.folder / name[:2] / f"{name}.radlore"


@dataclass(frozen=True)
class Shelved:
    """An array that is read from the cache each time NumPy asks for it."""

    cache: Cache
    content: str

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        if (array := self.cache.get(self.content)) is None:
            raise DataError(
                f"The cache in {self.cache.folder} was cleared during the run, or is not shared with every worker. "
                "Run the command again, with RADLORE_CACHE on a file system that they all see."
            )
        return np.asarray(array, dtype)


class _Writer(pickle.Pickler):
    def __init__(self, shelf: Cache | None, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.shelf = shelf

    def persistent_id(self, value: object) -> str | None:
        if not (self.shelf and isinstance(value, np.ndarray) and value.nbytes >= _SHELVED_FROM_BYTES):
            return None
        return content if self.shelf.put(content := of_array(value), value) else None


class _Reader(pickle.Unpickler):
    """Whoever shares the cache could write to it, so it builds only arrays and radlore's own values."""

    def __init__(self, shelf: Cache, data: memoryview) -> None:
        super().__init__(io.BytesIO(data))
        self.shelf = shelf

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _ARRAY_PARTS:
            return super().find_class(module, name)
        own = module.startswith(("radlore.core.", "radlore.models.", "radlore.nets.", "radlore.search."))
        if own and name.isidentifier() and is_dataclass(found := super().find_class(module, name)):
            return found
        raise pickle.UnpicklingError(f"{module}.{name} is not data.")

    def persistent_load(self, content: str) -> Shelved:
        if self.shelf.get(content) is None:
            raise pickle.UnpicklingError("An array is missing.")
        return Shelved(self.shelf, content)


@cache
def _say_unwritable(folder: Path, why: str) -> None:
    log.warning("Nothing can be cached in %s (%s), so this run cannot resume. Set RADLORE_CACHE.", folder, why)
