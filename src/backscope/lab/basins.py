"""The lab's basin map: the present run, trained again over a grid of two settings."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from backscope import limits
from backscope.arrays import Floats
from backscope.errors import InputError, one_of, real, whole
from backscope.insight.naming import unit_name
from backscope.lab.settings import parsed, run_of
from backscope.sweeps.grid import Grid
from backscope.sweeps.sweeping import sweep
from backscope.training.cost import step_work
from backscope.training.run import Run
from backscope.training.script import all_options
from backscope.views.sweeps import Basins, basin_map

_MOST_CELLS, _FEWEST_CELLS = 40, 8  # along a side
_MOST_UNITS = 8  # whose weights are offered
_DEEPEST = 24  # halvings of the map's side


class Zoom(NamedTuple):
    """A part of the map: its middle, in shares of the whole, and how often its side is halved."""

    x: float = 0.5
    y: float = 0.5
    times: int = 0

    @classmethod
    def of(cls, given: Sequence[Any] = ()) -> "Zoom":
        x, y, times = given or cls()
        times = min(whole("The zoom", times), _DEEPEST)
        edge = 0.5 / 2**times
        x, y = (min(max(real("The zoom", at), edge), 1 - edge) for at in (x, y))
        return cls(x, y, times)


WHOLE = Zoom()


def choices(run: Run) -> dict[str, str]:
    """The settings that can be varied, and what to call them."""
    shape, names = run.start.shape, {}
    units = range(min(shape.sizes[1], _MOST_UNITS))
    for j in units:
        unit = f"neuron {j + 1}" if shape.hinge else unit_name(shape, 0, j)
        names[f"biases[0][{j}]"] = f"bias of {unit}"
    for j in units:
        if shape.hinge:
            names[f"weights[1][0, {j}]"] = f"weight of neuron {j + 1}"
        else:
            for i, source in enumerate(run.data.x_names[:2]):
                names[f"weights[0][{j}, {i}]"] = f"weight from {source} to {unit_name(shape, 0, j)}"
    return names | {"learning_rate": "learning rate"}


@functools.lru_cache(maxsize=8)
def swept(address: str, across: str, upward: str, zoom: Zoom = WHOLE) -> tuple[Grid, Basins]:
    run = run_of(parsed(address))
    labels = [choices(run)[one_of("setting", name, choices(run))] for name in (across, upward)]
    if across == upward:
        raise InputError("A map needs two different settings.")
    work = step_work(run.task) * max(run.recipe.steps or 0, len(run.data))
    cells = min(math.isqrt(limits.LAB_MAP_WORK // work), _MOST_CELLS)
    if cells < _FEWEST_CELLS:
        raise InputError("This run is too long to map in the lab; take fewer steps.")
    shares = np.linspace(-0.5, 0.5, cells) / 2**zoom.times
    vary = {
        across: _values(run, across, zoom.x + shares),
        upward: _values(run, upward, zoom.y + shares),
    }
    options = {name: value for name, value in all_options(run.task).items() if name not in vary}
    grid = sweep(run.start, run.data, vary=vary, **options)
    basins = basin_map(grid, across, upward)
    x, y = replace(basins.panel.x, label=labels[0]), replace(basins.panel.y, label=labels[1])
    return grid, replace(basins, panel=replace(basins.panel, x=x, y=y))


def _values(run: Run, name: str, shares: Floats) -> Floats:
    """At these shares of the whole map. On it a hinge neuron's origin crosses the data, and
    anything else varies about its present value.
    """
    start = run.start
    if name == "learning_rate":
        return np.asarray(0.03 * 1000**shares * (run.recipe.learning_rate or 0.01))
    if start.shape.hinge and name.startswith("biases"):
        x = run.task.training.x
        return np.asarray(np.ptp(x) * shares - x.max())
    reach = 2 * max(1.0, float(np.abs(start.parameters).mean()))
    return np.asarray(start.parameters[start.shape.select(name)] + reach * (2 * shares - 1))
