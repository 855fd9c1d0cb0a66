"""The one executor for independent pieces of work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from time import monotonic
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

from radlore.core.errors import DataError
from radlore.runtime.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting workers costs about a second and a half, so shorter jobs stay in this process.
_WORTH_WORKERS_S = 4.0
_IDLE_S = 2


def cores(jobs: int | None) -> int:
    """How many cores to use: all that this process may, unless `jobs` says fewer."""
    if jobs is not None and jobs < 1:
        raise DataError(f"jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    return min(jobs or cpu_count(), cpu_count())


def run_each(
    work: Callable[[Item], Result], items: Sequence[Item], *, jobs: int | None, description: str
) -> list[Result]:
    return list(stream(work, items, len(items), jobs=jobs, description=description))


def stream(
    work: Callable[[Item], Result], items: Iterable[Item], count: int, *, jobs: int | None, description: str
) -> Iterator[Result]:
    """`work` on each of `count` items, in order. It starts here, and moves to worker processes if enough is left."""
    workers, waiting = cores(jobs), iter(items)
    with track(description, count) as advance:
        warm_since = 0.0
        for done, item in enumerate(waiting, start=1):
            yield work(item)
            advance(1)
            # The first item also pays for imports and compilation, so it says nothing about the pace.
            if done == 1:
                warm_since = monotonic()
                continue
            elapsed_s, left = monotonic() - warm_since, count - done
            if min(workers, left) > 1 and elapsed_s > 0.2 and elapsed_s / (done - 1) * left > _WORTH_WORKERS_S:
                break
        else:
            return
        # Idle workers leave soon, so that their memory is free for the training that often follows.
        pool = Parallel(min(workers, count - done), return_as="generator", idle_worker_timeout=_IDLE_S)
        for result in pool(delayed(work)(item) for item in waiting):
            yield result
            advance(1)
