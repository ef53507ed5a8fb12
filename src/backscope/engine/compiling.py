"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.compiler_lock import global_compiler_lock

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
    # Numba watches only the function's own file, so a changed callee would go unnoticed.
    # The cache folder is therefore named after all the sources beside it.
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("backscope")
    folder = Path(root, _fingerprint(Path(inspect.getfile(function)).parent))
    with global_compiler_lock, contextlib.suppress(RuntimeError):  # nowhere is writable
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = previous
    return cast(Function, dispatcher)


@functools.cache
def _fingerprint(package: Path) -> str:
    sources = sorted({Path(__file__), *package.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
