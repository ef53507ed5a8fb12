"""What can be achieved on a case's unseen rows: by its own shape, and by anything else."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from backscope.arrays import Floats, fixed_sample
from backscope.doctor import regressions
from backscope.doctor.thresholds import BASELINE_SECONDS
from backscope.doctor.yardstick import Score, Yardstick
from backscope.methods.activations import Linear, Tanh
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape
from backscope.threads import in_threads
from backscope.training.cost import affordable
from backscope.training.descent import Descent
from backscope.training.folds import ENOUGH_ROWS
from backscope.training.making import make_task
from backscope.training.options import OF_THE_PROBLEM
from backscope.training.task import Task, make_blank_task
from backscope.training.validation import Twins
from backscope.wording import with_article

_STEPS = 12_000  # the most that a baseline network takes
_FEW_INPUTS = 8  # up to here depth pays, and beyond it width
_DEEP, _WIDE = (24, 24), (48,)
_WIDEST_HINGE = 300
_MOST_NUMBERS = 4_000_000  # of the inputs and targets that a regression is given

Regression = Callable[[Floats, Floats, Floats], Iterator[Floats]]


class Baselines:
    """Each is trained only when it is asked for."""

    def __init__(self, yardstick: Yardstick, noise_free: bool) -> None:
        """With `noise_free` data, there is no reason to stop a network early."""
        self.yardstick, self.case, self._noise_free = yardstick, yardstick.case, noise_free

    @property
    def solvable(self) -> bool:
        """Whether the best network of the case's shape is a broken line that can be searched."""
        case = self.case
        plain = case.task.recipe.loss_function.least_squares and np.ptp(case.data.inputs) > 0
        return case.shape.hinge and case.shape.sizes[1] <= _WIDEST_HINGE and bool(plain)

    @cached_property
    def every(self) -> list[Score]:
        makers = [lambda: self.same, lambda: self.roomier]
        makers += [self._linear, self._neighbours] if self.yardstick.folds else []
        return [self.constant, *in_threads(lambda make: make(), makers)]

    @cached_property
    def best(self) -> Score:
        return min(self.every, key=lambda each: each.error)

    @cached_property
    def constant(self) -> Score:
        return self._answering("a constant answer", self.yardstick.constant)

    @cached_property
    def same(self) -> Score:
        if self.solvable:
            return self._best_line()
        return replace(self._trained(self.case.shape), name="a short default run of the same shape")

    @cached_property
    def roomier(self) -> Score:
        return self._trained(self.roomy_shape)

    @property
    def roomy_shape(self) -> Shape:
        inputs = self.case.shape.sizes[0]
        return self._layered(_DEEP if inputs <= _FEW_INPUTS else _WIDE)

    def _linear(self) -> Score:
        ridge = self._regression("a linear model", regressions.ridge)
        if not self.case.task.recipe.loss_function.for_probabilities:
            return ridge
        logistic = replace(self._trained(self._layered(()), optimizer="sgd"), name=ridge.name)
        return min(ridge, logistic, key=lambda each: each.error)

    def _neighbours(self) -> Score:
        return self._regression("a nearest-neighbour model", regressions.nearest_neighbours)

    def _layered(self, hidden: tuple[int, ...]) -> Shape:
        case, sizes = self.case, self.case.shape.sizes
        chances = case.task.recipe.loss_function.for_probabilities
        output = case.shape.output if chances else Linear()
        return Shape((sizes[0], *hidden, sizes[-1]), (Tanh(),) * len(hidden), output)

    def _trained(self, shape: Shape, **options: Any) -> Score:
        """By default training, on scaled data."""
        case, yardstick, name = self.case, self.yardstick, with_article(str(shape))
        options |= {name: getattr(case.task.recipe, name) for name in OF_THE_PROBLEM}
        options |= {"class_weight": "balanced"} if case.balanced else {}
        task = make_task(replace(shape, init="searched", init_size=None), case.data, options)
        steps = affordable(task, _STEPS, BASELINE_SECONDS)
        task = task.changed(halving=min(task.recipe.halving, max(steps // 2, 1)))
        if not yardstick.folds:
            return yardstick.score(name, Descent(task).advance(steps).network)
        twins = Twins(task, yardstick.folds)
        twins = twins.to_step(steps) if self._noise_free else twins.while_gaining(steps)
        best, last = (yardstick.score_twins(name, each) for each in (twins.at_best, twins.at_last))
        return replace(best, final_error=last.training_error)

    def _best_line(self) -> Score:
        from backscope.brokenline.hinged import best_network

        yardstick, name = self.yardstick, "the best broken line of this shape"
        task: Task = make_blank_task(self.case.shape, self.case.data, {})

        def fitted(left_out: Any) -> Network:
            rows = task.training[~left_out].thinned(ENOUGH_ROWS)
            return best_network(task.start, rows.x, rows.y) if np.ptp(rows.x) else task.start

        network = best_network(task.start, task.training.x, task.training.y)
        if not yardstick.folds:
            return yardstick.score(name, network)
        twins = yardstick.score_twins(name, list(map(fitted, yardstick.folds)))
        return replace(twins, network=network, training_error=yardstick.error(network))

    def _regression(self, name: str, regression: Regression) -> Score:
        """At the setting that does best."""
        yardstick, data = self.yardstick, self.case.data
        most = max(_MOST_NUMBERS // (self.case.shape.sizes[0] + self.case.shape.sizes[-1]), 100)
        standard, answers = Scaling.standard(yardstick.inputs), []
        for fold, left_out in enumerate(yardstick.folds):
            seen = np.flatnonzero(~left_out)
            rows, asked = data.take(seen[fixed_sample(len(seen), most)]), yardstick.unseen_by(fold)
            x, y = standard.to_training(rows.inputs), self.case.network.targets(rows)
            answers.append((asked, regression(x, y, standard.to_training(yardstick.inputs[asked]))))

        def joined(parts: tuple[Floats, ...]) -> Score:
            outputs = np.empty_like(yardstick.targets)
            for (asked, _), part in zip(answers, parts, strict=True):
                outputs[asked] = np.clip(part, 0, 1) if yardstick.classifies else part
            return self._answering(name, outputs)

        settings = zip(*(each for _, each in answers), strict=True)
        return min(map(joined, settings), key=lambda each: each.error)

    def _answering(self, name: str, outputs: Floats) -> Score:
        measured = self.yardstick.measured(outputs)
        return Score(name, measured, measured, float(measured[0].mean()), outputs)
