"""The one executor for independent pieces of work: in this process, on this machine's cores, or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, repeat
from time import monotonic
from typing import Any, TypeVar

from loky import cpu_count

from radlore.core.errors import DataError
from radlore.runtime.cluster import client
from radlore.runtime.pools import Pool, Processes, Remote
from radlore.runtime.progress import Advance, track

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting workers costs about a second, so shorter jobs stay in this process.
_WORTH_WORKERS_S = 3.0
# From this many items on, none is tried here first: a crash in a decoder would take the whole run with it.
_ISOLATED_FROM = 64
_QUEUED_A_WORKER = 4


def cores(jobs: int | None) -> int:
    """How many cores to use: all that this process may, unless `jobs` says fewer."""
    if jobs is not None and jobs < 1:
        raise DataError(f"jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    return min(jobs or cpu_count(), cpu_count())


def stream(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    count: int,
    *,
    jobs: int | None,
    description: str,
    lost: Callable[[Item], Result] | None = None,
) -> Iterator[Result]:
    """`work` on each of `count` items, in order. With one job, and no cluster, it all stays in this process.

    `lost` gives the result for an item that kills its worker even when it runs alone. Without it that is an error.
    """
    workers, waiting = cores(jobs), iter(items)
    with track(description, count) as advance:
        if not client.get() and (workers == 1 or lost is None or count < _ISOLATED_FROM):
            for result in _while_quick(work, waiting, count, workers):
                count -= 1
                advance(1)
                yield result
        if count > 0:
            yield from _counted(in_workers(work, waiting, jobs=min(workers, count), lost=lost), repeat(1), advance)


def in_turn(work: Callable[[Item], Result], items: Sequence[Item], description: str) -> list[Result]:
    """For work that must stay in this process."""
    with track(description, len(items)) as advance:
        return list(_counted(map(work, items), repeat(1), advance))


def each_on_a_machine(
    work: Callable[[Advance, Item], Result], items: Sequence[Item], sizes: Sequence[float], advance: Advance
) -> list[Result]:
    """For work that uses every core by itself: one after another here, and side by side on a cluster.

    Here each reports its own progress, which must come to its entry in `sizes`.
    """
    if not client.get():
        return [work(advance, item) for item in items]
    return list(_counted(in_workers(partial(work, _unreported), items, jobs=None), sizes, advance))


def in_workers(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None,
    lost: Callable[[Item], Result] | None = None,
) -> Iterator[Result]:
    """Only a few items wait at a time, so that memory does not grow with their number."""
    pool: Pool = Remote(client.get()) if client.get() else Processes(cores(jobs))
    waiting, running = iter(items), deque[tuple[Item, Any]]()
    try:
        while True:
            room = max(_QUEUED_A_WORKER * pool.size - len(running), 0)
            running.extend((item, pool.submit(work, item)) for item in islice(waiting, room))
            if not running:
                return
            if not _died(pool, running[0][1]):
                yield running.popleft()[1].result()
                continue
            # A death fails whatever was running or queued beside the cause, so each of those is tried alone.
            suspects, innocent = [(item, future, _died(pool, future)) for item, future in running], True
            for item, future, failed in suspects:
                running = deque([(item, future := pool.submit(work, item) if failed else future)])
                if _died(pool, future):
                    innocent = False
                    yield (lost or _refuse)(item)
                else:
                    yield future.result()
            running.clear()
            pool.recover(crowded=innocent)
    finally:
        pool.abandon([future for _, future in running])


def _while_quick(work: Callable[[Item], Result], waiting: Iterator[Item], count: int, workers: int) -> Iterator[Result]:
    """Work here, until what is left would repay starting workers."""
    warm_since = 0.0
    for done, item in enumerate(waiting, start=1):
        yield work(item)
        # The first item also pays for imports and compilation, so it says nothing about the pace.
        if done == 1:
            warm_since = monotonic()
            continue
        elapsed_s, left = monotonic() - warm_since, count - done
        if min(workers, left) > 1 and elapsed_s > 0.2 and elapsed_s / (done - 1) * left > _WORTH_WORKERS_S:
            return


def _counted(results: Iterable[Result], sizes: Iterable[float], advance: Advance) -> Iterator[Result]:
    for result, size in zip(results, sizes, strict=False):
        advance(size)
        yield result


def _died(pool: Pool, future: Any) -> bool:
    return isinstance(future.exception(), pool.death)


def _refuse(_item: object) -> Any:
    raise DataError("A worker process died twice on one task, most often for lack of memory. Free some, and run again.")


def _unreported(_amount: float) -> None:
    pass
