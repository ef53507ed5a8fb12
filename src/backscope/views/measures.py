"""What a sweep measured: over the steps, against a setting, or as a map over two."""

import itertools
import math
from functools import partial

import numpy as np

from backscope import limits
from backscope.arrays import Floats
from backscope.errors import InputError
from backscope.sweeps.grid import Grid
from backscope.views.axes import log_axis, span, step_axis, step_place
from backscope.views.rulers import centres, chosen, ruler, varied
from backscope.views.scene import Axis, Band, ColourBar, Dots, Heat, Lines, Mark, Panel
from backscope.views.style import FAINT, PAPER, SPECTRUM, neuron_colours, palette
from backscope.wording import counted, listed, number

_QUANTILES = 0.1, 0.5, 0.9
_SHADES = 128
_HIGHEST_LOSS = 10  # on a map: times a constant answer's, or the lowest if that is higher
_LOGARITHMIC = 30  # times from the least value to the greatest, if all are positive
_OUTLIERS = 0.01  # the share at each end that may lie beyond the axis or the colours


def measured(grid: Grid, name: str, x: str | None, y: str | None) -> Panel:
    """Without `x` or `y`, a recorded measure is drawn over the steps, if its lines fit in."""
    if not (x or y) and name in grid.records and _fit_in_a_figure(grid, varied(grid)):
        return _over_steps(grid, name)
    names = chosen(x, y, [*varied(grid), *filter(None, (x, y))])
    if not names:
        raise InputError(f"Nothing is varied to draw {name} against; record it, or vary a setting.")
    if len(names) == 2 and (y or not x):
        return _map(grid, name, *names)
    return _against(grid, name, names[0])


def _over_steps(grid: Grid, name: str) -> Panel:
    by, labels = _lines(grid, varied(grid))
    levels = _levels(grid.grouped(grid.records[name], by))
    across = step_axis(int(grid.record_steps[-1]))
    return _curves(
        name, across, step_place(grid.record_steps), levels, labels, len(grid) // len(labels)
    )


def _against(grid: Grid, name: str, setting: str) -> Panel:
    by, labels = _lines(grid, [each for each in varied(grid) if each != setting])
    across, order = ruler(setting, grid.axes[setting])
    values = grid.grouped(grid.final(name), [*by, setting]).reshape(len(labels), len(order), -1)
    at, levels = centres(across, len(order)), _levels(values.swapaxes(1, 2))[..., order]
    panel = _curves(name, across, at, levels, labels, values.shape[-1])
    lines = panel.marks[-1]
    assert isinstance(lines, Lines)
    colours = np.repeat(lines.colour, len(at))
    return panel.adding(
        Dots(np.tile(at, len(labels)), np.ravel(lines.y), colours, 5, outline=PAPER)
    )


def _fit_in_a_figure(grid: Grid, names: list[str]) -> bool:
    return math.prod(len(grid.axes[name]) for name in names) <= limits.RUNS_IN_A_FIGURE


def _lines(grid: Grid, names: list[str]) -> tuple[list[str], list[str]]:
    """The settings that get a line for each combination, and the lines' labels."""
    if not _fit_in_a_figure(grid, names):
        raise InputError(
            f"A figure takes {limits.RUNS_IN_A_FIGURE} lines, and {listed(names)} would make more; "
            "give x and y to draw a map."
        )
    each = (
        [
            value if isinstance(value, str) else f"{name} {number(value)}"
            for value in grid.axes[name]
        ]
        for name in names
    )
    return names, [", ".join(words) for words in itertools.product(*each)]


def _levels(values: Floats) -> Floats:
    """The `_QUANTILES` along the second axis. A member that diverged counts as highest."""
    values = np.where(np.isnan(values), np.inf, values)
    return np.asarray(np.quantile(values, _QUANTILES, axis=1, method="nearest"))


def _curves(
    name: str, across: Axis, x: Floats, levels: Floats, labels: list[str], runs: int
) -> Panel:
    (low, middle, high), upward = _placed(name, levels)
    colours, legend = neuron_colours(len(labels)), list(filter(None, labels))
    low, high = (np.clip(edge, upward.low, upward.high) for edge in (low, high))
    marks: list[Mark] = list(map(partial(Band, x), low, high, colours)) if runs > 1 else []
    marks.append(Lines(x, np.where(np.isfinite(middle), middle, np.nan), colours, legend=legend))
    title = f"The median of {counted(runs, 'run')}, and the middle 80%" if runs > 1 else "Each run"
    return Panel(title, across, upward, marks)


def _map(grid: Grid, name: str, x: str, y: str) -> Panel:
    (across, columns), (upward, rows) = (ruler(each, grid.axes[each]) for each in (x, y))
    cells = grid.grouped(grid.final(name), [y, x])
    middle = _levels(cells)[1].reshape(len(rows), len(columns))[np.ix_(rows, columns)]
    if name.endswith("loss"):  # runs on their way to diverging would take all the colours
        usual = max(middle.min(), *(task.constant_loss for task in grid.members.shapes()))
        middle = np.where(middle < np.inf, np.minimum(middle, _HIGHEST_LOSS * usual), middle)
    values, scale = _placed(name, middle, _OUTLIERS)
    shares = np.clip((values - scale.low) / (scale.high - scale.low), 0, 1)
    shades = np.where(values < np.inf, (shares * (_SHADES - 1)).round(), _SHADES).astype(np.uint8)
    colours, extent = palette(SPECTRUM, _SHADES), (across.low, across.high, upward.low, upward.high)
    missing = "never reached" if name == "steps" and grid.has_goal else "diverged"
    key = {missing: FAINT} if (shades == _SHADES).any() else {}
    title = f"The median of {counted(cells.shape[1], 'run')} in each cell"
    marks, bar = [Heat(shades, extent, (*colours, FAINT))], ColourBar(colours, scale)
    return Panel(
        title if cells.shape[1] > 1 else "One run in each cell",
        across,
        upward,
        marks,
        key=key,
        bar=bar,
    )


def _placed(name: str, values: Floats, outliers: float = 0.0) -> tuple[Floats, Axis]:
    """The values' places on an axis that suits them."""
    label, finite = (
        name.replace("held_out", "held-out").replace("_", " "),
        values[np.isfinite(values)],
    )
    ends = np.quantile(finite, [outliers, 1 - outliers]) if len(finite) else np.array([0.0, 1.0])
    positive = finite[finite > 0]
    may_be_logarithmic = ends[0] > 0 or (name.endswith("loss") and len(positive) > 0)
    if not may_be_logarithmic or ends[1] < _LOGARITHMIC * max(ends[0], positive.min()):
        return values, span(label, ends)
    logs, ends = (np.log10(np.maximum(each, positive.min())) for each in (values, ends))
    return logs, log_axis(label, ends)
