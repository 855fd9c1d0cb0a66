"""Workers on other machines, through Dask distributed."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from radlore.core.errors import DataError
from radlore.runtime.progress import log

_CONNECT_S = 10

client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Within this block, work runs on the Dask scheduler at an address such as tcp://host:8786. None changes nothing.

    Every worker needs this version of radlore, and must see the data, the output and the cache at the same paths.
    """
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise DataError(
            "--scheduler needs Dask. Install radlore with its extra, as in pip install '.[cluster]'."
        ) from None
    try:
        connection = Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DataError(f"No Dask scheduler answers at {scheduler} ({error}). Give its tcp://HOST:PORT.") from None
    token = client.set(connection)
    try:
        with connection:
            if not connection.nthreads():
                log.warning("The scheduler has no workers yet. Waiting for one.")
            yield
    except CancelledError:
        raise DataError(f"The scheduler at {scheduler} was lost. Start it, and run the same command again.") from None
    finally:
        client.reset(token)
