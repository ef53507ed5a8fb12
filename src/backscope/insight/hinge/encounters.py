"""What befalls a hinge network's neurons: changing sign, parting, coalescing, leaving the data."""

import itertools

import numpy as np

from backscope.insight.events import Event
from backscope.insight.hinge.pushes import Pushes
from backscope.insight.naming import neurons, place
from backscope.insight.neuron_stats import CLOSE, Group, NeuronStats
from backscope.insight.rules import RULES
from backscope.wording import listed, number, plural

_MOST_OF_A_KIND = 2


def encounters(stats: NeuronStats) -> list[Event]:
    merged = [_coalescing(stats, group) for group in stats.coalesced()[:_MOST_OF_A_KIND]]
    return [*_sign_changes(stats), *_partings(stats), *merged, *_leaving(stats)]


def _turning_steps(stats: NeuronStats) -> dict[int, int]:
    """For each weight that ends with another sign than it began, the step from which it has it."""
    slopes = stats.network.slopes_of(stats.parameters)
    turned = np.flatnonzero(slopes[0] * slopes[-1] < 0).tolist()
    return {i: stats.since(slopes[:, i] * slopes[-1, i] > 0) for i in turned}


def _sign_changes(stats: NeuronStats) -> list[Event]:
    turning, weights = _turning_steps(stats), stats.network.weights[1][0]
    events = []
    for sign, word in (1, "positive"), (-1, "negative"):
        if group := [i for i in turning if weights[i] * sign > 0]:
            steps = [turning[i] for i in group]
            shown = steps if len(set(steps)) > 1 else steps[:1]
            one, exact = len(group) == 1, max(steps) <= 64
            text = (
                f"The weight{'' if one else 's'} of {neurons(group)} turn{'s' if one else ''} "
                f"{word} for good {'at' if exact else 'near'} step{plural(len(shown))} "
                f"{listed(f'{step:,}' for step in shown)}."
            )
            events.append(Event("sign-change", min(steps), max(steps), text, tuple(group)))
    return events


def _partings(stats: NeuronStats) -> list[Event]:
    """Of the neighbours that were close at some step and end well apart, the closest."""
    origins, weights, found, avoided = stats.origins, stats.network.weights[1][0], [], []
    for pair in itertools.pairwise(np.argsort(origins[0], kind="stable").tolist()):
        left, right = sorted(pair, key=lambda i: origins[-1, i])
        gaps = (origins[:, right] - origins[:, left]) / stats.range
        closest = int(np.abs(gaps).argmin())
        if abs(gaps[closest]) < 0.14 and gaps[-1] > abs(gaps[closest]) + 0.08:
            parted = closest + int(np.argmax(gaps[closest:] > 0.2 * gaps[closest] + 0.8 * gaps[-1]))
            found.append((abs(gaps[closest]), left, right, closest, parted))
        elif CLOSE < gaps.min() <= gaps[0] < 0.25 and weights[left] * weights[right] < 0:
            avoided += _avoiding(stats, left, right)
    return [_parting(stats, *each[1:]) for each in sorted(found)[:1]] + avoided[:1]


def _avoiding(stats: NeuronStats, left: int, right: int) -> list[Event]:
    """One of two neighbours changed sign, and from then on went away from the other."""
    turning = _turning_steps(stats)
    for one, other, way, heading in (right, left, "right", 1), (left, right, "left", -1):
        if one in turning and other not in turning:
            then = np.searchsorted(stats.steps, turning[one])
            if heading * (stats.origins[-1, one] - stats.origins[then, one]) > CLOSE * stats.range:
                sign = "negative" if stats.network.weights[1][0, one] < 0 else "positive"
                text = (
                    f"Once {sign}, neuron {one + 1} goes {way}, so it never meets neuron "
                    f"{other + 1}: opposite signs make the same sample move them apart (reason b)."
                )
                pair = tuple(sorted((left, right)))
                return [Event("parting", turning[one], stats.run.steps, text, pair, (), ("b",))]
    return []


def _parting(stats: NeuronStats, left: int, right: int, closest: int, parted: int) -> Event:
    start, stop = int(stats.steps[closest]), int(stats.steps[parted])
    pushes = Pushes.between(stats, start, stop)
    widening = pushes.rightward[:, right] - pushes.rightward[:, left]
    both = pushes.active[:, left] & pushes.active[:, right]
    shares = {"b": widening[both].sum(), "c": widening[~both].sum()}
    ranked = sorted(shares, key=lambda reason: -shares[reason])
    reasons = [reason for reason in ranked if shares[reason] > 0.2 * abs(shares[ranked[0]])]
    weights = stats.network.slopes_of(stats.parameters)[:, [left, right]]
    apart = np.abs(weights[:, 1] - weights[:, 0])
    reasons += ["a"] if "b" in reasons and apart[parted] > 2 * apart[0] else []
    different = "opposite" if weights[parted].prod() < 0 else "different"
    words = {
        "a": "different origins gave those weights different updates (reason a)",
        "b": f"{different} weights make the same sample move them differently (reason b)",
        "c": "samples between their origins move only one of them (reason c)",
    }
    because = f": {'; '.join(words[reason] for reason in reasons)}" if reasons else ""
    pair = tuple(sorted((left, right)))
    text = f"{neurons(pair).capitalize()} part between steps {start:,} and {stop:,}{because}."
    return Event("parting", start, stop, text, pair, reasons=tuple(reasons))


def _coalescing(stats: NeuronStats, group: Group) -> Event:
    network, members = stats.network, list(group.neurons)
    where = place(network, network.origins[members].mean(), 2)
    total = number(network.slopes_of(network.parameters)[members].sum())
    who, acting = neurons(members).capitalize(), f"act as one neuron that adds {total} to the slope"
    if not group.since:
        text = f"{who} start together and end at {where}, where they {acting}."
        return Event("coalescing", 0, stats.run.steps, text, group.neurons)
    text = f"{who} coalesce by step {group.since:,}, end at {where}, and {acting}."
    why, rules = _why_they_met(stats, group) if len(members) == 2 else ("", ())
    return Event("coalescing", group.since, stats.run.steps, text + why, group.neurons, rules)


def _why_they_met(stats: NeuronStats, group: Group) -> tuple[str, tuple[int, ...]]:
    """What the samples right of both origins did, and those between, while the gap closed."""
    met = int(np.searchsorted(stats.steps, group.since))
    gaps = np.diff(stats.origins[:met, group.neurons], axis=1)[:, 0]
    widest = int(np.abs(gaps).argmax())
    left, right = group.neurons[:: 1 if gaps[widest] > 0 else -1]
    pushes = Pushes.between(stats, int(stats.steps[widest]), group.since)
    beyond, between = pushes.active[:, right], pushes.active[:, left] & ~pushes.active[:, right]
    sign = np.sign(pushes.weights[:, [left, right]].mean(axis=0))
    if sign[0] != sign[1] or not (between.any() and beyond.any()):
        return "", ()
    # Only samples right of both origins move the right one, so its path tells their net effect.
    went = stats.origins[met, right] - stats.origins[widest, right]
    too_high = went * sign[0] > 0, pushes.residuals[between].sum() < 0
    outer, inner = (int(1 + 2 * high + (sign[0] < 0)) for high in too_high)
    return (
        f" Both weights are {RULES[outer][1]}. Right of both origins the output is "
        f"{RULES[outer][0]}, so both go {RULES[outer][3]} (rule {outer}); between them it is "
        f"{RULES[inner][0]}, which pushes only neuron {left + 1}, to the {RULES[inner][3]} "
        f"(rule {inner})."
    ), (outer, inner)


def _leaving(stats: NeuronStats) -> list[Event]:
    low, high = stats.extent
    sides = (
        (stats.origins >= high, "right", "no sample can move"),
        (stats.origins < low - 2 * CLOSE * stats.range, "left", "only a straight line comes from"),
    )
    events = []
    for outside, side, effect in sides:
        if group := np.flatnonzero(outside[-1]).tolist():
            step, one = stats.since(outside[:, group].all(axis=1)), len(group) == 1
            when = f"from step {step:,} on" if step else "from the start"
            text = (
                f"{neurons(group).capitalize()} {'lies' if one else 'lie'} {side} of the data "
                f"{when}, where {effect} {'it' if one else 'them'}."
            )
            events.append(Event("leaving", step, stats.run.steps, text, tuple(group)))
    return events
