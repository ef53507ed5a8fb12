"""Kernels compiled without reference counting.

These kernels allocate nothing, and counting references to the arrays that they pass to each
other took two thirds of the search's time.
"""

from typing import Any

from backscope.engine import compiling
from backscope.engine.compiling import Function


def kernel(function: Function) -> Function:
    return _uncounted(compiling.kernel(function))


def inlined(function: Function) -> Function:
    return _uncounted(compiling.inlined(function))


def _uncounted(function: Function) -> Function:
    dispatcher: Any = function
    dispatcher.targetoptions["_nrt"] = False
    return function
