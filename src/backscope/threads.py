"""Sharing work among the cores. Kernels release the GIL, so threads are enough."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_local = threading.local()


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """The results, in the order of `items`. Ctrl-C stops the work at its next `heed_interrupt`."""
    if cores() == 1:
        return list(map(work, items))
    stop = getattr(_local, "stop", None) or threading.Event()  # work within work shares one
    with ThreadPoolExecutor(cores(), initializer=setattr, initargs=(_local, "stop", stop)) as pool:
        try:
            return list(pool.map(work, items))
        except KeyboardInterrupt:
            stop.set()
            raise


def heed_interrupt() -> None:
    """Only the main thread hears Ctrl-C, so long work in the others has to ask."""
    if (stop := getattr(_local, "stop", None)) and stop.is_set():
        raise KeyboardInterrupt
