"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from backscope.compiler.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: it would erase the NaN that marks divergence, and reorder sums.
# No reference counts (_nrt): kernels allocate nothing, and counting can take most of their time.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk."""
    return _cached(numba.njit(**_OPTIONS)(function), function)


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call."""
    options = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def part(function: Function) -> Function:
    """Like `inlined`, and kept on disk, because kernels are built from it again later."""
    return _cached(inlined(function), function)


def pasted(function: Function) -> Function:
    """Compile a large function as part of its caller only, where constants can prune it first."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def _cached(dispatcher: Any, function: Function) -> Function:
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)
