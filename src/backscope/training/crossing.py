"""Finding the very step at which the loss came down to `until`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from backscope.arrays import Flags, Floats, Ints
from backscope.engine.machine import Machine
from backscope.training import checkpoints
from backscope.training.task import Task

_PARTS, _TRACE_NUMBERS = 32, 2_000_000  # into which a stretch is cut; and held at once


class Crossing(NamedTuple):
    members: Flags
    steps: Ints  # these three have a value for every member, of which only theirs count
    losses: Floats
    parameters: Floats


class Lookout:
    """It takes the steps since its last look again, on a machine of its own.

    Where that is cheap, it measures the loss after every one. Otherwise it looks only if a stretch
    has ended low enough, and narrows that down to two neighbouring steps.
    """

    def __init__(self, task: Task, machine: Machine) -> None:
        self._task, self._machine, self._twin = task, machine, machine.twin()
        self._step, self._state = machine.step, machine.state.copy()
        self._parts = int(np.clip(_TRACE_NUMBERS // task.state_size, 2, _PARTS))

    def look_back(self, going: Flags, low_now: Flags) -> Iterator[Crossing]:
        """The members that are `going` and have crossed, each once."""
        first, state, last = self._step, self._state, self._machine.step
        self._step, self._state = last, self._machine.state.copy()
        if not checkpoints.watches_every_step(self._task):
            if last > first and (going & low_now).any():
                yield from self._search(first, state, last, going & low_now, self._parts)
            return
        length = max(1, _TRACE_NUMBERS // state.size)
        for start in range(first, last, length):
            for crossing in self._search(start, state, min(start + length, last), going, length):
                going = going & ~crossing.members
                yield crossing
            if not going.any():
                return
            state = self._twin.state.copy()

    def _search(
        self, first: int, state: Floats, last: int, members: Flags, parts: int
    ) -> Iterator[Crossing]:
        task, twin, rows = self._task, self._twin, self._task.training
        edges = np.unique(
            np.linspace(first, last, min(parts, last - first) + 1).round().astype(int)
        )
        twin.attend_to(members)
        twin.restore(first, state)
        states, count = twin.states_at(edges[1:]), len(twin.parameters)
        totals = twin.total_losses_of(states[:, :count], rows.x, rows.y, rows.weights)
        losses = task.mean_loss(totals.swapaxes(0, 1), rows)
        low = (losses <= task.recipe.until) & members
        places, crossed = np.asarray(low.argmax(axis=0)), np.asarray(low.any(axis=0))
        exact = crossed & (np.diff(edges)[places] == 1)
        if exact.any():
            loss = np.take_along_axis(losses, places[None], 0)[0]
            parameters = np.take_along_axis(states[:, :count], places[None, None], 0)[0]
            yield Crossing(exact, edges[1:][places], loss, parameters)
        for place in np.unique(places[crossed & ~exact]).tolist():
            before, these = states[place - 1] if place else state, crossed & (places == place)
            yield from self._search(edges[place], before, edges[place + 1], these, parts)
