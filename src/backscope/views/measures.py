"""What a sweep measured: over the steps, against a setting, or as a map over two."""

import itertools
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from backscope import limits
from backscope.arrays import Floats
from backscope.errors import InputError
from backscope.sweeps.grid import Grid, setting_in_words
from backscope.views.axes import log_axis, span, step_axis, step_place
from backscope.views.rulers import centres, chosen, ruler, varied
from backscope.views.scene import Axis, Band, ColourBar, Dots, Heat, Lines, Mark, Panel
from backscope.views.style import FAINT, PAPER, SPECTRUM, neuron_colours, palette
from backscope.wording import listed

_QUANTILES = 0.1, 0.5, 0.9
_SHADES = 128
_HIGHEST_LOSS = 30  # times a constant answer's; runs on their way to diverging would hide the rest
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
    by = _one_line_each(grid, varied(grid))
    levels = _levels(grid.grouped(grid.records[name], by))
    lasting = levels[
        np.isfinite(levels).all(axis=-1)
    ]  # a line that diverges would flatten the rest
    scale = _Scale.of(grid, name, lasting if len(lasting) else levels)
    across, x = step_axis(int(grid.record_steps[-1])), step_place(grid.record_steps)
    return _curves(grid, by, across, x, scale, levels, len(grid) // levels.shape[1])


def _against(grid: Grid, name: str, setting: str) -> Panel:
    by = _one_line_each(grid, [each for each in varied(grid) if each != setting])
    across, order = ruler(setting, grid.axes[setting])
    cells = grid.grouped(grid.final(name), [*by, setting])
    levels = _levels(cells).reshape(len(_QUANTILES), -1, len(order))[..., order]
    at, scale = centres(across, len(order)), _Scale.of(grid, name, levels)
    panel = _curves(grid, by, across, at, scale, levels, cells.shape[1])
    lines, middle = levels.shape[1], scale.places(levels[1]).ravel()
    x, colours = np.tile(at, lines), np.repeat(neuron_colours(lines), len(at))
    panel = panel.adding(Dots(x, np.minimum(middle, scale.axis.high), colours, 5, outline=PAPER))
    if not (lost := middle == np.inf).any():
        return panel
    top = np.full(lost.sum(), scale.axis.high)
    return panel.adding(Dots(x[lost], top, FAINT, 14, legend=[_missing(grid, name)]))


def _fit_in_a_figure(grid: Grid, names: list[str]) -> bool:
    return math.prod(len(grid.axes[name]) for name in names) <= limits.RUNS_IN_A_FIGURE


def _one_line_each(grid: Grid, names: list[str]) -> list[str]:
    if not _fit_in_a_figure(grid, names):
        raise InputError(
            f"A figure takes {limits.RUNS_IN_A_FIGURE} lines, and {listed(names)} would make more; "
            "give x and y to draw a map."
        )
    return names


def _levels(values: Floats) -> Floats:
    """The `_QUANTILES` along the second axis. A member that diverged counts as highest."""
    values = np.where(np.isnan(values), np.inf, values)
    return np.asarray(np.quantile(values, _QUANTILES, axis=1, method="nearest"))


def _curves(
    grid: Grid, by: list[str], across: Axis, x: Floats, scale: "_Scale", levels: Floats, runs: int
) -> Panel:
    """The legend has each line's values of the settings `by`, and the title their names."""
    (low, middle, high), upward = scale.places(levels), scale.axis
    colours, values = neuron_colours(len(middle)), (map(setting_in_words, grid.axes[n]) for n in by)
    legend = [", ".join(words) for words in itertools.product(*values) if words]
    low, high = (np.clip(edge, upward.low, upward.high) for edge in (low, high))
    marks: list[Mark] = list(map(partial(Band, x), low, high, colours)) if runs > 1 else []
    above = upward.high + (upward.high - upward.low)
    marks.append(
        Lines(
            x, np.where(middle < np.inf, np.minimum(middle, above), np.nan), colours, legend=legend
        )
    )
    title = f"Median and middle 80% of {runs:,} runs" if runs > 1 else "Each run"
    return Panel(title + f", by {listed(by)}" * bool(by), across, upward, marks)


def _map(grid: Grid, name: str, x: str, y: str) -> Panel:
    (across, columns), (upward, rows) = (ruler(each, grid.axes[each]) for each in (x, y))
    cells = grid.grouped(grid.final(name), [y, x])
    middle = _levels(cells)[1].reshape(len(rows), len(columns))[np.ix_(rows, columns)]
    scale, runs = _Scale.of(grid, name, middle, _OUTLIERS), cells.shape[1]
    shares = np.interp(scale.places(middle), [scale.axis.low, scale.axis.high], [0, 1])
    shades = np.where(middle < np.inf, (shares * (_SHADES - 1)).round(), _SHADES).astype(np.uint8)
    colours, extent = palette(SPECTRUM, _SHADES), (across.low, across.high, upward.low, upward.high)
    key = {_missing(grid, name): FAINT} if (shades == _SHADES).any() else {}
    title = f"The median of {runs:,} runs in each cell" if runs > 1 else "One run in each cell"
    marks, bar = [Heat(shades, extent, (*colours, FAINT))], ColourBar(colours, scale.axis)
    return Panel(title, across, upward, marks, key=key, bar=bar)


def _missing(grid: Grid, name: str) -> str:
    return "never reached" if name == "steps" and grid.has_goal else "diverged"


class _Scale(NamedTuple):
    axis: Axis
    least: float | None = None  # if it is logarithmic: where zero is drawn

    @classmethod
    def of(cls, grid: Grid, name: str, values: Floats, outliers: float = 0.0) -> "_Scale":
        label = name.replace("held_out", "held-out").replace("_", " ")
        if not len(finite := values[np.isfinite(values)]):
            return cls(span(label, finite))
        ends, positive = np.quantile(finite, [outliers, 1 - outliers]), finite[finite > 0]
        if name.endswith("loss") and len(positive):
            usual = max(ends[0], *(task.constant_loss for task in grid.members.shapes()))
            ends = np.clip(ends, positive.min(), max(_HIGHEST_LOSS * usual, positive.min()))
        if ends[0] <= 0 or ends[1] < _LOGARITHMIC * ends[0]:
            return cls(span(label, ends))
        return cls(log_axis(label, np.log10(ends)), float(positive.min()))

    def places(self, values: Floats) -> Floats:
        return values if self.least is None else np.log10(np.maximum(values, self.least))
