"""Polars hangs in a process that was forked after its threads had started, as a pool's workers
are on Linux. There, work that needs it is done in a new process.
"""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_threads_lost = False


def with_working_polars(function: _Function) -> _Function:
    """For a function at the top of its module, whose arguments and result can be pickled."""

    @functools.wraps(function)
    def anywhere(*arguments: Any, **keywords: Any) -> Any:
        if not _threads_lost:
            return function(*arguments, **keywords)
        import pickle
        import subprocess

        done = subprocess.run(
            [sys.executable, "-c", f"import {__name__}; {__name__}._answer()"],
            input=pickle.dumps((anywhere, arguments, keywords)),
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            check=True,
        )
        result = pickle.loads(done.stdout)
        if isinstance(result, Exception):
            raise result
        return result

    return cast(_Function, anywhere)


def _answer() -> None:
    import pickle

    function, arguments, keywords = pickle.load(sys.stdin.buffer)
    try:
        result = function(*arguments, **keywords)
    except Exception as error:
        result = error
    pickle.dump(result, sys.stdout.buffer, protocol=5)  # which keeps arrays read-only


def _after_fork() -> None:
    global _threads_lost
    _threads_lost = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
