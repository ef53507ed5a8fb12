"""`story`: a run's phases and events, found in its record."""

import itertools

import numpy as np

from backscope.arrays import Floats, Ints
from backscope.insight.events import Event, Story, during
from backscope.insight.hinge import encounters, motion
from backscope.insight.naming import place, units_of
from backscope.insight.neuron_stats import Group, NeuronStats
from backscope.training import bursts
from backscope.training.probe import Probe
from backscope.training.run import Run, check_run
from backscope.wording import counted, listed, number

_FLAT = 1.05  # on a plateau, the highest loss over the lowest
_HARDLY = 1.25  # a fall by less than this does not part two plateaus
_STEADY = 1.2  # a stretch's range over its fall, if it goes one way
_BURST = 2.0  # a burst's top over its lows
_BURST_SHARE = 0.05  # its height over a constant's loss
_FEW_IDLE, _POOR = 0.25, 0.05  # of a layer's units; and of a constant's loss
_VANISHED = 100  # the last layer's gradient over the first's


def story(run: Run) -> Story:
    """What happened in `run`, in a few sentences. Each of its `events` has steps, neurons and text.

    >>> import backscope as bs
    >>> [e.neurons for e in bs.story(bs.example("stuck")).events if e.kind == "coalescing"]
    [(0, 1)]
    """
    check_run(run)
    if not run.steps:
        return Story((Event("phase", 0, 0, "The run took no steps."),))
    stats = NeuronStats(run)
    with np.errstate(all="ignore"):
        if run.ended == "diverged":
            phases = _loss_phases(run)
            others = [Event("diverging", run.steps, run.steps, "Then it diverges.")]
        elif run.start.shape.hinge:
            phases = motion.phases(stats) or _loss_phases(run) + _stillness(stats)
            others = encounters.encounters(stats)
        else:
            phases, others = _loss_phases(run), _unit_events(stats) + _layer_events(stats)
    others += _bursting(run) + _overfitting(run)
    return Story((*_fitted_start(run), *phases, *sorted(others, key=lambda event: event.step)))


def _loss_phases(run: Run) -> list[Event]:
    """Plateaus, and the falls and rises between them. Bursts get a sentence of their own."""
    bursting = np.zeros(len(run.history), bool)
    for before, _, after in _bursts(run):
        bursting[before + 1 : after] = True
    steps, losses = run.history.steps[~bursting], run.history.losses[~bursting]
    plateaus = _plateaus(steps, losses)
    cuts = {0, len(steps) - 1, *itertools.chain(*plateaus)}
    lowest, highest = int(losses.argmin()), int(losses.argmax())
    cuts |= {lowest} if losses[-1] > 2 * losses[lowest] else set()
    cuts |= {highest} if losses[highest] > 2 * losses[0] else set()
    if len(cuts) == 2 and losses[-1] < losses[0] / 2:  # where nine tenths of the fall are done
        cuts.add(int(np.argmax(losses <= losses[-1] + 0.1 * (losses[0] - losses[-1]))))
    events, told = list[Event](), ""
    for first, end in itertools.pairwise(sorted(cuts)):
        start, stop, before, after = int(steps[first]), int(steps[end]), losses[first], losses[end]
        what = f"{'falls' if after < before else 'rises'} from {number(before)} to {number(after)}"
        level = (first, end) in plateaus or number(before) == number(after)
        if bursting[(start < run.history.steps) & (run.history.steps < stop)].any():
            what = f"{f'returns to about {number(after)}' if level else what} between its bursts"
        elif level and losses[first : end + 1].max() <= _FLAT * losses[first : end + 1].min():
            what = f"stays near {number(after)}"
        elif level and np.ptp(losses[first : end + 1]) <= _STEADY * abs(before - after):
            what = f"only creeps from {number(before)} to {number(after)}"
        elif level:
            span = losses[first : end + 1]
            what = f"wanders between {number(span.min())} and {number(span.max())}"
        start = events.pop().step if what == told else start
        events.append(Event("phase", start, stop, f"{during(start, stop)}, the loss {what}."))
        told = what
    return events


def _plateaus(steps: Ints, losses: Floats) -> list[tuple[int, int]]:
    """The two longest level stretches, as places in `steps`."""
    found, first, last = [], 0, len(steps) - 1
    while first < last:
        ahead = losses[first:]
        level = np.maximum.accumulate(ahead) <= _FLAT * np.minimum.accumulate(ahead)
        end = first + int(level.sum()) - 1
        long = steps[end] >= max(3 * steps[first], min(50, steps[-1]), steps[-1] / 200)
        if long and (end == last or losses[end] > 1.5 * losses[-1]):
            found.append((first, end))
        first = max(end, first + 1) if found and found[-1][0] == first else first + 1
    return sorted(_joined(found, losses), key=lambda each: steps[each[0]] - steps[each[1]])[:2]


def _joined(stretches: list[tuple[int, int]], losses: Floats) -> list[tuple[int, int]]:
    """Where the loss has hardly changed, a stretch takes in the one before it, or the start."""

    def alike(one: int, other: int) -> bool:
        return bool(max(losses[[one, other]]) < _HARDLY * min(losses[[one, other]]))

    joined = list[tuple[int, int]]()
    for first, end in stretches:
        begins = 0 if not joined and alike(0, first) else first
        if joined and joined[-1][1] == first and alike(joined[-1][0], end):
            begins = joined.pop()[0]
        joined.append((begins, end))
    return joined


def _bursts(run: Run) -> list[tuple[int, int, int]]:
    """Rises that the loss comes down from again, and that are large beside a constant's loss."""
    losses, least = run.history.losses, _BURST_SHARE * run.task.constant_loss
    return [
        (before, top, after)
        for before, top, after in bursts.rises(losses, _BURST)
        if losses[top] - losses[before] > least and losses[top] > _BURST * losses[after]
    ]


def _bursting(run: Run) -> list[Event]:
    if not (found := _bursts(run)):
        return []
    steps, losses = run.history.steps, run.history.losses
    first, last = int(steps[found[0][0]]), int(steps[found[-1][2]])
    highest = max((top for _, top, _ in found), key=losses.__getitem__)
    times = "once" if len(found) == 1 else f"{len(found)} times"
    measured = len(steps) - len(run.regular_history)
    times = times if bursts.all_are_found(run, measured) else f"at least {times}"
    text = (
        f"{during(first, last)}, the loss bursts upward {times}, as high as "
        f"{number(losses[highest])} at step {steps[highest]:,}."
    )
    return [Event("bursts", first, last, text)]


def _stillness(stats: NeuronStats) -> list[Event]:
    return [Event("phase", 0, stats.run.steps, "The origins hardly move.")]


def _fitted_start(run: Run) -> list[Event]:
    text = 'With init "fitted", the origins start where the best broken line has its kinks.'
    return [Event("phase", 0, 0, text)] if run.start.shape.starts_fitted else []


def _unit_events(stats: NeuronStats) -> list[Event]:
    events = []
    for kind, groups, state in (
        ("dying", stats.dead(), "dead, firing on no row"),
        ("saturating", stats.saturated(), "saturated on nearly every row"),
    ):
        for group in [each for each in groups if _matters(stats, each)][:3]:
            when = f"From step {group.since:,} on" if group.since else "From the start"
            who = units_of(stats.shape, group.layer, group.neurons)
            text = f"{when}, {who} {'is' if len(group.neurons) == 1 else 'are'} {state}."
            events.append(Event(kind, group.since, stats.run.steps, text, group.neurons))
    return events


def _matters(stats: NeuronStats, group: Group) -> bool:
    """A few idle units are usual, and are worth telling only where the fit is poor."""
    poor = stats.run.loss > _POOR * stats.run.task.constant_loss
    many = len(group.neurons) > _FEW_IDLE * stats.shape.sizes[group.layer + 1]
    return group.layer < len(stats.shape.hidden) and (poor or many)


def _vanishing(run: Run) -> list[Event]:
    first, *_, last = Probe(run.task).gradient_sizes(run.start.parameters[None])[0]
    if not 0 < first < last / _VANISHED:
        return []
    text = (
        f"At the start the gradient vanishes on its way back: that of layer 1 is "
        f"{number(float(f'{last / first:.2g}'))} times smaller than the output layer's."
    )
    return [Event("vanishing", 0, 0, text)]


def _kinks(stats: NeuronStats) -> list[Event]:
    (low, high), last = stats.extent, stats.run.steps
    kinks = sorted(each for each in stats.network.origins if low < each < high)
    places = listed(dict.fromkeys(place(stats.network, each, 2) for each in kinks))
    text = f"It ends with {counted(len(kinks), 'kink')} inside the data, at {places}."
    return [Event("kinks", last, last, text)] if kinks else []


def _layer_events(stats: NeuronStats) -> list[Event]:
    shape, network, last = stats.shape, stats.network, stats.run.steps
    events = _vanishing(stats.run) if len(shape.hidden) > 1 else []
    events += _kinks(stats) if shape.draws_broken_line else []
    if network.classes:
        text = f"It ends with the right class for {stats.run.accuracy:.1%} of the training rows"
        if (unseen := stats.run.held_out_accuracy) is not None:
            text += f" and {unseen:.1%} of the held-out rows"
        events.append(Event("accuracy", last, last, f"{text}."))
    return events


def _overfitting(run: Run) -> list[Event]:
    held = run.history.held_out_losses
    if held is None or run.ended == "diverged" or held[-1] <= 1.1 * held.min():
        return []
    step = int(run.history.steps[held.argmin()])
    text = (
        f"The held-out loss is lowest near step {step:,} ({number(held.min())}) and ends at "
        f"{number(held[-1])}."
    )
    if run.loss < run.history.losses[held.argmin()]:
        text += " The training loss goes on falling, so that is where overfitting begins."
    return [Event("held-out-minimum", step, step, text)]
