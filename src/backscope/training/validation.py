"""Cross-validation: how training does on rows that it has not seen.

The defaults choose by it, and the doctor judges by it.
"""

from typing import Any

import numpy as np

from backscope.arrays import Flags, Floats, Ints
from backscope.network.network import Network
from backscope.threads import in_threads
from backscope.training import checkpoints
from backscope.training.descent import Descent
from backscope.training.folds import folds_of, originals
from backscope.training.task import Task

_CHECKS = 4  # for each doubling of the steps
_FIRST_STRETCH = 256  # steps that are always taken
_PATIENCE = 4  # twins go on to this many times the step of their last progress
_WORSE = 1.05  # times the lowest unseen loss: from there they have half the patience
_PROGRESS = 0.002  # the least relative fall in the unseen loss that is worth waiting for
_LONG_PLATEAU = 4_000  # steps to wait for learning to begin
_BEGUN = 0.8  # of a constant answer's loss, on the rows that are trained on
_SEEN_ROWS = 1_000  # on which that is measured
_DIVERGED = 1e300  # stands for a loss that has overflowed, and can still be added up


def evidence(task: Task, rows: float, worse: Any, better: Any) -> Any:
    """How much likelier `rows` rows are under the `better` loss than the `worse`, in nats."""
    worse, better = (each + task.negligible_loss + np.finfo(float).tiny for each in (worse, better))
    power = task.recipe.loss_function.power
    with np.errstate(invalid="ignore"):
        return rows * (np.log(worse / better) / power if power else worse - better)


class Twins:
    """A task under way several times over, each time without one fold of its rows.

    Its losses are those of `scaled`, in training units, so that every output counts alike.
    """

    def __init__(self, task: Task, folds: list[Flags] | None = None) -> None:
        rows = task.training
        self.task, self.folds = task, folds or folds_of(rows, task.recipe.seed)
        self.scaled = task.in_training_units()
        self._descents = [Descent(self.scaled.on(rows[~fold])) for fold in self.folds]
        self._left_out = [rows[fold] for fold in self.folds]
        self.steps: list[int] = []  # at which they were checked
        self.losses = np.empty((len(self.folds), 0))  # each one's, there, on its own fold
        self._kept: dict[int, list[Floats]] = {}  # their parameters at the best and last checks

    @property
    def rows(self) -> int:
        """That are left out in all, not counting copies."""
        return len(np.unique(originals(self.task.training[np.any(self.folds, axis=0)])))

    @property
    def step(self) -> int:
        return self._descents[0].step

    @property
    def unseen(self) -> Floats:
        """At each check. Squared errors are averaged by their roots, or one wild row would rule."""
        power = max(self.task.recipe.loss_function.power, 1)
        return np.asarray((self.losses ** (1 / power)).mean(axis=0) ** power)

    @property
    def best(self) -> int:
        """The check with the lowest unseen loss. Its neighbours count too, so luck does less."""
        losses = np.pad(self.unseen, 1, mode="edge")
        smoothed = losses[:-2] + 2 * losses[1:-1] + losses[2:]
        return min(self._kept, key=smoothed.__getitem__)

    @property
    def loss(self) -> float:
        return float(self.losses[:, self.best].mean())

    @property
    def best_step(self) -> int:
        return self.steps[self.best]

    @property
    def at_best(self) -> list[Network]:
        return list(map(self.task.start.with_parameters, self._kept[self.best]))

    @property
    def at_last(self) -> list[Network]:
        return list(map(self.task.start.with_parameters, self._kept[len(self.steps) - 1]))

    @property
    def seen_loss(self) -> float:
        """The first twin's, on rows that it trains on."""
        twin = self._descents[0]
        return twin.loss(twin.task.training.thinned(_SEEN_ROWS))

    @property
    def gaining(self) -> bool:
        """Whether the unseen loss may yet fall, if they go on."""
        if self.step < _FIRST_STRETCH:
            return True
        losses = self.unseen
        progressed = self.steps[int(np.argmax(losses <= (1 + _PROGRESS) * losses.min()))]
        worse = losses[-_CHECKS // 2 :].min() > _WORSE * losses.min()
        if self.step < (_PATIENCE / 2 if worse else _PATIENCE) * progressed:
            return bool(losses.min() > self.scaled.negligible_loss)
        return self.step < _LONG_PLATEAU and self.seen_loss > _BEGUN * self.scaled.constant_loss

    def while_gaining(self, most: int) -> "Twins":
        while self.step < most and self.gaining:
            self.go_on(most)
        return self

    def to_step(self, step: int) -> "Twins":
        while self.step < step:
            self.go_on(step)
        return self

    def go_on(self, most: int) -> None:
        """About twice as far, but not past step `most`."""
        checks = checkpoints.marks(min(max(2 * self.step, _FIRST_STRETCH), most), _CHECKS)
        checks = checks[checks > self.step]
        followed = in_threads(lambda twin: self._followed(twin, checks), range(len(self.folds)))
        losses, traces = zip(*followed, strict=True)
        for at, parameters in enumerate(zip(*traces, strict=True), len(self.steps)):
            self._kept[at] = list(parameters)
        self.steps += checks.tolist()
        self.losses = np.hstack([self.losses, losses])
        self._kept = {at: self._kept[at] for at in (self.best, len(self.steps) - 1)}

    def _followed(self, twin: int, checks: Ints) -> tuple[Floats, Floats]:
        descent, left_out = self._descents[twin], self._left_out[twin]
        trace = descent.trace(checks)
        return np.minimum(descent.losses(trace, left_out), _DIVERGED), trace
