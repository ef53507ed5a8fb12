"""What befalls a hinge network's neurons: changing sign, parting, coalescing, leaving the data."""

import itertools

import numpy as np

from backscope.insight.anatomy import CLOSE, Anatomy, Group
from backscope.insight.events import Event
from backscope.insight.naming import neurons, place
from backscope.insight.pushes import Pushes
from backscope.insight.rules import RULES
from backscope.wording import listed, number

_MOST_OF_A_KIND = 2


def encounters(anatomy: Anatomy) -> list[Event]:
    merged = [_coalescing(anatomy, group) for group in anatomy.coalesced()[:_MOST_OF_A_KIND]]
    return [*_sign_changes(anatomy), *_partings(anatomy), *merged, *_leaving(anatomy)]


def _turning_steps(anatomy: Anatomy) -> dict[int, int]:
    """For each weight that ends with another sign than it began, the step from which it has it."""
    slopes = anatomy.network.slopes_of(anatomy.parameters)
    turned = np.flatnonzero(slopes[0] * slopes[-1] < 0).tolist()
    return {i: anatomy.since(slopes[:, i] * slopes[-1, i] > 0) for i in turned}


def _sign_changes(anatomy: Anatomy) -> list[Event]:
    turning, weights = _turning_steps(anatomy), anatomy.network.weights[1][0]
    events = []
    for sign, word in (1, "positive"), (-1, "negative"):
        if group := [i for i in turning if weights[i] * sign > 0]:
            steps = [turning[i] for i in group]
            shown = steps if len(set(steps)) > 1 else steps[:1]
            one, exact = len(group) == 1, max(steps) <= 64
            text = (
                f"The weight{'' if one else 's'} of {neurons(group)} turn{'s' if one else ''} "
                f"{word} for good {'at' if exact else 'near'} step{'s' * (len(shown) > 1)} "
                f"{listed(f'{step:,}' for step in shown)}."
            )
            events.append(Event("sign-change", min(steps), max(steps), text, tuple(group)))
    return events


def _partings(anatomy: Anatomy) -> list[Event]:
    """Of the neighbours that were close at some step and end well apart, the closest."""
    origins, weights, found, avoided = anatomy.origins, anatomy.network.weights[1][0], [], []
    for pair in itertools.pairwise(np.argsort(origins[0], kind="stable").tolist()):
        left, right = sorted(pair, key=lambda i: origins[-1, i])
        gaps = (origins[:, right] - origins[:, left]) / anatomy.range
        closest = int(np.abs(gaps).argmin())
        if abs(gaps[closest]) < 0.14 and gaps[-1] > abs(gaps[closest]) + 0.08:
            parted = closest + int(np.argmax(gaps[closest:] > 0.2 * gaps[closest] + 0.8 * gaps[-1]))
            found.append((abs(gaps[closest]), left, right, closest, parted))
        elif CLOSE < gaps.min() <= gaps[0] < 0.25 and weights[left] * weights[right] < 0:
            avoided += _avoiding(anatomy, left, right)
    return [_parting(anatomy, *each[1:]) for each in sorted(found)[:1]] + avoided[:1]


def _avoiding(anatomy: Anatomy, left: int, right: int) -> list[Event]:
    """One of two neighbours changed sign, and from then on went away from the other."""
    turning = _turning_steps(anatomy)
    for one, other, way, heading in (right, left, "right", 1), (left, right, "left", -1):
        if one in turning and other not in turning:
            then = np.searchsorted(anatomy.steps, turning[one])
            if (
                heading * (anatomy.origins[-1, one] - anatomy.origins[then, one])
                > CLOSE * anatomy.range
            ):
                sign = "negative" if anatomy.network.weights[1][0, one] < 0 else "positive"
                text = (
                    f"Once {sign}, neuron {one + 1} goes {way}, so it never meets neuron "
                    f"{other + 1}: opposite signs make the same sample move them apart (reason b)."
                )
                pair = tuple(sorted((left, right)))
                return [Event("parting", turning[one], anatomy.run.steps, text, pair, (), ("b",))]
    return []


def _parting(anatomy: Anatomy, left: int, right: int, closest: int, parted: int) -> Event:
    start, stop = int(anatomy.steps[closest]), int(anatomy.steps[parted])
    pushes = Pushes.between(anatomy, start, stop)
    widening = pushes.rightward[:, right] - pushes.rightward[:, left]
    both = pushes.active[:, left] & pushes.active[:, right]
    shares = {"b": widening[both].sum(), "c": widening[~both].sum()}
    ranked = sorted(shares, key=lambda reason: -shares[reason])
    reasons = [reason for reason in ranked if shares[reason] > 0.2 * abs(shares[ranked[0]])]
    weights = anatomy.network.slopes_of(anatomy.parameters)[:, [left, right]]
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


def _coalescing(anatomy: Anatomy, group: Group) -> Event:
    network, members = anatomy.network, list(group.neurons)
    where = place(network, network.origins[members].mean(), 2)
    total = number(network.slopes_of(network.parameters)[members].sum())
    who, acting = neurons(members).capitalize(), f"act as one neuron that adds {total} to the slope"
    if not group.since:
        text = f"{who} start together and end at {where}, where they {acting}."
        return Event("coalescing", 0, anatomy.run.steps, text, group.neurons)
    text = f"{who} coalesce by step {group.since:,}, end at {where}, and {acting}."
    why, rules = _why_they_met(anatomy, group) if len(members) == 2 else ("", ())
    return Event("coalescing", group.since, anatomy.run.steps, text + why, group.neurons, rules)


def _why_they_met(anatomy: Anatomy, group: Group) -> tuple[str, tuple[int, ...]]:
    """What the samples right of both origins did, and those between, while the gap closed."""
    met = int(np.searchsorted(anatomy.steps, group.since))
    gaps = np.diff(anatomy.origins[:met, group.neurons], axis=1)[:, 0]
    widest = int(np.abs(gaps).argmax())
    left, right = group.neurons[:: 1 if gaps[widest] > 0 else -1]
    pushes = Pushes.between(anatomy, int(anatomy.steps[widest]), group.since)
    beyond, between = pushes.active[:, right], pushes.active[:, left] & ~pushes.active[:, right]
    sign = np.sign(pushes.weights[:, [left, right]].mean(axis=0))
    if sign[0] != sign[1] or not (between.any() and beyond.any()):
        return "", ()
    # Only samples right of both origins move the right one, so its path tells their net effect.
    went = anatomy.origins[met, right] - anatomy.origins[widest, right]
    too_high = went * sign[0] > 0, pushes.residuals[between].sum() < 0
    outer, inner = (int(1 + 2 * high + (sign[0] < 0)) for high in too_high)
    return (
        f" Both weights are {RULES[outer][1]}. Right of both origins the output is "
        f"{RULES[outer][0]}, so both go {RULES[outer][3]} (rule {outer}); between them it is "
        f"{RULES[inner][0]}, which pushes only neuron {left + 1}, to the {RULES[inner][3]} "
        f"(rule {inner})."
    ), (outer, inner)


def _leaving(anatomy: Anatomy) -> list[Event]:
    low, high = anatomy.extent
    sides = (
        (anatomy.origins >= high, "right", "no sample can move"),
        (
            anatomy.origins < low - 2 * CLOSE * anatomy.range,
            "left",
            "there is no kink to be had from",
        ),
    )
    events = []
    for outside, side, effect in sides:
        if group := np.flatnonzero(outside[-1]).tolist():
            step, one = anatomy.since(outside[:, group].all(axis=1)), len(group) == 1
            when = f"from step {step:,} on" if step else "from the start"
            text = (
                f"{neurons(group).capitalize()} {'lies' if one else 'lie'} {side} of the data "
                f"{when}, where {effect} {'it' if one else 'them'}."
            )
            events.append(Event("leaving", step, anatomy.run.steps, text, tuple(group)))
    return events
