"""The phases of a hinge network's run: who moved where, under which rule."""

import itertools

import numpy as np

from backscope.arrays import Floats
from backscope.insight.events import Event, during
from backscope.insight.hinge.pushes import Pushes
from backscope.insight.naming import neurons, place
from backscope.insight.neuron_stats import NeuronStats
from backscope.insight.rules import RULES
from backscope.wording import listed, number

_VISIBLE = 0.02  # a move of this share of the data's range is worth telling
_MOST_MOVERS = 4


def phases(stats: NeuronStats) -> list[Event]:
    """A phase ends where an origin turns round, and the last begins when little way is left."""
    origins, last = stats.origins, len(stats.steps) - 1
    visible = np.maximum(_VISIBLE * stats.range, _jitter(stats))
    left = np.abs(origins - origins[-1])
    if not (left > visible).any():
        return []
    calm = np.flatnonzero((left > np.maximum(visible, 0.12 * left.max())).any(axis=1))[-1] + 1
    for coarseness in itertools.count():
        turns = [
            _turns(path, least * 1.4**coarseness)
            for path, least in zip(origins.T, visible, strict=True)
        ]
        cuts = _merged(stats, [turn for turn in itertools.chain(*turns) if turn < calm], calm)
        if len(cuts) <= (5 if origins.shape[1] <= 2 else 3):  # more neurons make longer sentences
            break
    told = [_phase(stats, first, end, visible) for first, end in itertools.pairwise(cuts)]
    return [*filter(None, told), *([_settling(stats, calm)] if calm < last else [])]


def _jitter(stats: NeuronStats) -> Floats:
    """How far each origin jumps about from sample to sample, late in the run."""
    late = stats.origins[stats.steps >= stats.run.steps // 2]
    if len(late) < 8:
        return np.zeros(late.shape[1])
    return np.asarray(3 * np.median(np.abs(np.diff(late, 2, axis=0)), axis=0))


def _turns(path: Floats, least: float) -> list[int]:
    """Where `path` turns back by more than `least`."""
    turns, extreme, heading = [], 0, 0.0
    for index, value in enumerate(path):
        moved = value - path[extreme]
        if moved * heading > 0:
            extreme = index
        elif abs(moved) > least:
            turns += [extreme] if heading else []
            extreme, heading = index, np.sign(moved)
    return turns


def _merged(stats: NeuronStats, turns: list[int], end: int) -> list[int]:
    """The phases' ends. Turns that follow closely on each other count as one."""
    steps, cuts = stats.steps, [0]
    for turn in sorted(turns):
        if steps[turn] > 1.6 * steps[cuts[-1]] and 1.2 * steps[turn] < steps[end]:
            cuts.append(turn)
    return [*cuts, end]


def _phase(stats: NeuronStats, first: int, end: int, visible: Floats) -> Event | None:
    moves = stats.origins[end] - stats.origins[first]
    farthest = np.argsort(-np.abs(moves), kind="stable")[:_MOST_MOVERS]
    movers = sorted(int(i) for i in farthest if abs(moves[i]) > visible[i] / 2)
    detours = _detours(stats, first, end, visible)
    if not (movers or detours):
        return None
    start, stop = int(stats.steps[first]), int(stats.steps[end])
    pushes = Pushes.between(stats, start, stop)
    alike: dict[tuple[bool, tuple[int, ...]], list[int]] = {}
    for i in (i for i in movers if i not in detours):
        alike.setdefault((moves[i] > 0, tuple(sorted(pushes.main_rules(i)))), []).append(i)
    clauses = []
    for (right, rules), group in alike.items():
        ends = listed(place(stats.network, stats.origins[end, i], 2) for i in group)
        verb = ("goes" if len(group) == 1 else "go") + (" right" if right else " left")
        clauses.append(f"{neurons(group)} {verb} to {ends}{_under(stats, rules, right)}")
    text = f"{during(start, stop)}, {'; '.join(clauses + list(detours.values()))}."
    used = sorted({rule for _, rules in alike for rule in rules})
    return Event("phase", start, stop, text, tuple(sorted({*movers, *detours})), tuple(used))


def _detours(stats: NeuronStats, first: int, end: int, visible: Floats) -> dict[int, str]:
    """A clause for each of the neurons that go furthest beyond both ends of their way."""
    paths = stats.origins[first : end + 1]
    ends = paths[[0, -1]]
    rightward, leftward = paths.max(axis=0) - ends.max(axis=0), ends.min(axis=0) - paths.min(axis=0)
    beyond, clauses = np.maximum(rightward, leftward), {}
    for i in sorted(np.argsort(-beyond, kind="stable")[:_MOST_MOVERS].tolist()):
        if beyond[i] > visible[i]:
            way, turn = ("right", max) if rightward[i] > leftward[i] else ("left", min)
            there, back = (place(stats.network, x, 2) for x in (turn(paths[:, i]), paths[-1, i]))
            clauses[i] = f"neuron {i + 1} goes {way} to {there} and then back to {back}"
    return clauses


def _under(stats: NeuronStats, rules: tuple[int, ...], right: bool) -> str:
    driving = [rule for rule in rules if (RULES[rule][3] == "right") == right]
    opposing = [rule for rule in rules if rule not in driving]
    if not driving:
        return ""  # momentum, decay or a few large jumps carried it against the usual push
    if not opposing:
        return f" (rule {listed(driving)})"
    alternate = stats.run.recipe.batch_size == 1 and stats.shape.sizes[1] <= 2
    return f" (rule {driving[0]}{', alternating with' if alternate else ' against'} {opposing[0]})"


def _settling(stats: NeuronStats, calm: int) -> Event:
    network, start, stop = stats.network, int(stats.steps[calm]), stats.run.steps
    if stats.run.ended == "diverged" or network.sizes[1] > 6:
        return Event("phase", start, stop, f"After step {start:,} the origins move little.")
    slopes = network.slopes_of(stats.parameters)
    moved = np.ptp(stats.origins, axis=0) + np.ptp(slopes, axis=0) > 0
    movers, still = np.flatnonzero(moved), np.flatnonzero(~moved)
    origins = listed(place(network, origin, 2) for origin in network.origins[movers])
    many, unit = len(movers) > 1, (" a day" if any(network.dates) else "")
    who = neurons(movers) if len(still) else "they" if many else "it"
    text = (
        f"After step {start:,} {who} settle{'' if many else 's'} slowly, ending at {origins}, "
        f"where {'they add' if many else 'it adds'} {listed(map(number, slopes[-1, movers]))}"
        f"{unit} to the slope."
    )
    if len(still):
        text += f" {neurons(still).capitalize()} never move{'s' if len(still) == 1 else ''}."
    return Event("phase", start, stop, text)
