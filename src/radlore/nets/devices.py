"""Where a network runs, and the state of the process while it does."""

import ctypes
import gc
import platform
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from radlore.core.errors import DataError
from radlore.nets import threads

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h
_NO_ROOM_ON_A_GPU = re.compile("out of memory|ALLOC(ATION)?_FAILED|unable to find an engine")
_ADVICE = "Lower training.chunk_size or patch.shape in the settings"

# torch's generator and thread count belong to the whole process, so its threads take turns with them.
_turn = threading.RLock()


def choose_device(name: str | None) -> torch.device:
    """The named device; by default CUDA when it is present."""
    gpus = [f"cuda:{i}" for i in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    present = ["cpu", *(["cuda"] if gpus else []), *gpus]
    if name is None or name.lower() == "auto":
        return torch.device("cuda" if gpus else "cpu")
    if name.lower() not in present:
        raise DataError(f"There is no device {name!r} here, only {', '.join(present)}. Choose one of those.")
    return torch.device(name.lower())


@contextmanager
def computing(cores: int) -> Iterator[None]:
    """Run networks on this many cores, with the same result for any number, and in full float32 on a GPU.

    torch's own reductions round differently for each thread count, so it keeps to one, and the layers share out work.
    """
    with _turn, threads.limited_to(cores), _memory_reused(), _out_of_memory_explained():
        before = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with _set(torch.backends.cudnn.conv, "fp32_precision", "ieee"):  # type: ignore[attr-defined]
                yield
        finally:
            torch.set_num_threads(before)


@contextmanager
def training_on(device: torch.device) -> Iterator[None]:
    """On a GPU: free what earlier folds left, and let cuDNN time its algorithms, which many steps repay."""
    if device.type != "cuda":
        yield
        return
    with torch.cuda.device(device), _set(torch.backends.cudnn, "benchmark", True):
        gc.collect()  # CUDA graphs lie in reference cycles
        torch.cuda.empty_cache()
        yield


@contextmanager
def _set(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's own generator, which initialisation and dropout use, and restore it afterwards."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


@contextmanager
def _out_of_memory_explained() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
            raise DataError(f"The computer ran out of memory. {_ADVICE}, or close other programs.") from None
        if isinstance(error, torch.OutOfMemoryError) or _NO_ROOM_ON_A_GPU.search(str(error)):
            raise DataError(
                f"The GPU ran out of memory. {_ADVICE}, set capture = false, or use --device cpu."
            ) from None
        raise


@contextmanager
def _memory_reused() -> Iterator[None]:
    """glibc returns large blocks to the kernel at once, and faulting them in again is half of a CPU step."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        # The values on which glibc's own tuning settles once large blocks have been freed.
        libc.mallopt(_M_MMAP_MAX, 65536)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 * 2**20)
        libc.malloc_trim(0)
