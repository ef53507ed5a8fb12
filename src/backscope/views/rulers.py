"""A sweep's settings as the axes of a picture."""

import numpy as np

from backscope.arrays import Floats, Ints, Values
from backscope.errors import InputError, one_of
from backscope.sweeps.axes import SAMPLED
from backscope.sweeps.grid import Grid
from backscope.views.axes import log_axis, named_axis
from backscope.views.scene import Axis
from backscope.wording import number

_NAMED, _MOST_DIGITS = 12, 15  # values along an axis, and digits to tell them apart


def varied(grid: Grid) -> list[str]:
    """The rate comes first, to be drawn across."""
    names = [n for n, values in grid.axes.items() if n not in SAMPLED and len(values) > 1]
    return sorted(names, key=lambda name: name != "learning_rate")


def chosen(x: str | None, y: str | None, names: list[str]) -> list[str]:
    """The settings across and upward: those asked for, or else the first of `names`."""
    if x is not None and x == y:
        raise InputError(f"x and y are both {x}; choose two different settings.")
    spare = (name for name in dict.fromkeys(names) if name not in (x, y))
    taken = [next(spare, None) if name is None else name for name in (x, y)]
    return [one_of("varied setting", name, dict.fromkeys(names)) for name in taken if name]


def ruler(name: str, values: Values) -> tuple[Axis, Ints]:
    """An axis of equal cells, and the order of `values` along it."""
    if values.dtype == object:
        return named_axis(name, values), np.arange(len(values))
    order = np.argsort(values, kind="stable")
    rising, gaps = values[order], np.diff(values[order])
    if len(values) > _NAMED and gaps[0] > 0 and np.allclose(gaps, gaps[0], atol=0):
        return Axis(name, float(rising[0] - gaps[0] / 2), float(rising[-1] + gaps[0] / 2)), order
    if len(values) > _NAMED and rising[0] > 0:
        logs = np.log10(rising)
        if (gap := logs[1] - logs[0]) > 0 and np.allclose(np.diff(logs), gap, atol=0):
            return log_axis(name, np.array([logs[0] - gap / 2, logs[-1] + gap / 2]), 0.0), order
    named = rising[:: -(-len(values) // _NAMED)]
    enough = (n for n in range(2, _MOST_DIGITS) if len({number(v, n) for v in named}) == len(named))
    digits = max(next(enough, 0), 2 if len(values) > 8 else 3)
    return named_axis(name, [number(value, digits) for value in rising], _NAMED), order


def centres(axis: Axis, count: int) -> Floats:
    return np.linspace(axis.low, axis.high, 2 * count + 1)[1::2]
