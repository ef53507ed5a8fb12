"""What can be achieved on a case's data: by its own shape, and by a roomier network."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from backscope.arrays import Floats, Ints
from backscope.data.guessing import is_truth_table
from backscope.doctor.case import Case
from backscope.methods.activations import Linear, Tanh
from backscope.network.building import hinge
from backscope.network.initializers import draw_parameters
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.training import checkpoints
from backscope.training.cost import affordable
from backscope.training.descent import Descent, best_start
from backscope.training.rows import folds_of
from backscope.training.task import Task, make_blank_task
from backscope.training.training import make_task

FOLDS = 4
_STEPS, _SECONDS = 8_000, 0.03  # for one of a baseline's trainings
_MOST_STARTS, _WIDEST_HINGE = 32, 300


@dataclass(frozen=True, eq=False)
class Baseline:
    """A network, and its error on each judged row.

    `freedom` counts the parameters that could fit those rows' noise. It is 0 where each error
    was measured with that row left out of training, and where the data has no noise.
    """

    network: Network
    relative_errors: Floats
    freedom: int

    @property
    def level(self) -> float:
        """The mean error, with what was gained by fitting noise given back."""
        rows = len(self.relative_errors)
        return float(self.relative_errors.mean()) * rows / max(rows - self.freedom, 1)

    def beats(self, relative_errors: Floats, margin: float) -> bool:
        """Whether it is better by more than `margin`, and by more than luck or fitted noise."""
        gains, own, rows = (
            relative_errors - self.relative_errors,
            self.relative_errors.mean(),
            len(relative_errors),
        )
        chance = self.freedom * np.log(rows) * own / max(rows - self.freedom, 1)
        if gains.mean() <= max(chance, 0.07 * own) or relative_errors.mean() - self.level <= margin:
            return False
        rest = np.argsort(gains)[: -2 if rows > 8 else None]  # one or two rows could be outliers
        sure = paired_z(gains) > (3 if self.freedom else 2.4)  # unseen rows are a harder test
        return sure or bool(relative_errors[rest].sum() > 3 * self.relative_errors[rest].sum())


def paired_z(gains: Floats) -> float:
    return float(gains.mean()) * math.sqrt(len(gains)) / (float(gains.std()) or 1e-100)


class Baselines:
    """Trained only when asked for. Each list holds the ways of measuring one network."""

    def __init__(self, case: Case) -> None:
        self.case = case

    @cached_property
    def exact(self) -> bool:
        """Whether the data is a truth table, or too small to hold anything but what it shows."""
        return len(self.case.data) <= 6 or is_truth_table(self.case.data)

    @property
    def solvable(self) -> bool:
        """Whether the best network of the case's shape is a broken line that can be searched."""
        case, recipe = self.case, self.case.task.recipe
        plain = (
            recipe.loss_function.least_squares
            and not recipe.frozen
            and np.ptp(case.data.inputs) > 0
        )
        return case.shape.hinge and case.shape.sizes[1] <= _WIDEST_HINGE and bool(plain)

    @cached_property
    def same(self) -> list[Baseline]:
        case = self.case
        if self.solvable:
            return [self._optimal(case.shape.sizes[1], case.shape.output_bias)]
        return self._trained(case.shape, keeps_frozen=bool(case.task.recipe.frozen))

    @cached_property
    def roomier(self) -> list[Baseline]:
        case, sizes = self.case, self.case.shape.sizes
        if self.solvable:
            widths = {sizes[1] + 1, 2 * sizes[1] + 4, 48}
            return [self._optimal(n, True) for n in sorted(widths) if 4 * n < len(case.judged)]
        chances = case.network.classes or case.task.recipe.loss_function.for_probabilities
        hidden = (24, 24) if sizes[0] <= 8 else (48,)
        output = case.shape.output if chances else Linear()
        tanh = (Tanh(),) * len(hidden)
        return self._trained(Shape((sizes[0], *hidden, sizes[-1]), tanh, output))

    def best(self, baselines: list[Baseline]) -> Baseline:
        return min(baselines, key=lambda baseline: baseline.level)

    def beating(
        self, baselines: list[Baseline], relative_errors: Floats, margin: float
    ) -> Baseline | None:
        winners = [baseline for baseline in baselines if baseline.beats(relative_errors, margin)]
        return self.best(winners) if winners else None

    def _optimal(self, neurons: int, output_bias: bool) -> Baseline:
        from backscope.brokenline.hinged import SEARCHED, best_network

        data = self.case.data if neurons <= SEARCHED else self.case.judged
        task = make_blank_task(hinge(neurons, output_bias=output_bias), data, {})
        network = best_network(task.start, task.training.x, task.training.y)
        freedom = 0 if self.exact else 2 * neurons + output_bias
        return Baseline(network, self.case.relative_errors(network), freedom)

    def _trained(self, shape: Shape, keeps_frozen: bool = False) -> list[Baseline]:
        """Adam on scaled data, from the best of several starts."""
        case, recipe = self.case, self.case.task.recipe
        net = case.task.start if keeps_frozen else replace(shape, init="random", init_size=None)
        task = make_task(
            net,
            case.data,
            {
                "loss": recipe.loss,
                "class_weight": recipe.class_weight,
                "frozen": recipe.frozen * keeps_frozen,
            },
        )
        steps = affordable(task, _STEPS, _SECONDS)
        task = _with_a_good_start(task.changed(halving=max(steps // 4, 1)), steps)
        rows, freedom = len(case.data), int(task.free.sum())
        baselines = []
        if not self.exact and rows < 20 * freedom:
            checks = checkpoints.marks(steps, 2)
            relative_errors, _ = left_out(case, task, checks)
            stop = int(relative_errors.mean(axis=1).argmin())
            baselines.append(
                Baseline(Descent(task).advance(int(checks[stop])).network, relative_errors[stop], 0)
            )
        if self.exact or rows > 2 * freedom:
            network = Descent(task).advance(steps).network
            judged_freedom = -(-freedom * len(case.judged) // rows)
            baselines.append(
                Baseline(
                    network, case.relative_errors(network), 0 if self.exact else judged_freedom
                )
            )
        return baselines


def left_out(case: Case, task: Task, steps: Ints) -> tuple[Floats, float]:
    """Each judged row's error at each of `steps`, when `task` trains without that row's fold;
    and the last error on the rows that it did train on.
    """
    relative_errors, fitted = np.empty((len(steps), len(case.judged))), []
    for out in folds_of(len(case.judged), FOLDS, 0):
        seen = np.delete(np.arange(len(case.data)), case.judged_rows[out])
        trace, unseen = Descent(task.on(task.training[seen])).trace(steps), case.judged.take(out)
        relative_errors[:, out] = [
            case.relative_errors(task.start.with_parameters(each), unseen) for each in trace
        ]
        fitted.append(case.relative_errors(task.start.with_parameters(trace[-1]))[~out].mean())
    return relative_errors, float(np.mean(fitted))


def _with_a_good_start(task: Task, steps: int) -> Task:
    """The smaller the network, the more its start matters, and the more are tried."""
    trial = max(steps // 8, 1)
    count = int(np.clip(affordable(task, np.inf, 2 * _SECONDS) // trial, 2, _MOST_STARTS))
    shape = replace(task.start.shape, init="random", init_size=None)
    drawn = draw_parameters(shape, task.training.x, np.random.default_rng(0), count)
    starts = np.where(task.free, drawn, task.start.parameters)
    return task.starting(best_start(task, starts, trial, task.training.thinned(1_000)))
