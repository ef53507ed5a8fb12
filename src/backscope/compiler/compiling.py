"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, compiler

from backscope.compiler.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: it would erase the NaN that marks divergence, and reorder sums.
# No reference counts (_nrt): kernels allocate nothing, and counting can take most of their time.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk."""
    return _cached(numba.njit(**_OPTIONS)(function), function)


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call. It is kept too, for later kernels."""
    options = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return _cached(numba.njit(pipeline_class=_ForInlining, **options)(function), function)


def pasted(function: Function) -> Function:
    """Compile a large function as part of its caller only, where constants can prune it first."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def _cached(dispatcher: Any, function: Function) -> Function:
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


class _WithoutMachineCode(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Keeps a function's instructions for its callers. Numba would also optimise and assemble it,
    and again at each level of the calls, which takes several times as long as the kernel does.
    """

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which remembers them
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class _ForInlining(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        library = _WithoutMachineCode(self.state.targetctx.codegen(), function.__qualname__)
        library.enable_object_caching()
        self.state.library = library
        return super().compile_extra(function)
