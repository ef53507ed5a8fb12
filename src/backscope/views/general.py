"""The views that suit any number of inputs."""

from dataclasses import replace

import numpy as np

from backscope.arrays import fixed_sample
from backscope.data.dataset import Data
from backscope.views.axes import named_axis, span
from backscope.views.curves import MOST_OUTPUTS
from backscope.views.frames import Frames
from backscope.views.scene import Axis, Dots, Heat, Labels, Lines, Mark, Moving, Panel
from backscope.views.style import FAINT, HELD_OUT, INK, PAPER, SEQUENTIAL, neuron_colours, palette
from backscope.wording import listed

_MOST_UNITS = 64
_MOST_CLASSES, _MOST_NUMBERED = 40, 12  # in a confusion matrix; and with their counts written in
_CONFUSION_WORK, _OUTPUTS_AT_ONCE, _FEWEST_ROWS = 2_000_000_000, 5_000_000, 1_500


def predictions(frames: Frames) -> Panel:
    """Predicted against actual; for classes, the confusion matrix."""
    if frames.network.classes:
        return _confusion(frames)
    data = frames.shown
    names, targets = data.y_names[:MOST_OUTPUTS], data.targets[:, :MOST_OUTPUTS]
    count = len(names)
    outputs, colours = frames.outputs(data.inputs, count), neuron_colours(count)
    axis = span(f"actual {listed(names, 3)}", targets, margin=0.1)
    hues = np.tile(colours, len(data)) if count > 1 else colours[0]
    rows = Dots(targets.ravel(), Moving(outputs.reshape(len(outputs), -1)), hues, alpha=0.55)
    marks = [
        Lines([axis.low, axis.high], [axis.low, axis.high], FAINT, 1.2, dashed=True),
        *frames.with_held_out_marked(rows, HELD_OUT if count == 1 else None),
    ]
    key = dict(zip(names, colours, strict=True)) if count > 1 else {}
    upward = Axis("predicted", axis.low, axis.high)
    return Panel("Predicted against actual", axis, upward, marks, key=key)


def _confusion(frames: Frames) -> Panel:
    """That of the training rows, and beside it that of any held-out rows."""
    network, held = frames.network, frames.run.task.held
    names = network.classes[:_MOST_CLASSES]
    parts = {"training": ~held, "held-out": held} if held.any() else {"": ~held}
    most = _CONFUSION_WORK // (network.shape.count * len(frames.steps) * len(parts))
    most = max(_FEWEST_ROWS, min(most, _OUTPUTS_AT_ONCE // network.sizes[-1]))
    marks, captions, ticks = list[Mark](), [], dict[float, str]()
    for index, (kind, flags) in enumerate(parts.items()):
        rows, left = np.flatnonzero(flags), index * 1.12 * len(names)
        data = frames.run.data.take(rows[fixed_sample(len(rows), most)])
        sampled = "sampled " if len(data) < len(rows) else ""
        captions.append(f"{len(data):,} {sampled}{f'{kind} rows'.strip()}")
        marks += _matrix(frames, data, len(names), left)
        if held.any():
            middle, above = left + (len(names) - 1) / 2, 1.06 * len(names) - 0.5
            marks.append(Labels([middle], [above], captions[-1:], HELD_OUT if index else INK, 11))
        own = named_axis("", names, 12 // len(parts)).ticks or {}
        ticks |= {left + place: text for place, text in own.items()}
    across = Axis(f"predicted {network.y_names[0]}", -0.5, left + len(names) - 0.5, ticks)
    upward = named_axis(f"actual {network.y_names[0]}", names[::-1])
    if not held.any():
        return Panel(f"The confusion matrix ({captions[0]})", across, upward, marks)
    upward = replace(upward, high=1.12 * len(names) - 0.5)
    return Panel("The confusion matrices", across, upward, marks)


def _matrix(frames: Frames, data: Data, count: int, left: float) -> list[Mark]:
    """For the first `count` classes."""
    network = frames.network
    actual, counts = network.class_places(data), np.zeros((len(frames.steps), count, count), int)
    for frame, said in zip(
        counts, map(network.decide, frames.each_frame(data.inputs)), strict=True
    ):
        drawn = (actual < count) & (said < count)
        np.add.at(frame[::-1], (actual[drawn], said[drawn]), 1)
    shares = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)
    extent = left - 0.5, left + count - 0.5, -0.5, count - 0.5
    heat = Heat(Moving((shares * 32).round().astype(np.uint8)), extent, palette(SEQUENTIAL))
    if count > _MOST_NUMBERED:
        return [heat]
    x, y = (places.ravel() for places in np.meshgrid(range(count), range(count)))
    text = np.where(counts > 0, counts.astype(str), "").reshape(len(counts), -1)
    colours = np.where(shares > 0.5, PAPER, INK).reshape(len(counts), -1)
    return [heat, Labels(left + x, y, Moving(text), Moving(colours), 12 if count < 6 else 8)]


def activity(frames: Frames) -> Panel:
    """One dot a unit: on how many rows its slope is large enough to pass an error back."""
    network, inputs = frames.network, frames.shown.inputs[:500]
    layers = range(max(1, len(network.sizes) - 2))
    marks: list[Mark] = []
    for layer in layers:
        slopes = frames.activity(inputs, layer, _MOST_UNITS, "slope")
        lively = ~network.shape.activations[layer].is_flat(slopes)
        count = slopes.shape[-1]
        x = layer + (np.arange(count) - (count - 1) / 2) * 0.7 / count
        shares = Moving(100 * lively.mean(axis=1))
        marks.append(Dots(x, shares, neuron_colours(count), 8 if count < 24 else 6, outline=PAPER))
    names = [f"{layer + 1}: {network.shape.activations[layer].name}" for layer in layers]
    upward = Axis("rows on which a unit responds (%)", -4, 104)
    return Panel("Activity by layer", named_axis("layer", names), upward, marks)
