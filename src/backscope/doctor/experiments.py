"""Training experiments on a case. Each gives the error it ends on, over the targets' variance."""

from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from backscope.arrays import Floats
from backscope.doctor.case import Case
from backscope.network.network import Network
from backscope.training.cost import affordable
from backscope.training.descent import Descent
from backscope.training.task import Task

_SECONDS = 0.025  # for one experiment
_FAIR_RUN = 2_000  # steps that no one would call long


class Experiments:
    def __init__(self, case: Case, floor: float) -> None:
        """`floor` is the error that is known to be within reach."""
        self.case, self.floor = case, floor
        self.relative_error = case.relative_error(case.network)
        self.going_on, self.at_rate = cache(self._going_on), cache(self._at_rate)

    def closes(
        self, relative_error: float, share: float = 0.75, start: float | None = None
    ) -> bool:
        """Whether it is `share` of the way to the floor: by default, from the settled run."""
        start = min(self.settled_error if start is None else start, max(1.0, 1.5 * self.floor))
        return relative_error <= self.floor + (1 - share) * max(start - self.floor, 0.004)

    @cached_property
    def settled(self) -> Network:
        """The end of the run with its jitter calmed, by a few steps at ever lower rates."""
        calmed = self._calmed(self.case.at_end())
        return (
            calmed if self.case.relative_error(calmed) < self.relative_error else self.case.network
        )

    @cached_property
    def settled_error(self) -> float:
        return self.case.relative_error(self.settled)

    def _going_on(self, times: int) -> tuple[int, Floats]:
        """The steps taken, and each row's error, after `times` the run's length (and calming)."""
        descent = self.case.at_end()
        wanted = times * max(self.case.steps, _FAIR_RUN // 10)
        steps = affordable(descent.task, wanted, _SECONDS * (3 if times <= 10 else 8))
        return steps, self.case.relative_errors(self._calmed(descent.advance(steps)))

    def _at_rate(self, factor: float) -> float:
        """From the same start again, at `factor` times the rate."""
        return self.with_options(learning_rate=self.case.task.recipe.learning_rate * factor)

    def redrawn(self, factor: float = 1.0, scale: bool | None = None) -> float:
        """The median of ordinary fresh starts."""
        case = self.case
        shape = replace(case.shape, init="random", init_size=None)
        changes: dict[str, Any] = {"learning_rate": case.task.recipe.learning_rate * factor}
        changes |= {} if scale is None else {"scale": scale}
        tasks = [case.retask(shape, start_seed=seed, **changes) for seed in range(5)]
        return float(np.median([self._trained(task, 0.4) for task in tasks]))

    def with_options(self, **changes: Any) -> float:
        """From the same start again."""
        return self._trained(self.case.retask(self.case.task.start, scale=None, **changes))

    def from_network(self, network: Network) -> float:
        """The same recipe again, from `network`."""
        return self._trained(self.case.retask(network, scale=None))

    def _trained(self, task: Task, share: float = 1.0) -> float:
        wanted = max(self.case.steps, _FAIR_RUN)
        steps = affordable(task, wanted, _SECONDS * share)
        return self.case.relative_error(Descent(task).advance(steps).network)

    def _calmed(self, descent: Descent) -> Network:
        task = descent.task
        steps = affordable(task, min(max(2 * task.batches, 100), self.case.steps), _SECONDS / 4)
        for factor in (0.3, 0.1, 0.03, 0.01):
            descent.set_rate(task.recipe.learning_rate * factor)
            descent.advance(steps)
        return descent.network
