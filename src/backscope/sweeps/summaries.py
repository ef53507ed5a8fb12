"""Training the members of a block, and summing each one up."""

import math
import threading

import numpy as np

from backscope.arrays import Floats, Values, fixed_sample
from backscope.engine.machine import Crowd, Machine
from backscope.engine.planning import crowd_for
from backscope.network.scaling import Scaling
from backscope.sweeps.measures import Asked, Gauges
from backscope.sweeps.members import Members
from backscope.threads import on_one_core
from backscope.training import checkpoints
from backscope.training.settling import KINDS, settled_from
from backscope.training.stopping import StoppingRule
from backscope.training.task import Task

_ANSWERS = 32  # outputs by which the functions that members reach are compared
_FEWEST_PROBES = 4
_ROWS_LOOKED_AT = 2_000
_FEWEST_FOR_LANES = 4
_MOST_PLACES = 3_000_000  # in the orders of rows, where each member has its own
_LANES_SAVE = 8  # times the work of a step, when it is asked whether a kernel of its own will pay
NO_KIND = -1  # of a member that was not settled


def summary_type(members: Members, asked: Asked) -> np.dtype[np.void]:
    """One member's outcome. `answers` are its outputs at a few inputs, in deviations of y."""
    outputs = {each.sizes[-1] for each in members.apart.get("network", [members.net])}
    comparable = "data" not in members.axes and len(outputs) == 1
    answers = _probe_count(members) * members.net.sizes[-1] if comparable else 0
    parts = [("loss", "f8"), ("held_out_loss", "f8"), ("steps", "i8"), ("ending", "i1")]
    parts += [("settled_loss", "f8"), ("kind", "i1")] * asked.settles
    records = len(asked.measures), len(asked.steps)
    return np.dtype([*parts, ("answers", "f2", (answers,)), ("records", "f8", records)])


def crowd_of(members: Members, index: int) -> Crowd:
    """The most members of this one's family to train together."""
    task = members.family(index)
    crowd = crowd_for(task.start.shape.wiring, task.method)
    if not crowd or members.family_size < _FEWEST_FOR_LANES:
        return ()
    groups, lanes = crowd
    if members.has_own_order(index):
        groups = min(groups, _MOST_PLACES // (len(task.training) * lanes))
    return (groups, lanes) if groups else ()


@on_one_core()
def train_block(
    members: Members, asked: Asked, block: range, stop: threading.Event | None = None
) -> Values:
    """The members of `block` are of one family."""
    task, crowd = members.family(block.start), crowd_of(members, block.start)
    if crowd:
        groups = math.ceil(len(block) / crowd[1])
        crowd = math.ceil(groups / math.ceil(groups / crowd[0])), crowd[1]  # evenly filled
    padded = np.arange(math.ceil(len(block) / math.prod(crowd)) * math.prod(crowd))
    padded = np.minimum(padded + block.start, block.stop - 1)
    settings, starts, machine = (
        members.settings(padded),
        members.starts(padded),
        task.machine(crowd),
    )
    runs = len(members) if task.recipe.steps else members.family_size
    machine.prepare(checkpoints.last_step(task) * runs // (_LANES_SAVE if crowd else 1))
    summary = np.zeros(len(padded), summary_type(members, asked))
    parameters = np.empty_like(starts)
    for together in np.arange(len(padded)).reshape(-1, *crowd):
        own = {name: values[together] for name, values in settings.items()}
        machine.restore(0, 0.0)
        with np.errstate(over="ignore"):
            machine.parameters[:] = np.moveaxis(starts[together], -1, 0)
        machine.configure(vars(task.recipe) | members.own_options(task, own), task.free)
        if members.has_own_order(block.start) and task.uses_order_seed:
            task.feed(machine, task.recipe.order_seed + own["start"])
        summary[together] = _trained(task, machine, asked, summary.dtype, stop)
        parameters[together] = np.moveaxis(machine.parameters, 0, -1)
    summary = summary[: len(block)]
    if asked.settles:
        _settle(members, block, parameters, summary, stop)
    if summary["answers"].size:
        summary["answers"] = _answers(members, task, machine, parameters)[: len(block)]
    return summary


def _trained(
    task: Task,
    machine: Machine,
    asked: Asked,
    kind: np.dtype[np.void],
    stop: threading.Event | None,
) -> Values:
    """The summaries of the machine's members. It is left with the networks that they ended at."""
    summary, last = np.zeros(machine.crowd, kind), checkpoints.last_step(task)
    rule, gauges, records = StoppingRule(task, machine), Gauges(task, machine), summary["records"]
    checks = set(checkpoints.check_steps(task, last).tolist())
    places = {step: place for place, step in enumerate(asked.steps.tolist()) if step < last}
    for step in sorted(checks | places.keys()):
        for _ in machine.slices([step]):
            _heed(stop)
        for row, measure in enumerate(asked.measures.values() if step in places else ()):
            records[..., row, places[step]] = gauges.read(measure)
        if step in checks:
            if not rule.check():
                break
            machine.attend_to(rule.going)
    machine.attend_to(np.ones_like(rule.going))
    machine.parameters[:] = np.where(rule.losses < np.inf, rule.parameters, np.nan)
    summary["loss"], summary["steps"], summary["ending"] = rule.losses, rule.steps, rule.endings
    summary["held_out_loss"] = gauges.read("held_out_loss") if len(task.held_out) else np.nan
    for row, measure in enumerate(asked.measures.values()):
        ended = asked.steps >= rule.steps[..., None]
        np.copyto(records[..., row, :], gauges.read(measure)[..., None], where=ended)
    return summary


def _settle(
    members: Members,
    block: range,
    parameters: Floats,
    summary: Values,
    stop: threading.Event | None,
) -> None:
    """It leaves the `parameters` that they settle at."""
    summary["settled_loss"], summary["kind"] = np.inf, NO_KIND
    for place in np.flatnonzero(summary["loss"] < np.inf):
        _heed(stop)
        settled = settled_from(members.task(block[place]), parameters[place])
        summary["settled_loss"][place], summary["kind"][place] = (
            settled.loss,
            KINDS.index(settled.kind),
        )
        parameters[place] = settled.network.parameters


def _answers(members: Members, task: Task, machine: Machine, parameters: Floats) -> Floats:
    """At the same inputs for every family: some rows of the data, spread along its first column."""
    start, data, count = task.start, members.data, _probe_count(members)
    data = data.take(fixed_sample(len(data), _ROWS_LOOKED_AT))
    inputs, standard = start.inputs(data), Scaling.standard(start.targets(data))
    ranks = ((np.arange(count) + 0.5) * len(inputs) / count).astype(int)
    probes = start.x_scaling.to_training(inputs[np.argsort(inputs[:, 0], kind="stable")[ranks]])
    answers = np.empty((len(parameters), count, start.sizes[-1]))
    with np.errstate(all="ignore"):
        for together in np.arange(len(parameters)).reshape(-1, *machine.crowd):
            machine.parameters[:] = np.moveaxis(parameters[together], -1, 0)
            answers[together] = np.moveaxis(machine.forward(probes, [-1])[0], (0, 1), (-2, -1))
        answers = standard.to_training(start.y_scaling.to_user(answers))
        return answers.reshape(len(answers), -1).astype(np.float16).astype(float)


def _probe_count(members: Members) -> int:
    return min(len(members.data), max(_FEWEST_PROBES, _ANSWERS // members.net.sizes[-1]))


def _heed(stop: threading.Event | None) -> None:
    if stop and stop.is_set():
        raise KeyboardInterrupt
