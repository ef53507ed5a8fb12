"""An explanation in words and tables: the arithmetic first, and then the motion."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from backscope.insight.hinge.rules import RULES
from backscope.insight.naming import place, unit_name
from backscope.wording import Table, counted, listed, number

if TYPE_CHECKING:
    from backscope.insight.explanation import Explanation

Blocks = list[str | Table]
_MOST_SAMPLES, _MOST_UNITS, _MOST_WEIGHTS, _MOST_TERMS = 8, 12, 24, 4

_n = functools.partial(number, digits=5)
_signed = functools.partial(number, digits=5, sign=True)


def worded(step: Explanation) -> Blocks:
    network, samples = step.before, len(step.rows)
    rows = f"row {step.rows[0]}" if samples == 1 else f"a batch of {samples:,} rows"
    opening = f"Step {step.step:,} learns from {rows}, with the {step.task.recipe.loss} loss."
    if network.x_scaling or network.y_scaling:
        opening += " The arithmetic is in training units, after scaling."
    if network.shape.hinge:
        return [opening, *_hinge(step), _update_rule(step), _changes(step), *_motion(step)]
    return [opening, *_layered(step), _update_rule(step), _changes(step)]


def _hinge(step: Explanation) -> Blocks:
    x, target, out = step.inputs[:, 0], step.targets[:, 0], step.layers[-1].out[:, 0]
    residual, delta = step.residuals[:, 0], step.layers[-1].delta[:, 0]
    pulls = (
        "A weight's pull is delta × relu(x + b), and an active neuron's bias has the pull delta × w"
    )
    if len(x) > 1:
        header = ["row", "x", "target", "output", "residual", "delta", "each neuron's rule"]
        rows = [
            [str(row), *map(_n, values), " ".join(str(rule or "-") for rule in rules[:_MOST_UNITS])]
            for row, *values, rules in zip(
                step.rows[:_MOST_SAMPLES], x, target, out, residual, delta, step.rules, strict=False
            )
        ]
        return [_cut(header, rows, len(x)), f"{pulls}, summed over the rows.", _sample_pulls(step)]
    verdict = "too low" if residual[0] > 0 else "too high" if residual[0] < 0 else "exact"
    weights, hidden = step.before.weights[1][0], step.layers[0]
    columns = hidden.net[0], step.active[0], weights, step.rules[0]
    rows = [
        [str(i), _n(net), "yes" if active else "no", _n(weight), _rule(rule, active, weight)]
        for i, net, active, weight, rule in zip(range(1, _MOST_UNITS + 1), *columns, strict=False)
    ]
    return [
        f"At x = {_n(x[0])} the target is {_n(target[0])} and the output is {_n(out[0])}, which "
        f"is {verdict}: the residual is {_n(residual[0])}, and delta = {_error(step, 0, 0)} = "
        f"{_n(delta[0])}. {pulls}.",
        _cut(["neuron", "x + b", "active", "w", "rule"], rows, len(weights)),
    ]


def _rule(rule: int, active: bool, weight: float) -> str:
    if rule:
        output, sign, slope, origin = RULES[rule]
        return f"{rule}: {output}, w {sign}; slope {slope}, origin goes {origin}"
    if active and not weight:
        return "none: at w = 0 the origin is not pulled"
    return "none: there is no residual" if active else "none"


def _motion(step: Explanation) -> Blocks:
    before, after = step.before, step.after
    slopes = [network.slopes_of(network.parameters) for network in (before, after)]
    moves, changes = step.origin_moves, step.slope_changes
    rows = [
        [
            str(i + 1),
            f"{place(before, before.origins[i], 5)} -> {place(after, after.origins[i], 5)}",
            f"{_n(abs(moves[i]))} {'left' if moves[i] < 0 else 'right'}" if moves[i] else "stays",
            f"{_n(slopes[0][i])} -> {_n(slopes[1][i])}",
            _signed(changes[i]),
        ]
        for i in range(min(len(moves), _MOST_UNITS))
    ]
    header = ["neuron", "origin", "moves", "adds to the slope", "changes by"]
    return ["The motion, in the data's own units:", _cut(header, rows, len(moves))]


def _layered(step: Explanation) -> Blocks:
    network, samples = step.before, len(step.rows)
    inputs = listed(map(_n, step.inputs[0]), _MOST_UNITS)
    targets = listed(map(_n, step.targets[0]), _MOST_UNITS)
    forward, backward = [], []
    for layer, signals in enumerate(step.layers):
        for unit in range(min(signals.out.shape[1], _MOST_UNITS)):
            name = unit_name(network.shape, layer, unit)
            terms = _terms(network.weights[layer][unit], step.feeding(layer)[0])
            net = f"{terms} + {_factor(network.biases[layer][unit])} = {_n(signals.net[0, unit])}"
            activation = network.shape.activations[layer].name
            forward.append([name, net, activation, _n(signals.out[0, unit])])
            backward.append((-layer, [name, _delta(step, layer, unit), _n(signals.delta[0, unit])]))
    units = sum(network.sizes[1:])
    whose = "" if samples == 1 else f" for row {step.rows[0]}, the first of the batch"
    blocks: Blocks = [
        f"Forward{whose}. The input is {inputs}, and the target is {targets}.",
        _cut(["unit", "net = weights × inputs + bias", "f", "out"], forward, units),
        "Backward. A unit's delta is the error that reaches it, times the slope of f.",
        _cut(
            ["unit", "error × slope", "delta"],
            [row for _, row in sorted(backward, key=lambda each: each[0])],
            units,
        ),
    ]
    pull = "A weight's pull is its unit's delta × its input, and a bias's is the delta"
    if samples == 1:
        return [*blocks, f"{pull}."]
    return [*blocks, f"{pull}, summed over the rows.", _sample_pulls(step)]


def _delta(step: Explanation, layer: int, unit: int) -> str:
    """The product that gave this unit's delta for the first sample."""
    signals, activation = step.layers[layer], step.before.shape.activations[layer]
    slope = _factor(signals.slope[0, unit])
    if layer < len(step.layers) - 1:
        above = step.before.weights[layer + 1][:, unit], step.layers[layer + 1].delta[0]
        return f"({_terms(*above)}) × {slope}"
    error = _error(step, 0, unit)
    if step.task.recipe.loss == "cross-entropy":
        gain = "" if activation.gain == 1 else f" × {_n(activation.gain)}"
        return f"{error}{gain} (the slope cancels)"
    if activation.name == "softmax":
        return f"({error} - the errors' mean, weighted by out) × {_n(signals.out[0, unit])}"
    return f"{error} × {slope}"


def _error(step: Explanation, sample: int, output: int) -> str:
    target, out = step.targets[sample, output], step.layers[-1].out[sample, output]
    factor = {"squared": "2 × ", "absolute": "sign"}.get(step.task.recipe.loss, "")
    share = f" / {len(step.rows)}" if len(step.rows) > 1 else ""
    return f"{factor}({_n(target)} - {_factor(out)}){share}"


def _parameters(step: Explanation) -> list[tuple[str, int, int, int, int | None]]:
    """The name, flat place, layer, unit and input (None for a bias) of those worth listing."""
    shape = step.before.shape
    listable = np.flatnonzero(shape.trainable)
    largest = listable[np.argsort(-np.abs(step.change[listable]), kind="stable")[:_MOST_WEIGHTS]]
    marked = np.zeros(shape.count, int)
    marked[largest] = largest + 1
    found = []
    for layer, (weights, biases) in enumerate(zip(*shape.split(marked), strict=True)):
        for unit, source in np.argwhere(np.column_stack([weights, biases])).tolist():
            name, feeds = unit_name(shape, layer, unit), source < weights.shape[1]
            if shape.hinge:
                name = f"w{source + 1}" if feeds else "c" if layer else f"b{unit + 1}"
            elif feeds:
                below = (
                    unit_name(shape, layer - 1, source) if layer else step.before.x_names[source]
                )
                name = f"{below} -> {name}"
            else:
                name = f"bias of {name}"
            at = weights[unit, source] if feeds else biases[unit]
            found.append((name, int(at) - 1, layer, unit, source if feeds else None))
    return found


def _sample_pulls(step: Explanation) -> Table:
    shown = min(len(step.rows), _MOST_SAMPLES // 2 + 1)
    rows = []
    for name, at, layer, unit, source in _parameters(step):
        feeding = 1.0 if source is None else step.feeding(layer)[:, source]
        pulls = step.layers[layer].delta[:, unit] * feeding
        rest = [_signed(pulls[shown:].sum())] if len(pulls) > shown else []
        rows.append([name, *map(_signed, pulls[:shown]), *rest, _signed(step.pull[at])])
    others = [f"{len(step.rows) - shown:,} more"] if len(step.rows) > shown else []
    return Table(["pull on", *(f"row {row}" for row in step.rows[:shown]), *others, "sum"], rows)


def _changes(step: Explanation) -> Table:
    rows = []
    for name, at, layer, unit, source in _parameters(step):
        pull = _signed(step.pull[at])
        if len(step.rows) == 1 and source is not None:
            factors = step.layers[layer].delta[0, unit], step.feeding(layer)[0, source]
            pull = f"{_n(factors[0])} × {_factor(factors[1])} = {pull}"
        change = _signed(step.change[at]) if step.task.free[at] else "frozen"
        before, after = (_n(network.parameters[at]) for network in (step.before, step.after))
        rows.append([name, before, pull, change, after])
    total = int(step.before.shape.trainable.sum())
    return _cut(["parameter", "before", "pull", "change", "after"], rows, total, "changed less")


def _update_rule(step: Explanation) -> str:
    recipe, rate = step.task.recipe, _n(step.rate)
    pull = f"(pull - {_n(recipe.weight_decay)} × its value)" if recipe.weight_decay else "pull"
    if recipe.optimizer == "adam":
        return (
            f"Adam does not follow this {pull} alone: each change is the rate, {rate}, times a "
            "running mean of the pulls over their root mean square."
        )
    if recipe.momentum:
        return (
            f"Each change is the rate, {rate}, times a velocity: {_n(recipe.momentum)} × the last "
            f"velocity + this {pull}. It can go against the pull."
        )
    return f"Each change is the rate, {rate}, × the {pull}."


def _terms(first: np.ndarray, second: np.ndarray) -> str:
    if len(first) > _MOST_TERMS:
        return f"{_n(first @ second)} from {counted(len(first), 'term')}"
    return " + ".join(f"{_factor(a)} × {_factor(b)}" for a, b in zip(first, second, strict=True))


def _factor(value: float) -> str:
    return f"({_n(value)})" if value < 0 else _n(value)


def _cut(header: list[str], rows: list[list[str]], total: int, note: str = "") -> Table:
    more = [f"{total - len(rows):,} more", note, *[""] * (len(header) - 2)]
    return Table(header, rows + [more] * (total > len(rows)))
