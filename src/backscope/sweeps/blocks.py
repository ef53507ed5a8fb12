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
from backscope.engine.machine import Machine
from backscope.engine.planning import lanes_for
from backscope.errors import InputError
from backscope.sweeps.members import Members
from backscope.threads import on_one_core
from backscope.training import checkpoints
from backscope.training.cost import step_work
from backscope.training.options import BY_LANE
from backscope.training.stopping import StoppingRule
from backscope.training.task import Task

_BLOCK_WORK = 2e9  # multiplications, about a quarter of a second
_FEWEST_BLOCKS = 16  # so that small sweeps still keep every core busy


def summary_type(members: Members) -> np.dtype[np.void]:
    """One member's outcome. `answers` are its outputs at the probes, in deviations of y."""
    answers = len(members.probes) * members.net.sizes[-1]
    numbers = [("loss", "f8"), ("held_out_loss", "f8"), ("steps", "i8"), ("ending", "i1")]
    return np.dtype([*numbers, ("answers", "f2", (answers,))])


def blocks_of(members: Members) -> Iterator[range]:
    """The same cuts whatever the number of workers, so that a resumed sweep can reuse them."""
    size, task = members.family_size, members.family(0)
    work = step_work(task) * max(_last_step(task), 1)
    lanes = _lanes(members, task)
    length = min(_BLOCK_WORK / work, len(members) / _FEWEST_BLOCKS, 4096)
    length = math.ceil(length / lanes) * lanes
    for family in range(0, len(members), size):
        for first in range(family, family + size, length):
            yield range(first, min(first + length, family + size))


@on_one_core()
def train_block(members: Members, block: range, stop: threading.Event | None = None) -> Values:
    """Train the members of `block`, which are of one family, and sum each one up."""
    task = members.family(block.start)
    lanes, last = _lanes(members, task), _last_step(task)
    padded = np.minimum(np.arange(-(-len(block) // lanes) * lanes) + block.start, block.stop - 1)
    settings = members.settings(padded)
    starts, recipe = members.starts(task, settings), task.recipe
    machine, checks = task.machine(lanes), checkpoints.check_steps(task, last)
    machine.prepare(last * (len(members) if recipe.steps else members.family_size) // min(lanes, 8))
    probes = task.start.x_scaling.to_training(members.probes)
    summary = np.zeros(len(padded), summary_type(members))
    answers = np.empty((len(padded), len(probes), task.start.sizes[-1]))
    for first in range(0, len(padded), lanes):
        group = slice(first, first + lanes) if lanes > 1 else first
        machine.restore(0, 0.0)
        machine.parameters[:] = starts[group].T
        own = {name: settings[name][group] for name in BY_LANE if name in settings}
        machine.configure(vars(recipe) | own, task.free)
        if members.own_orders and task.uses_order_seed:
            seeds = recipe.order_seed + np.atleast_1d(settings["start"][group])
            task.feed(machine, seeds)
        rule = _train_to_the_end(task, machine, checks, stop)
        machine.parameters[:] = rule.parameters
        summary["loss"][group], summary["steps"][group] = rule.losses, rule.steps
        summary["ending"][group] = rule.endings
        held = task.loss(machine, task.held_out) if len(task.held_out) else np.nan
        summary["held_out_loss"][group] = held
        answers[group] = machine.forward(probes, [-1])[0].T.swapaxes(-1, -2)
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
    return rule


def _last_step(task: Task) -> int:
    return checkpoints.step_budget(task) if task.recipe.steps is None else int(task.recipe.steps)


def _lanes(members: Members, task: Task) -> int:
    if members.family_size < 4 or (members.own_orders and len(task.training) > 100_000):
        return 1
    return lanes_for(task.start.sizes, task.recipe.batch_size, task.method.precision)
