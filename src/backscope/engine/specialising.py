"""The same kernel with its sizes as constants, for small networks that train for long."""

import threading
from collections.abc import Callable
from typing import Any

from backscope.compiler.cache import digest
from backscope.compiler.compiling import kernel
from backscope.engine.layout import Layer, Plan
from backscope.engine.loops import descend, take_steps

Kernel = Callable[..., None]

_SMALL = 2_000  # parameters times batch; above it, the loops' overhead no longer matters
_LONG = 200_000  # steps; compiling takes a second or two, and is kept on disk

_made: dict[object, Kernel] = {}
_making = threading.Lock()
_forgone = threading.Event()


def forgo() -> None:
    """Make no more kernels in this process: for the lab, where shapes change at a click."""
    _forgone.set()


def kernel_for(plan: Plan, layers: tuple[Layer, ...], number: object, steps: int) -> Kernel:
    """For a job of `steps` steps, with this type of `number`. Both kernels give the same bits."""
    key = plan, layers, number
    if _forgone.is_set():
        return _made.get(key, descend)
    if steps >= _LONG and plan.parameters * plan.batch <= _SMALL and len(layers) <= 4:
        with _making:
            if key not in _made:
                _made[key] = _specialised(plan, layers)
    return _made.get(key, descend)


def _specialised(plan: Plan, layers: tuple[Layer, ...]) -> Kernel:
    def descend_known(
        _: Any, __: Any, numbers: Any, tables: Any, order: Any, clock: Any, goal: Any, place: Any
    ) -> None:
        take_steps(plan, layers, numbers, tables, order, clock, goal, place)

    # Machine code is linked by name, so two shapes' kernels must never share one.
    descend_known.__qualname__ = f"descend_{digest(plan, layers)}"
    return kernel(descend_known)
