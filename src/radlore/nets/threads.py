"""Sharing a network's work between cores, in pieces that do not depend on how many there are."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_PIECES = 16
_count: ContextVar[int | None] = ContextVar("threads", default=None)


@contextmanager
def limited_to(count: int) -> Iterator[None]:
    token = _count.set(count)
    try:
        yield
    finally:
        _count.reset(token)


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on every item, side by side. Where it calls this in turn, that stays on its own thread."""
    threads = _count.get() or torch.get_num_threads()
    if min(threads, len(items)) <= 1:
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def take_turns() -> None:
        try:
            with limited_to(1):
                for i in waiting:
                    results[i] = work(items[i])
        finally:
            list(waiting)  # after an error or Ctrl-C, the others stop too

    helpers = [_pool(threads - 1, os.getpid()).submit(take_turns) for _ in range(min(threads, len(items)) - 1)]
    try:
        take_turns()
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
    return results


def pieces(count: int, least: float) -> list[tuple[int, int]]:
    """From 0 to `count`, as 1, 2, 4, 8 or 16 spans of at least `least` each."""
    parts = 1 << max(min(int(count / max(least, 1)), _MOST_PIECES).bit_length() - 1, 0)
    return list(pairwise(count * part // parts for part in range(parts + 1)))


@cache
def _pool(size: int, _process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size)
