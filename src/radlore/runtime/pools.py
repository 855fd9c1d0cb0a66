"""The two kinds of worker, behind one interface: processes on this machine, and a Dask cluster."""

import signal
import warnings
from collections.abc import Callable
from typing import Any, Protocol

from radlore.core.errors import DataError
from radlore.runtime import THREAD_LIMITS
from radlore.runtime.digests import of_engine

_GB_A_WORKER = 2  # about the most that a whole-body PET-CT takes
_IDLE_S = 5  # then a worker leaves, and its memory is free for the training that often follows


class Pool(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def death(self) -> tuple[type[Exception], ...]:
        """What a future raises when a worker died under it."""

    def submit(self, work: Callable[[Any], Any], item: Any) -> Any:
        """A future."""

    def recover(self, *, crowded: bool) -> None:
        """After a death. It was `crowded` if the same work then succeeded alone."""

    def abandon(self, futures: list[Any]) -> None: ...


class Processes:
    """As many as the cores allow, and the memory that is free."""

    def __init__(self, most: int) -> None:
        import psutil
        from loky import BrokenProcessPool

        # loky replaces a worker that has grown, as one does after a large scan, and calls that a leak.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="loky")
        self.size = max(min(most, int(psutil.virtual_memory().available / 1e9 / _GB_A_WORKER)), 1)
        self.death: tuple[type[Exception], ...] = (BrokenProcessPool,)

    def submit(self, work: Callable[[Any], Any], item: Any) -> Any:
        try:
            return self._executor().submit(work, item)
        except self.death:  # it broke just now, which the earlier futures will tell
            return self._executor().submit(work, item)

    def recover(self, *, crowded: bool) -> None:
        self.size = max(self.size // 2, 1) if crowded else self.size

    def abandon(self, futures: list[Any]) -> None:
        if futures:
            self._executor().shutdown(kill_workers=True)

    def _executor(self) -> Any:
        from loky import get_reusable_executor

        return get_reusable_executor(
            self.size, timeout=_IDLE_S, initializer=_start, env=dict.fromkeys(THREAD_LIMITS, "1")
        )


class Remote:
    def __init__(self, client: Any) -> None:
        from distributed import KilledWorker

        self.client, self.death = client, (KilledWorker,)

    @property
    def size(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def submit(self, work: Callable[[Any], Any], item: Any) -> Any:
        return self.client.submit(_Errand(work, item), pure=False)

    def recover(self, *, crowded: bool) -> None:
        """Dask restarts its own workers."""

    def abandon(self, futures: list[Any]) -> None:
        self.client.cancel(futures)


class _Errand:
    """Opaque to Dask, which would otherwise search the arguments for tasks of its own."""

    def __init__(self, work: Callable[[Any], Any], item: Any) -> None:
        self.work, self.item, self.engine = work, item, of_engine()

    def __call__(self) -> Any:
        if of_engine() != self.engine:
            raise DataError("A Dask worker has another version of radlore or its libraries. Give all the same ones.")
        return self.work(self.item)


def _start() -> None:
    """Ctrl-C is for the parent, which then stops its workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
