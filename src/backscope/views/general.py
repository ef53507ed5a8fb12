"""The views that suit any number of inputs."""

import numpy as np

from backscope.views.axes import named_axis, span
from backscope.views.curves import MOST_OUTPUTS
from backscope.views.film import Film
from backscope.views.scene import Axis, Dots, Heat, Labels, Lines, Mark, Moving, Panel
from backscope.views.style import FAINT, INK, PAPER, SEQUENTIAL, neuron_colours, palette
from backscope.wording import listed

_MOST_UNITS = 64


def predictions(film: Film) -> Panel:
    """Predicted against actual; for classes, the confusion matrix."""
    if film.network.classes:
        return _confusion(film)
    data = film.shown
    names, targets = data.y_names[:MOST_OUTPUTS], data.targets[:, :MOST_OUTPUTS]
    outputs, count = film.outputs(data.inputs)[..., :MOST_OUTPUTS], len(names)
    axis = span(f"actual {listed(names, 3)}", targets, margin=0.1)
    colours = neuron_colours(count)
    marks = [
        Lines([axis.low, axis.high], [axis.low, axis.high], FAINT, 1.2, dashed=True),
        Dots(
            targets.ravel(),
            Moving(outputs.reshape(len(outputs), -1)),
            np.tile(colours, len(data)) if count > 1 else colours[0],
            alpha=0.55,
        ),
    ]
    key = dict(zip(names, colours, strict=True)) if count > 1 else {}
    upward = Axis("predicted", axis.low, axis.high)
    return Panel("Predicted against actual", axis, upward, marks, key=key)


def _confusion(film: Film) -> Panel:
    network, data = film.network, film.run.data
    if len(data) * network.shape.count * len(film.steps) > 2e9:
        data = film.shown
    count = min(len(network.classes), 40)
    actual = network.decide(network.targets(data))
    counts = np.zeros((len(film.steps), count, count), int)
    for frame, said in zip(counts, network.decide(film.outputs(data.inputs)), strict=True):
        drawn = (actual < count) & (said < count)
        np.add.at(frame[::-1], (actual[drawn], said[drawn]), 1)
    shares = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)
    edges = (-0.5, count - 0.5) * 2
    shades = (shares * 32).round().astype(np.uint8)
    marks: list[Mark] = [Heat(Moving(shades), edges, palette(SEQUENTIAL))]
    if count <= 12:
        x, y = (places.ravel() for places in np.meshgrid(range(count), range(count)))
        text = np.where(counts > 0, counts.astype(str), "").reshape(len(counts), -1)
        colours = np.where(shares > 0.5, PAPER, INK).reshape(len(counts), -1)
        marks.append(Labels(x, y, Moving(text), Moving(colours), 12 if count < 6 else 9))
    names, rows = network.classes[:count], "rows" if data is film.run.data else "sampled rows"
    across, upward = named_axis("predicted", names), named_axis("actual", names[::-1])
    return Panel(f"The confusion matrix ({len(data):,} {rows})", across, upward, marks)


def activity(film: Film) -> Panel:
    """One dot a unit: on how many rows its slope is large enough to pass an error back."""
    network, inputs = film.network, film.shown.inputs[:500]
    layers = range(max(1, len(network.sizes) - 2))
    marks: list[Mark] = []
    for layer in layers:
        slopes = np.abs(film.activity(inputs, layer, "slope")[..., :_MOST_UNITS])
        lively = slopes > 0.05 * network.shape.activations[layer].steepest
        count = slopes.shape[-1]
        x = layer + (np.arange(count) - (count - 1) / 2) * 0.7 / count
        shares = Moving(100 * lively.mean(axis=1))
        marks.append(Dots(x, shares, neuron_colours(count), 8 if count < 24 else 6, outline=PAPER))
    names = [f"{layer + 1}: {network.shape.activations[layer].name}" for layer in layers]
    upward = Axis("rows on which a unit responds (%)", -4, 104)
    return Panel("Activity by layer", named_axis("layer", names), upward, marks)
