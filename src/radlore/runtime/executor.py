"""The one executor for independent pieces of work."""

from collections.abc import Callable, Sequence
from time import monotonic
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

from radlore.core.errors import DataError
from radlore.runtime.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting workers costs about a second and a half, so shorter jobs stay in this process.
_WORTH_WORKERS_S = 4.0


def cores(jobs: int | None) -> int:
    """How many cores to use: all that this process may, unless `jobs` says fewer."""
    if jobs is not None and jobs < 1:
        raise DataError(f"jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    return min(jobs or cpu_count(), cpu_count())


def run_each(
    work: Callable[[Item], Result], items: Sequence[Item], *, jobs: int | None, description: str
) -> list[Result]:
    """`work` on every item, in order. It starts here, and moves to worker processes if enough is left."""
    workers = cores(jobs)
    results: list[Result] = []
    with track(description, len(items)) as advance:
        warm_since = 0.0
        for done, item in enumerate(items):
            # The first item also pays for imports and compilation, so it says nothing about the pace.
            if done == 1:
                warm_since = monotonic()
            elif done > 1 and workers > 1 and (left := len(items) - done) > 1:
                elapsed_s = monotonic() - warm_since
                if elapsed_s > 0.2 and elapsed_s / (done - 1) * left > _WORTH_WORKERS_S:
                    break
            results.append(work(item))
            advance(1)
        if rest := items[len(results) :]:
            pool = Parallel(min(workers, len(rest)), return_as="generator")
            for result in pool(delayed(work)(item) for item in rest):
                results.append(result)
                advance(1)
    return results
