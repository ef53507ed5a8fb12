"""Values over the steps: the loss, gradients, sharpness, weights, biases and origins."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from backscope.arrays import Floats, evenly_spaced
from backscope.training.curvature import Curvature, on_enough_rows
from backscope.training.probe import Probe
from backscope.views.axes import log_axis, span, step_axis, step_place
from backscope.views.curves import input_axis, neuron_names
from backscope.views.frames import Frames
from backscope.views.scene import Axis, Lines, Mark, Moving, Panel
from backscope.views.style import DEPTHS, FAINT, HELD_OUT, INK, blend, neuron_colours

_MOST_LINES, _MOST_NAMED = 60, 10
_HIGHEST_LOSS = 100  # times the highest at a start; a run that diverges would flatten the others
_HIGHEST_SHARPNESS = 3  # times the rate's limit, for the same reason
_MOST_SHARPNESSES = 200  # steps at which it is measured


def loss(frames: Frames) -> Panel:
    history = frames.run.history
    held = [] if history.held_out_losses is None else [history.held_out_losses]
    logs = log_losses(np.array([history.losses, *held]))
    legend = ["training rows", "held-out rows"] if held else []
    lines = Lines(step_place(history.steps), logs, [INK, HELD_OUT][: len(logs)], legend=legend)
    return _over_steps(frames, "The loss", log_axis(f"{frames.run.recipe.loss} loss", logs), lines)


def losses(runs: Mapping[str, Frames]) -> Panel:
    """Several runs' losses. Those on held-out rows are dashed."""
    marks, shown = list[Mark](), []
    for (label, frames), colour in zip(runs.items(), neuron_colours(len(runs)), strict=True):
        history = frames.run.history
        for values, dashed in (history.losses, False), (history.held_out_losses, True):
            if values is not None:
                shown.append(log_losses(values))
                look: Any = {"dashed": True, "width": 1.5} if dashed else {"legend": [label]}
                marks.append(Lines(step_place(history.steps), shown[-1], colour, **look))
    if len(marks) > len(runs):
        marks.append(Lines([np.nan], [np.nan], INK, dashed=True, legend=["held-out rows"]))
    names = {each.run.recipe.loss for each in runs.values()}
    ceiling = max(each[0] for each in shown) + np.log10(_HIGHEST_LOSS)
    label = f"{names.pop()} loss" if len(names) == 1 else "loss"
    axis = log_axis(label, np.minimum(np.concatenate(shown), ceiling))
    longest = max(runs.values(), key=lambda each: each.run.steps)
    return _over_steps(longest, "The loss", axis, *marks)


def gradients(frames: Frames) -> Panel:
    """The size of each layer's gradient, which shows one that vanishes or explodes."""
    shape = frames.network.shape
    sizes = Probe(frames.run.task).gradient_sizes(frames.parameters).T
    logs = np.log10(np.where(sizes > 0, sizes, np.nan))
    named = evenly_spaced(len(logs), _MOST_NAMED)
    order = [*named, *np.setdiff1d(np.arange(len(logs)), named)]  # a legend names the first lines
    colours = blend(DEPTHS, np.linspace(0, 1, len(logs)))[order]
    names = [f"layer {layer + 1}" if layer < len(shape.hidden) else "output" for layer in named]
    lines = Lines(step_place(frames.steps), logs[order], colours, legend=names)
    axis = log_axis("gradient (root mean square)", logs)
    return _over_steps(frames, "The gradient, by layer", axis, lines)


def sharpness(frames: Frames) -> Panel:
    """The Hessian's largest eigenvalue, beside the level at which the rate overshoots."""
    run, places = frames.run, evenly_spaced(len(frames.steps), _MOST_SHARPNESSES)
    task, steps = on_enough_rows(run.task), frames.steps[places]
    bent = [Curvature(task, int(frames.steps[at]), frames.parameters[at]) for at in places]
    with np.errstate(all="ignore"):
        values = np.array([each.sharpness for each in bent])
    limits = np.array([each.stable_below for each in bent], float)
    marks = [Lines(step_place(steps), values, INK, legend=["sharpness"])]
    ceiling = np.inf
    if np.isfinite(limits).any():
        name = "the rate's limit" if run.recipe.momentum or run.recipe.weight_decay else "2 / rate"
        marks.append(Lines(step_place(steps), limits, HELD_OUT, 1.5, dashed=True, legend=[name]))
        ceiling = _HIGHEST_SHARPNESS * np.nanmin(limits)
    shown = np.append(np.minimum(values, max(ceiling, values[0])), np.fmin.reduce(limits))
    axis = span("sharpness (training units)", shown[np.isfinite(shown)], 0.0)
    return _over_steps(frames, "The sharpness", axis, *marks)


def on_one_scale(panels: list[Panel]) -> list[Panel]:
    """For panels whose upward axes are logarithmic."""
    ends = np.array([(panel.y.low, panel.y.high) for panel in panels])
    return [replace(panel, y=log_axis(panel.y.label, ends)) for panel in panels]


def log_losses(losses: Floats) -> Floats:
    floor = losses[losses > 0].min() if (losses > 0).any() else 1e-30
    return np.log10(np.clip(losses, floor, 1e300))


def weights(frames: Frames) -> Panel:
    network = frames.network
    layers = network.shape.split(frames.parameters)[0]
    if network.shape.hinge:
        return _by_neuron(frames, "Each weight", _label(frames, "weight"), layers[1][:, 0])
    # A weight has the colour of the hidden neuron that it feeds, or in the last layer, reads.
    blocks = [*layers[:-1], layers[-1].swapaxes(1, 2) if len(layers) > 1 else layers[-1]]
    return _by_layer(frames, "weight", blocks)


def biases(frames: Frames) -> Panel:
    layers = frames.network.shape.split(frames.parameters)[1]
    if frames.network.shape.hinge:
        return _by_neuron(frames, "Each bias", _label(frames, "bias"), layers[0])
    return _by_layer(frames, "bias", [layer[..., None] for layer in layers])


def origins(frames: Frames) -> Panel:
    values, across = frames.network.origins_of(frames.parameters), input_axis(frames)
    reach = across.high - across.low
    near = np.clip(values, across.low - reach / 2, across.high + reach / 2)
    axis = span(
        f"origin ({across.label})",
        near,
        across.low,
        across.high,
        margin=0.02,
        dates=frames.network.dates[0],
    )
    return _by_neuron(frames, "Each origin", axis, values)


def _by_neuron(frames: Frames, title: str, axis: Axis | str, values: Floats) -> Panel:
    values = values[:, :_MOST_LINES].T
    colours, names = neuron_colours(len(values)), neuron_names(len(values))
    lines = Lines(step_place(frames.steps), values, colours, legend=names)
    return _over_steps(frames, title, span(axis, values) if isinstance(axis, str) else axis, lines)


def _by_layer(frames: Frames, noun: str, blocks: list[Floats]) -> Panel:
    """`blocks` are (frames, neurons, values of that neuron)."""
    values = np.concatenate([block.reshape(len(block), -1) for block in blocks], axis=1).T
    colours = np.concatenate([np.repeat(neuron_colours(b.shape[1]), b.shape[2]) for b in blocks])
    if noun == "bias":
        colours[-blocks[-1].shape[1] :] = INK
    shown = evenly_spaced(len(values), _MOST_LINES)
    title = f"Each {noun}"
    if len(shown) < len(values):
        title = f"{len(shown)} of the {len(values):,} {'biases' if noun == 'bias' else 'weights'}"
    width = 1.8 if len(shown) <= 16 else 1.1
    lines = Lines(step_place(frames.steps), values[shown], colours[shown], width)
    return _over_steps(frames, title, span(_label(frames, noun), values[shown]), lines)


def _over_steps(frames: Frames, title: str, axis: Axis, *lines: Mark) -> Panel:
    now = np.repeat(step_place(frames.steps)[:, None, None], 2, axis=2)
    beyond = 10 * (axis.high - axis.low)  # the axis may yet be widened
    marks: list[Mark] = [
        *lines,
        Lines(Moving(now), [axis.low - beyond, axis.high + beyond], FAINT, 1.2),
    ]
    return Panel(title, step_axis(frames.run.steps), axis, marks, timeline=True)


def _label(frames: Frames, noun: str) -> str:
    return (
        f"{noun} (training units)" if frames.network.x_scaling or frames.network.y_scaling else noun
    )
