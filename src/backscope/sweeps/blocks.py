"""The unit of a sweep's work: a stretch of members goes out, and a summary comes back."""

import functools
import importlib.metadata
import math
import pickle
import secrets
import threading
from collections.abc import Iterator

import numpy as np

from backscope.arrays import Values
from backscope.engine.machine import Crowd, Machine
from backscope.engine.planning import crowd_for
from backscope.errors import InputError
from backscope.sweeps.members import Members
from backscope.threads import on_one_core
from backscope.training import checkpoints
from backscope.training.cost import step_work
from backscope.training.options import BY_LANE
from backscope.training.stopping import StoppingRule
from backscope.training.task import Task

_BLOCK_WORK = 4e9  # multiplications, about a quarter of a second
_FEWEST_BLOCKS = 16  # so that small sweeps still keep every core busy
_FEWEST_FOR_LANES = 4
_MOST_PLACES = 3_000_000  # in the orders of rows, where each member has its own


def summary_type(members: Members) -> np.dtype[np.void]:
    """One member's outcome. `answers` are its outputs at the probes, in deviations of y."""
    answers = len(members.probes) * members.net.sizes[-1]
    numbers = [("loss", "f8"), ("held_out_loss", "f8"), ("steps", "i8"), ("ending", "i1")]
    return np.dtype([*numbers, ("answers", "f2", (answers,))])


def blocks_of(members: Members) -> Iterator[range]:
    """The same cuts whatever the number of workers, so that a resumed sweep can reuse them."""
    size, task = members.family_size, members.family(0)
    work = step_work(task) * max(_last_step(task), 1)
    _, lanes = _crowd(members, task) or (1, 1)
    length = min(_BLOCK_WORK / work, len(members) / _FEWEST_BLOCKS, 4096)
    length = math.ceil(length / lanes) * lanes
    for family in range(0, len(members), size):
        for first in range(family, family + size, length):
            yield range(first, min(first + length, family + size))


@on_one_core()
def train_block(members: Members, block: range, stop: threading.Event | None = None) -> Values:
    """Train the members of `block`, which are of one family, and sum each one up."""
    task = members.family(block.start)
    crowd, last = _crowd(members, task), _last_step(task)
    if crowd:
        crowd = _evenly(math.ceil(len(block) / crowd[1]), crowd[0]), crowd[1]
    together = math.prod(crowd)
    padded = np.arange(math.ceil(len(block) / together) * together)
    padded = np.minimum(padded + block.start, block.stop - 1)
    settings = members.settings(padded)
    starts, recipe = members.starts(task, settings), task.recipe
    machine, checks = task.machine(crowd), checkpoints.check_steps(task, last)
    machine.prepare(
        last * (len(members) if recipe.steps else members.family_size) // (8 if crowd else 1)
    )
    probes = task.start.x_scaling.to_training(members.probes)
    summary = np.zeros(len(padded), summary_type(members))
    answers = np.empty((len(padded), len(probes), task.start.sizes[-1]))
    for group in np.arange(len(padded)).reshape(-1, *crowd):
        machine.restore(0, 0.0)
        machine.parameters[:] = np.moveaxis(starts[group], -1, 0)
        own = {name: settings[name][group] for name in BY_LANE if name in settings}
        machine.configure(vars(recipe) | own, task.free)
        if members.own_orders and task.uses_order_seed:
            task.feed(machine, recipe.order_seed + settings["start"][group])
        rule = _train_to_the_end(task, machine, checks, stop)
        machine.parameters[:] = rule.parameters
        summary["loss"][group], summary["steps"][group] = rule.losses, rule.steps
        summary["ending"][group] = rule.endings
        held = task.loss(machine, task.held_out) if len(task.held_out) else np.nan
        summary["held_out_loss"][group] = held
        answers[group] = np.moveaxis(machine.forward(probes, [-1])[0], (0, 1), (-2, -1))
    with np.errstate(all="ignore"):
        answers = members.y_standard.to_training(task.start.y_scaling.to_user(answers))
        summary["answers"] = answers.reshape(len(padded), -1)
    return summary[: len(block)]


def packed(members: Members) -> tuple[str, bytes, str]:
    """A sweep for another process. As bytes it is pickled once, and no executor looks inside.

    Dask takes calls with equal arguments for one task, so a repeated sweep would inherit the
    cancellations of an interrupted one. The random ticket tells them apart.
    """
    return version(), pickle.dumps(members), secrets.token_hex(8)


def train_parcel(parcel: tuple[str, bytes, str], block: range) -> Values:
    sender, pickled, _ = parcel
    if sender != version():
        raise InputError(
            f"A worker has Backscope {version()}, but this is {sender}; install the same on all."
        )
    return train_block(_unpacked(pickled), block)


_unpacked = functools.lru_cache(maxsize=1)(pickle.loads)  # a worker prepares the data only once


@functools.cache
def version() -> str:
    return importlib.metadata.version("backscope")


def _train_to_the_end(
    task: Task, machine: Machine, checks: Values, stop: threading.Event | None
) -> StoppingRule:
    rule = StoppingRule(task, machine)
    for check in checks:
        for _ in machine.slices([check]):
            if stop and stop.is_set():
                raise KeyboardInterrupt
        if not rule.check():
            break
        machine.attend_to(rule.going)
    machine.attend_to(np.ones_like(rule.going))
    return rule


def _last_step(task: Task) -> int:
    return checkpoints.step_budget(task) if task.recipe.steps is None else int(task.recipe.steps)


def _crowd(members: Members, task: Task) -> Crowd:
    if members.family_size < _FEWEST_FOR_LANES:
        return ()
    crowd = crowd_for(task.start.shape.wiring, task.method)
    if not crowd or not members.own_orders:
        return crowd
    groups = min(crowd[0], _MOST_PLACES // (len(task.training) * crowd[1]))
    return (groups, crowd[1]) if groups else ()


def _evenly(count: int, most: int) -> int:
    """The size of the fewest equal parts, each of at most `most`, that hold `count`."""
    return math.ceil(count / math.ceil(count / most))
