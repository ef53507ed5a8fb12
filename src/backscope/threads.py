"""Sharing work among the cores. Kernels release the GIL, so threads are enough."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_local, _limiting = threading.local(), threading.Lock()


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_cores() -> int:
    """The same, unless this thread is one of several that already share them."""
    return 1 if getattr(_local, "alone", False) else cores()


@contextlib.contextmanager
def on_one_core() -> Iterator[None]:
    """For work that is one of many."""
    before, _local.alone = getattr(_local, "alone", False), True
    try:
        yield
    finally:
        _local.alone = before


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """The results, in the order of `items`. Ctrl-C stops the work at its next `heed_interrupt`."""
    if cores() == 1:
        return list(map(work, items))
    stop = getattr(_local, "stop", None) or threading.Event()  # work within work shares one
    pool = ThreadPoolExecutor(cores(), initializer=setattr, initargs=(_local, "stop", stop))
    with one_blas_thread(), pool:
        try:
            return list(pool.map(on_one_core()(work), items))
        except KeyboardInterrupt:
            stop.set()
            raise


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """The threads of NumPy's and SciPy's BLAS spin while they wait, which beside ours makes the
    work many times slower.

    The limit is the whole process's, so whoever comes first sets it and lifts it.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _limiting.release()


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 - it loads a BLAS of its own
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def heed_interrupt() -> None:
    """Only the main thread hears Ctrl-C, so long work in the others has to ask."""
    if (stop := getattr(_local, "stop", None)) and stop.is_set():
        raise KeyboardInterrupt
