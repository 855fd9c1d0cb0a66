"""How every loop over voxels is compiled and kept."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

STRETCH = 1024  # voxels; work that passes over them several times finds them in the nearest cache


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk. Dividing by zero gives NaN or infinity, as in NumPy.

    Call a kernel with one set of types only: two processes that store different versions at once can mix them up.
    """
    return _compiled(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """A kernel that may add in any order, which lets the processor add several numbers at once."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def kernel_for(*signature: str, **options: Any) -> Callable[[Function], Function]:
    """A kernel with these of numba's options. With a signature, it is compiled or loaded on import, for that alone."""
    return lambda function: _compiled(function, *signature, **{"fastmath": False} | options)


def _compiled(function: Function, *signature: str, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return njit(*signature, cache=True, **options)(function)
    except RuntimeError:  # neither the installation nor the user's cache folder can be written
        _say("No folder can keep radlore's compiled code, so each run compiles it. Set NUMBA_CACHE_DIR to one.")
        return njit(*signature, **options)(function)


@cache
def _say(message: str) -> None:
    logging.getLogger("radlore").warning(message)


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("radlore."):
            _say("Compiling for this computer, once. It takes up to half a minute; later runs start at once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
