"""Signs that can be read off a network and its data. A sign alone is not yet a cause."""

import itertools

import numpy as np

from backscope.arrays import Floats
from backscope.doctor.case import Case
from backscope.doctor.findings import Finding, percent
from backscope.insight.naming import layer_name, neurons, place, units_of
from backscope.training.descent import Descent
from backscope.wording import listed, number

_VANISHED = 0.01  # the first layer's deltas over the last's


def unreachable(case: Case) -> Finding | None:
    """Targets beyond what the output unit can give."""
    network, y = case.network, case.targets(case.judged)
    output = network.shape.activations[-1]
    low, high = (network.y_scaling.to_user(np.full(y.shape[1], end)) for end in output.reach)
    beyond = float(case.errors(y - np.clip(y, low, high)).mean()) / case.variance
    if beyond <= 0.01:
        return None
    text = (
        f"The {output.name} output can only give values from {number(low.min())} to "
        f"{number(high.max())}, but the targets run from {number(y.min())} to {number(y.max())}. "
        f"That alone leaves an error of {percent(beyond)} of their variance."
    )
    evidence = {"least_error": beyond, "lowest_target": y.min(), "highest_target": y.max()}
    return Finding("unreachable-targets", text, evidence, layers=(len(network.shape.hidden),))


def symmetric(case: Case) -> Finding | None:
    """Neurons that began as copies of each other, and still are."""
    networks = case.run.start, case.network
    for layer, units in enumerate(case.shape.sizes[1:-1]):
        traits = np.hstack(
            [np.c_[n.weights[layer], n.biases[layer], n.weights[layer + 1].T] for n in networks]
        )
        traits = np.round(traits / np.maximum(np.abs(traits).max(axis=0), 1e-300), 9) + 0.0
        _, kinds, counts = np.unique(traits, axis=0, return_inverse=True, return_counts=True)
        copies = np.flatnonzero(counts[kinds] > 1)
        # Without a history, neurons that weight decay has wiped out would look like copies.
        if len(copies) > (0 if case.recorded else 0.9 * units):
            text = (
                f"{units_of(case.shape, layer, copies).capitalize()} started with the same "
                "weights, so every step changes them alike and they can never become different."
            )
            evidence = {"neurons": float(units), "distinct": float(len(counts))}
            return Finding("symmetric-start", text, evidence, 0, (layer,), tuple(copies.tolist()))
    return None


def unscaled(case: Case) -> Finding | None:
    """Inputs or targets far from the size that ordinary weights and rates suit."""
    rows, shape, worst = case.stats.rows, case.shape, (1.0, "")
    unbounded = not case.network.classes and shape.activations[-1].reach[1] == np.inf
    for values, names in [(rows.x, case.data.x_names), (rows.y, case.data.y_names)][
        : 1 + unbounded
    ]:
        spread, size = values.std(axis=0), np.sqrt((values**2).mean(axis=0))
        # One nearly constant column among good ones is only unused.
        small = spread.max() < 0.3 or len(spread) <= 4
        with np.errstate(all="ignore"):
            oddness = np.maximum(size, small * np.maximum(0.3, size) / spread)
        oddness[spread == 0] = size[spread == 0]
        column = int(oddness.argmax())
        ends = (number(end(values[:, column]), 4) for end in (np.min, np.max))
        worst = max(
            worst, (float(oddness[column]), "{} runs from {} to {}".format(names[column], *ends))
        )
    if worst[0] < 7:
        return None
    text = f"The data is not scaled: {worst[1]}, while weights and rates suit values near 1."
    return Finding("unscaled-data", text, {"times_off": worst[0]})


def paralysed(case: Case) -> Finding | None:
    """A layer of sigmoid or tanh units that is flat on most rows, or an output stuck wrong."""
    stats, shape = case.stats, case.shape
    bounded = [i for i, each in enumerate(shape.activations) if each.failing == "saturates"]

    def shares(parameters: Floats) -> dict[int, float]:
        flat = stats.flat_shares(parameters)
        found = {i: float(flat[i].mean()) for i in bounded if i < len(shape.hidden)}
        if len(shape.hidden) in bounded and not case.task.recipe.loss_function.for_probabilities:
            # A saturated output is only a fault on the rows that it gets wrong.
            out, slope = (stats.signals(parameters, name)[-1] for name in ("out", "slope"))
            errors = (out - stats.rows.y) ** 2
            stuck = shape.activations[-1].is_flat(slope)
            found[len(shape.hidden)] = float(errors[stuck].sum() / (errors.sum() or 1.0))
        return found

    now = shares(stats.parameters[-1])
    layers = [layer for layer, share in now.items() if share >= 0.6]
    if not layers:
        return None
    layer = layers[0]
    sampled = np.linspace(0, len(stats.steps) - 1, 24).astype(int)
    first = next(i for i in sampled if shares(stats.parameters[i])[layer] >= 0.55)
    typical = float(np.median(np.abs(stats.signals(stats.parameters[-1], "net")[layer])))
    units = np.flatnonzero(stats.flat_shares(stats.parameters[-1])[layer] >= 0.5)
    text = (
        f"In {layer_name(shape, layer)}, net inputs of about ±{number(typical)} saturate the "
        f"{shape.activations[layer].name} units {now[layer]:.0%} of the time. Their slope is "
        "nearly zero there, so errors hardly change their weights."
    )
    evidence = {"saturated_share": now[layer], "typical_net": typical}
    since = int(stats.steps[first])
    return Finding("paralysis", text, evidence, since, tuple(layers), tuple(units.tolist()))


def dead(case: Case) -> Finding | None:
    sizes = case.shape.sizes[1:]
    groups = sorted(case.stats.dead(), key=lambda group: -len(group.neurons) / sizes[group.layer])
    if not groups:
        return None
    worst, count = groups[0], sum(len(group.neurons) for group in groups)
    who = listed(units_of(case.shape, group.layer, group.neurons) for group in groups)
    fires, it = ("fires", "it") if count == 1 else ("fire", "them")
    text = f"{who.capitalize()} {fires} on no row, so no error can reach {it} to bring {it} back."
    evidence = {"dead": float(count), "share_of_layer": len(worst.neurons) / sizes[worst.layer]}
    layers = tuple(group.layer for group in groups)
    return Finding("dead-neurons", text, evidence, worst.since, layers, worst.neurons)


def dead_zone(case: Case) -> Finding | None:
    """Rows on which a whole ReLU layer is silent, and which hold most of the error."""
    stats, shape = case.stats, case.shape
    outs = stats.signals(stats.parameters[-1], "out")
    errors = ((outs[-1] - stats.rows.y) ** 2).sum(axis=1)
    for layer, activation in enumerate(() if shape.hinge else shape.hidden):
        # A neuron that clings to a row or two is of no more use there than a dead one.
        firing = outs[layer] > 0.02 * outs[layer].max()
        silent = ~firing.any(axis=1)
        if activation.failing == "dies" and errors[silent].sum() > 0.8 * errors.sum():
            text = (
                f"On {silent.mean():.0%} of the rows, every neuron of {layer_name(shape, layer)} "
                "has died. Those rows all get the same answer, and their errors reach no neuron."
            )
            units = tuple(range(firing.shape[1]))
            evidence = {"silent_rows": float(silent.mean())}
            return Finding("dead-neurons", text, evidence, level_since(case), (layer,), units)
    return None


def vanishing(case: Case) -> Finding | None:
    """Errors that have shrunk to almost nothing by the time they reach the first layer."""
    if not case.shape.hidden or case.shape.hinge:
        return None
    flat = case.stats.flat_shares(case.network.parameters)
    bounded = [each.failing == "saturates" for each in case.shape.hidden]
    if any(shares.mean() > 0.3 for shares in itertools.compress(flat, bounded)):
        return None  # then saturation is the reason
    ratios = []
    for network in case.run.start, case.network:
        task = case.retask(network, scale=None, batch_size=256)
        layers = Descent(task).watch_step()[1]
        first, last = (np.linalg.norm(layers[at].delta) for at in (0, -1))
        ratios.append(float(first / (last or 1.0)))
    if min(ratios) > _VANISHED or max(ratios) > 20 * _VANISHED:
        return None
    text = (
        f"Errors shrink on their way back: the first layer's deltas are {number(min(ratios), 2)} "
        "times the output's, so the early layers hardly learn."
    )
    evidence = {"delta_ratio_at_start": ratios[0], "delta_ratio_at_end": ratios[1]}
    return Finding("vanishing-gradient", text, evidence, 0, tuple(range(len(case.shape.hidden))))


def coalesced(case: Case) -> Finding | None:
    groups, network = case.stats.coalesced(), case.network
    if not groups:
        return None
    origins = [network.origins[list(group.neurons)] for group in groups]
    who = listed(
        f"{neurons(group.neurons)} at {place(network, each.mean(), 2)}"
        for group, each in zip(groups, origins, strict=True)
    )
    left = network.sizes[1] - sum(len(group.neurons) - 1 for group in groups)
    text = (
        f"The origins of {who} have met, and they act as one neuron. That leaves the network "
        f"{left} kinks where it could have {network.sizes[1]}."
    )
    evidence = {
        "gap_over_range": float(np.ptp(origins[0]) / case.stats.range),
        "kinks": float(left),
    }
    members = tuple(sorted(neuron for group in groups for neuron in group.neurons))
    return Finding("coalesced-neurons", text, evidence, groups[0].since, (0,), members)


def first_surge(case: Case) -> int | None:
    """The step at which the loss first jumped far above its lowest value so far."""
    history = case.run.regular_history
    lowest = np.minimum.accumulate(history.losses)
    surges = history.losses > 2 * lowest + 0.3 * case.task.constant_loss
    return int(history.steps[surges.argmax()]) if surges.any() else None


def level_since(case: Case) -> int:
    """The step from which the loss has been near its final level."""
    history = case.run.regular_history
    late = history.losses[history.steps >= 0.5 * case.run.steps]
    return int(history.steps[np.argmax(history.losses <= 1.1 * np.median(late))])
