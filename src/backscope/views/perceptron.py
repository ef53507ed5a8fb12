"""A threshold unit's boundary, and how training moves it."""

from dataclasses import replace

import numpy as np

from backscope.arrays import Floats, Ints, evenly_spaced
from backscope.errors import InputError, whole
from backscope.threshold.learning import Learning
from backscope.threshold.truth import Truth
from backscope.threshold.unit import Perceptron
from backscope.views.axes import span
from backscope.views.scene import Dots, Heat, Lines, Mark, Moving, Panel
from backscope.views.style import INK, MUTED, NEGATIVE, PAPER, blend, neuron_colours

_PIXELS, _MOST_DOTS = 160, 2_000


def of_unit(unit: Perceptron) -> list[Panel]:
    """The boundary; or for two inputs, the rows that conflict."""
    truth = unit.truth
    if unit.weights is not None and unit.threshold is not None:
        return [_boundary(truth, np.append(unit.weights, unit.threshold)[None], "The unit", [])]
    if len(truth.names) != 2:
        raise InputError(
            "A conflict is drawn for two inputs; print the result, or plot its training."
        )
    marks: list[Mark] = []
    for fires, colour in zip((False, True), neuron_colours(2), strict=True):
        rows = [row for row in unit.conflict if truth.fires[row] == fires]
        x, y = truth.x[[*rows, rows[0]]].T
        marks.append(Lines(x, y, colour))
    title = "No line separates these: their hulls meet"
    return [_plane(truth, title, marks)]


def of_learning(learning: Learning, step: int | None = None) -> list[Panel]:
    """One step; by default, up to six from the first to the last."""
    last = learning.steps
    steps = (
        evenly_spaced(last + 1, 6) if step is None else np.array([whole("The step", step, 0, last)])
    )
    panel, captions = _frames_of(learning, steps)
    return [replace(panel.at(frame), title=title) for frame, title in enumerate(captions)]


def learning_frames(learning: Learning, frames: int) -> tuple[list[Panel], list[str]]:
    panel, captions = _frames_of(learning, evenly_spaced(learning.steps + 1, frames))
    return [panel], captions


def _frames_of(learning: Learning, steps: Ints) -> tuple[Panel, list[str]]:
    """A frame shows the weights after its step, and rings the row that is added next."""
    truth, upcoming = learning.truth, np.append(learning.rows, -1)[steps].tolist()
    name = truth.row if len(truth.names) == 2 else lambda row: f"row {row + 1:,}"
    captions = [
        f"Step {step:,}: " + (learning.ended if row < 0 else f"{name(row)} fails")
        for step, row in zip(steps, upcoming, strict=True)
    ]
    return _boundary(truth, learning.weights[steps], "The perceptron", upcoming), captions


def _boundary(truth: Truth, weights: Floats, title: str, ringed: list[int]) -> Panel:
    """For each row of `weights`: the plane for two inputs, or else each row's net input."""
    flat = len(truth.names) == 2
    if flat:
        frame = _plane(truth, title, [])
        across, upward = frame.x, frame.y
        x, y = (np.linspace(a.low, a.high, 2 * _PIXELS + 1)[1::2] for a in (across, upward))
        fired = np.array([w1 * x + w2 * y[:, None] > theta for w1, w2, theta in weights])
        extent = across.low, across.high, upward.low, upward.high
        pale = [str(blend((PAPER, hue), np.array([0.16]))[0]) for hue in neuron_colours(2)]
        lines = np.array([_line(each, extent) for each in weights])
        marks: list[Mark] = [
            Heat(Moving(fired.astype(np.uint8)), extent, pale),
            Lines(Moving(lines[..., 0]), Moving(lines[..., 1]), INK),
        ]
        rings = truth.x[ringed]
    else:
        shown = _shown(truth)
        nets = weights[:, :-1] @ truth.x[shown].T - weights[:, -1:]
        across, upward = (
            span("row", 0.5, len(truth.x) + 0.5),
            span("weighted sum − threshold", nets, 0, margin=0.15),
        )
        marks = [Lines([across.low, across.high], [0, 0], INK)]
        heights = [w[:-1] @ truth.x[row] - w[-1] for w, row in zip(weights, ringed, strict=False)]
        rings = np.c_[np.add(ringed, 1), heights]
    if ringed:
        rings = np.where(np.array(ringed)[:, None] < 0, np.nan, rings)
        marks.append(Dots(Moving(rings[:, :1]), Moving(rings[:, 1:]), NEGATIVE, 26, alpha=0.45))
    if flat:
        return _plane(truth, title, marks)
    return Panel(
        title, across, upward, [*marks, _dots(truth, shown + 1, Moving(nets))], key=_key(truth)
    )


def _plane(truth: Truth, title: str, marks: list[Mark]) -> Panel:
    axes = [span(name, x, margin=0.45) for name, x in zip(truth.names, truth.x.T, strict=True)]
    dots = _dots(truth, *truth.x[_shown(truth)].T)
    return Panel(title, axes[0], axes[1], [*marks, dots], key=_key(truth))


def _line(weights: Floats, extent: tuple[float, float, float, float]) -> Floats:
    """Two points of w . x = threshold, on or beyond opposite edges."""
    (w1, w2, theta), x, y = weights, np.array(extent[:2]), np.array(extent[2:])
    if not w1 and not w2:
        return np.full((2, 2), np.nan)
    if abs(w2) * np.ptp(y) >= abs(w1) * np.ptp(x):
        return np.column_stack([x, (theta - w1 * x) / w2])
    return np.column_stack([(theta - w2 * y) / w1, y])


def _shown(truth: Truth) -> Ints:
    return evenly_spaced(len(truth.x), _MOST_DOTS)


def _dots(truth: Truth, x: object, y: object) -> Dots:
    colours = np.array(neuron_colours(2))[truth.fires[_shown(truth)].astype(int)]
    return Dots(x, y, colours, float(np.interp(len(colours), [8, 300], [14, 5])), outline=MUTED)


def _key(truth: Truth) -> dict[str, str]:
    pairs = zip(truth.labels[::-1], neuron_colours(2)[::-1], strict=False)
    return {f"output {label}": colour for label, colour in pairs}
