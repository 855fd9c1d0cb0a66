"""Where a network runs, and the state of the process while it does."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

import torch
from torch import Tensor, nn

from radlore.core.errors import DataError
from radlore.runtime.executor import cores

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def choose_device(name: str | None) -> torch.device:
    """The named device; by default CUDA when it is present."""
    gpus = [f"cuda:{i}" for i in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    present = ["cpu", *(["cuda"] if gpus else []), *gpus]
    if name is None or name.lower() == "auto":
        return torch.device("cuda" if gpus else "cpu")
    if name.lower() not in present:
        raise DataError(f"There is no device {name!r} here, only {', '.join(present)}. Choose one of those.")
    return torch.device(name.lower())


def suits_bfloat16(network: nn.Module, example: Tensor) -> bool:
    """Whether the hardware computes in it, as emulation is slower than float32, and does so correctly."""
    if example.is_cuda:
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if not torch.cpu.get_capabilities().get("avx512_bf16"):
        return False
    # oneDNN's bfloat16 weight gradient reads uninitialised memory when a map's first axis is shorter than
    # the kernel (seen in torch 2.13), which happens with the smallest patches.
    long_enough = []
    probe = deepcopy(network).eval()
    for layer in probe.modules():
        if isinstance(layer, nn.Conv3d):
            layer.register_forward_pre_hook(lambda c, given: long_enough.append(given[0].shape[2] >= c.kernel_size[0]))
    with torch.no_grad():
        probe(example)
    return all(long_enough)


@contextmanager
def computing(jobs: int | None) -> Iterator[None]:
    """Limit torch to `jobs` threads, and keep freed memory for the next batch."""
    threads = torch.get_num_threads()
    torch.set_num_threads(cores(jobs) if jobs is not None else min(threads, cores(None)))
    try:
        with _memory_reused():
            yield
    except torch.OutOfMemoryError:
        raise DataError("The GPU ran out of memory. Lower training.chunk_size, or use --device cpu.") from None
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's own generator, which initialisation and dropout use, and restore it afterwards."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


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
