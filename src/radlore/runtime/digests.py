"""Names for content: equal for equal values, in any process."""

import json
import time
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from pydantic import BaseModel
from xxhash import xxh3_128

from radlore.core.version import IMPORTED_AT

_LIBRARIES = ("numpy", "scipy", "numba", "torch", "SimpleITK", "PyWavelets", "nibabel", "pydicom")


def digest(*values: object) -> str:
    """Of plain data, arrays, settings, dataclasses, and functions with the arguments bound to them."""
    return xxh3_128(json.dumps(values, default=_described).encode()).hexdigest()


def of_files(files: Iterable[BinaryIO]) -> str:
    """Of every byte. Each file is closed afterwards."""
    found = xxh3_128()
    for file in files:
        with file:
            while block := file.read(1 << 20):
                found.update(block)
    return found.hexdigest()


@cache
def of_engine() -> str:
    """Of radlore's source, and the versions of the libraries that compute for it."""
    package = Path(__file__).parents[1]
    sources = sorted((path for path in package.rglob("*.*") if path.suffix in (".py", ".csv")), key=Path.as_posix)
    if any(IMPORTED_AT < path.stat().st_ctime <= time.time() for path in sources):
        return uuid.uuid4().hex  # upgraded under a running process, whose code is now no version's
    return digest(of_files(path.open("rb") for path in sources), [version(name) for name in _LIBRARIES])


def _described(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if hasattr(value, "__qualname__"):
        if "<" in value.__qualname__ or hasattr(value, "__self__"):
            raise TypeError(f"{value} may hold data that its name does not show.")
        return value.__module__, value.__qualname__
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "__array__"):
        return getattr(value, "content", None) or of_array(np.asarray(value))
    if is_dataclass(value):
        return type(value), [getattr(value, field.name) for field in fields(value)]
    raise TypeError(f"A {type(value).__name__} has no digest.")


def of_array(array: np.ndarray) -> str:
    if array.dtype.hasobject:
        return digest(array.tolist())
    return digest(array.dtype.str, array.shape, xxh3_128(array.tobytes()).hexdigest())
