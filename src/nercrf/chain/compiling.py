"""How the kernels are compiled and cached."""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile an entry point, without the GIL and cached on disk.

    numba tries NUMBA_CACHE_DIR, the package's folder and the user's cache folder, in that order.
    `fastmath` stays off because it assumes that there are no infinities, and constraints are -inf.
    """
    try:
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy", cache=True))
    except RuntimeError:
        warnings.warn(
            "nercrf has no writable folder to cache its CPU kernels in, so each process compiles them anew. "
            "Set NUMBA_CACHE_DIR to a writable folder.",
            stacklevel=1,
        )
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy"))


def step(function: Function) -> Function:
    """Compile a part of a kernel that allocates nothing, so that it needs no reference counting."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(function, error_model="numpy", forceinline=True, **options))
