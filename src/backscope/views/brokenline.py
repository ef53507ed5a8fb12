"""A fitted broken line over its data, and what it leaves unexplained."""

import numpy as np

from backscope.arrays import Floats, fixed_sample
from backscope.brokenline.intervals import Intervals
from backscope.brokenline.line import BrokenLine
from backscope.errors import InputError
from backscope.inputs.values import as_numbers
from backscope.views.axes import span
from backscope.views.scene import Axis, Dots, Lines, Mark, Panel
from backscope.views.style import FAINT, INK, MUTED, NEGATIVE, PAPER, VALUE
from backscope.wording import counted, listed, number

_MOST_DOTS = 20_000


def line_and_residuals(line: BrokenLine, intervals: Intervals | bool | None = None) -> list[Panel]:
    spans = line.intervals() if intervals is True else intervals or None
    data, residuals = line.data, line.residuals
    shown = np.arange(len(data))
    if len(data) > _MOST_DOTS:  # a sample, which keeps the rows that are missed the most
        shown = np.union1d(
            fixed_sample(len(data), _MOST_DOTS), np.argsort(np.abs(residuals))[-100:]
        )
    x, y, residuals = data.inputs[shown, 0], data.targets[shown, 0], residuals[shown]
    corners = as_numbers("x", line.corners)[0].ravel()
    kinks = corners[1:-1]
    across = span(data.x_names[0], x, corners, dates=data.dates[0])
    upward, missed = span(data.y_names[0], y, line.heights), span("residual", residuals, 0)
    size = float(np.interp(len(x), [30, 400, 5_000], [7, 4.5, 2]))
    places = [f"at {listed(line.worded(line.kinks), 4)}"] if len(kinks) else []
    title = f"A line with {counted(len(kinks), 'kink')}" if len(kinks) else "A straight line"
    if line.outliers:
        title += f", without {counted(len(line.outliers), 'outlier')}"
    aside = data.take(np.array(line.outliers, int))
    outliers = Dots(
        aside.inputs[:, 0], aside.targets[:, 0], INK, 6, diamonds=True, legend=["outlier"]
    )
    fitted = [
        Dots(x, y, FAINT, size),
        *([outliers] if line.outliers else []),
        *(_intervals(line, spans, corners, upward) if spans else []),
        Lines(corners, line.heights, INK, 2.4),
        Dots(kinks, line.heights[1:-1], NEGATIVE, 9, outline=PAPER, legend=places),
    ]
    left_over = [
        *(Lines([at, at], [missed.low, missed.high], NEGATIVE, 1, dashed=True) for at in kinks),
        Dots(x, residuals, MUTED, size, alpha=0.6),
        Lines([across.low, across.high], [0, 0], INK, 1),
    ]
    return [
        Panel(title + (", proved the best" if line.proved else ""), across, upward, fitted),
        Panel(f"Residuals: sse {number(line.sse, 5)}", across, missed, left_over),
    ]


def _intervals(line: BrokenLine, spans: Intervals, corners: Floats, upward: Axis) -> list[Mark]:
    """A bar through each kink, and through each segment's middle its least and greatest slope."""
    if len(spans.slopes) != len(line.slopes):
        raise InputError("These intervals are another line's; give line.intervals(), or True.")
    level, heights = f"{100 * spans.level:g}%", line.heights
    ends = np.repeat(np.c_[corners[:-1], corners[1:]], 2, axis=0)
    runs = ends - ends.mean(axis=1, keepdims=True)
    steepest = 1e3 * (upward.high - upward.low) / np.maximum(runs[:, 1], 1e-300)
    slopes = np.clip(spans.slopes.ravel(), -steepest, steepest)[:, None]
    middles = np.repeat((heights[:-1] + heights[1:]) / 2, 2)[:, None]
    marks: list[Mark] = [
        Lines(ends, middles + slopes * runs, VALUE, 1.1, legend=[f"slopes, {level}"])
    ]
    if not len(spans.kinks):
        return marks
    bars = as_numbers("x", spans.kinks)[0]
    cap = 0.035 * (upward.high - upward.low) * np.array([-1, 1])
    levels = np.repeat(heights[1:-1], 2)[:, None]
    return [
        *marks,
        Lines(bars, levels.reshape(-1, 2), NEGATIVE, 2, legend=[f"kinks, {level}"]),
        Lines(np.repeat(bars.reshape(-1, 1), 2, axis=1), levels + cap, NEGATIVE, 1.5),
    ]
