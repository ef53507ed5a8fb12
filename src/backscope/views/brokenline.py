"""A fitted broken line over its data, and what it leaves unexplained."""

import numpy as np

from backscope.brokenline.line import BrokenLine
from backscope.data.values import as_numbers
from backscope.views.axes import span
from backscope.views.scene import Dots, Lines, Panel
from backscope.views.style import FAINT, INK, MUTED, NEGATIVE, PAPER
from backscope.wording import counted, listed, number

_MOST_DOTS = 20_000


def line_and_residuals(line: BrokenLine) -> list[Panel]:
    data, residuals = line.data, line.residuals
    shown = np.arange(len(data))
    if len(data) > _MOST_DOTS:  # a sample, which keeps the rows that are missed the most
        drawn = np.random.default_rng(0).choice(shown, _MOST_DOTS, replace=False)
        shown = np.union1d(drawn, np.argsort(np.abs(residuals))[-100:])
    x, y, residuals = data.inputs[shown, 0], data.targets[shown, 0], residuals[shown]
    corners = as_numbers("x", line.corners)[0].ravel()
    kinks = corners[1:-1]
    across = span(data.x_names[0], x, corners, dates=data.dates[0])
    upward, missed = span(data.y_names[0], y, line.heights), span("residual", residuals, 0)
    size = float(np.interp(len(x), [30, 400, 5_000], [7, 4.5, 2]))
    places = [f"at {listed(line.worded(line.kinks), 4)}"] if len(kinks) else []
    title = f"A line with {counted(len(kinks), 'kink')}" if len(kinks) else "A straight line"
    fitted = [
        Dots(x, y, FAINT, size),
        Lines(corners, line.heights, INK, 2.4),
        Dots(kinks, line.heights[1:-1], NEGATIVE, 9, outline=PAPER, legend=places),
    ]
    left_over = [
        *(Lines([at, at], [missed.low, missed.high], NEGATIVE, 1, dashed=True) for at in kinks),
        Dots(x, residuals, MUTED, size, alpha=0.6),
        Lines([across.low, across.high], [0, 0], INK, 1),
    ]
    return [
        Panel(title + ", proved the best" * line.proved, across, upward, fitted),
        Panel(f"Residuals: sse {number(line.sse, 5)}", across, missed, left_over),
    ]
