"""Moving wasted neurons to where the error is."""

import numpy as np

from backscope.arrays import Floats
from backscope.doctor.case import Case
from backscope.network.network import Network

_RAMPS = 64  # that are tried for each neuron
_NUDGE = 0.01  # so that a ramp fires on the row that it passes through
_OUTGOING = 0.1  # the size of a moved neuron's weights to another hidden layer
_RIDGE = 1e-6  # for each row, so that a ramp which adds nothing new is not divided by zero


def with_neurons_moved(case: Case) -> Network:
    """The run's last network, computing the same, with dead and doubled neurons put to new use."""
    stats, shape = case.stats, case.shape
    parameters = case.network.parameters.copy()
    weights, biases = shape.split(parameters)
    spare = {group.layer: list(group.neurons) for group in stats.dead()}
    for group in stats.coalesced():
        members = list(group.neurons)
        slopes = weights[1][0, members] * np.abs(weights[0][members, 0])
        origins = -biases[0][members] / weights[0][members, 0]
        facing = np.sign(weights[0][members[0], 0])
        origin = np.clip(slopes @ origins / (slopes.sum() or 1.0), origins.min(), origins.max())
        weights[0][members[0]], biases[0][members[0]] = facing, -facing * origin
        weights[1][0, members[0]] = slopes.sum()
        spare.setdefault(0, []).extend(members[1:])
    spare = {layer: units for layer, units in spare.items() if layer < len(shape.hidden)}
    if not spare and shape.hidden:  # then the one that adds least
        outs = stats.signals(parameters, "out")[0]
        spare[0] = [int(np.argmin(outs.std(axis=0) * np.abs(weights[1]).sum(axis=0)))]
    rng = np.random.default_rng(0)
    for layer, units in spare.items():
        weights[layer + 1][:, units] = 0.0
    for layer, units in sorted(spare.items()):
        *hidden, out = stats.signals(parameters, "out")
        feeding, residuals = ([stats.rows.x, *hidden])[layer], stats.rows.y - out
        known = np.c_[np.ones(len(out)), np.delete(hidden[layer], units, axis=1)]
        for unit in units:
            turn = _best_turn(feeding, residuals, known, shape.hinge, rng)
            weights[layer][unit], biases[layer][unit] = turn[:-1], turn[-1]
            known = np.c_[known, np.maximum(feeding @ turn[:-1] + turn[-1], 0)]
            if layer < len(shape.hidden) - 1:
                weights[layer + 1][:, unit] = rng.normal(0, _OUTGOING, len(weights[layer + 1]))
    return case.network.with_parameters(
        np.where(case.task.free, parameters, case.network.parameters)
    )


def _best_turn(
    x: Floats, residuals: Floats, known: Floats, hinge: bool, rng: np.random.Generator
) -> Floats:
    """Of many ramps through rows of `x`, the one that best explains what `known` cannot."""
    count, size = _RAMPS, np.sqrt(x.var(axis=0).sum()) or 1.0
    directions = np.ones((count, 1)) if hinge else rng.normal(size=(count, x.shape[1])) / size
    offsets = -(directions * x[rng.integers(len(x), size=count)]).sum(axis=1) + _NUDGE
    ramps = np.maximum(x @ directions.T + offsets, 0)
    novel = ramps - known @ np.linalg.lstsq(known, ramps, rcond=1e-8)[0]
    gains = ((residuals.T @ novel) ** 2).sum(axis=0) / ((novel**2).sum(axis=0) + _RIDGE * len(x))
    return np.append(directions[gains.argmax()], offsets[gains.argmax()])
