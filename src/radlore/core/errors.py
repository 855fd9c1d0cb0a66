"""What radlore raises and warns of when the input is at fault."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice


class DataError(ValueError):
    """Input that cannot be used. The message names the thing, the fact and the fix.

    `reason` is a few fixed words that hold no identifier or path, for pages that are shared.
    """

    def __init__(self, message: str, reason: str = "unusable input") -> None:
        super().__init__(message)
        self.reason = reason


class DataWarning(UserWarning):
    """A result was computed, with a caveat. In a cohort it goes to the row's `warnings`."""


_caveats: ContextVar[list[str] | None] = ContextVar("caveats", default=None)


def warn(message: str) -> None:
    if (caveats := _caveats.get()) is None:
        warnings.warn(message, DataWarning, stacklevel=3)
    elif message not in caveats:
        caveats.append(message)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Yield a list that takes this thread's warnings. Python's own capture would mix up those of several threads."""
    caveats: list[str] = []
    token = _caveats.set(caveats)
    try:
        yield caveats
    finally:
        _caveats.reset(token)


def listed(items: Iterable[object], most: int = 12) -> str:
    """The first few items, for a message."""
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")
