"""Experiments: training a case again, or further, with something changed.

Each gives the training error that it ends on. They are only asked of a run that fits its own rows
too poorly, so it is that error which a cause has to explain.
"""

from functools import cache, cached_property
from typing import Any

import numpy as np

from backscope.doctor.case import Case
from backscope.doctor.thresholds import EXPERIMENT_SECONDS
from backscope.doctor.yardstick import Yardstick
from backscope.network.network import Network
from backscope.threads import in_threads
from backscope.training.cost import affordable
from backscope.training.descent import Descent

_STARTS = 3  # of which an experiment on new weights takes the median
_CALMING = 0.3, 0.1, 0.03, 0.01  # factors on the rate, one after another
_CALMING_STEPS = 100  # at each of them, or two passes
_GOING_ON = 5  # times an experiment's budget, since a plateau can be long


class Trainer:
    def __init__(self, case: Case, yardstick: Yardstick) -> None:
        self.case, self._error = case, yardstick.error
        self._trained, self.going_on = cache(self._train), cache(self._go_on)

    def again(self, seed: int = 0, **changes: Any) -> float:
        """From the same start, unless the changes or the seed call for another."""
        return self._trained(seed, tuple(changes.items()))

    def afresh(self, **changes: Any) -> float:
        """The median over ordinary new starts."""
        changes = {"init": self.case.ordinary_init} | changes
        return float(
            np.median(in_threads(lambda seed: self.again(seed, **changes), range(_STARTS)))
        )

    @cached_property
    def settled(self) -> Network:
        """The end of the run with its jitter calmed, by a few steps at ever lower rates."""
        return min(self.case.network, self._calmed(self.case.at_end()), key=self._error)

    @cached_property
    def settled_error(self) -> float:
        return self._error(self.settled)

    @cached_property
    def wandering_error(self) -> float:
        """The median error late in as many steps as calming takes, but at the run's own rate."""
        descent = self.case.at_end()
        steps = self._calming_steps(descent)
        descent.advance(steps * len(_CALMING))
        errors = [self._error(descent.advance(max(steps // 4, 1)).network) for _ in range(5)]
        return float(np.median(errors))

    def _go_on(self, steps: int, factor: float = 1.0) -> tuple[int, float]:
        """The steps that were afforded at `factor` times the rate, and the error once calmed."""
        descent = self.case.at_end()
        steps = affordable(
            descent.task, steps, EXPERIMENT_SECONDS * (_GOING_ON if factor == 1 else 1)
        )
        descent.set_rate(self.case.rate * factor)
        return steps, self._error(self._calmed(descent.advance(steps), factor))

    def _train(self, seed: int, changes: tuple[tuple[str, Any], ...]) -> float:
        task = self.case.changed(dict(changes), seed)
        steps = affordable(task, dict(changes).get("steps", self.case.steps), EXPERIMENT_SECONDS)
        return self._error(Descent(task).advance(steps).network)

    def _calmed(self, descent: Descent, factor: float = 1.0) -> Network:
        steps = self._calming_steps(descent)
        for lower in _CALMING:
            descent.set_rate(self.case.rate * factor * lower)
            descent.advance(steps)
        return descent.network

    def _calming_steps(self, descent: Descent) -> int:
        wanted = min(max(2 * descent.task.batches, _CALMING_STEPS), self.case.steps)
        return affordable(descent.task, wanted, EXPERIMENT_SECONDS / len(_CALMING))
