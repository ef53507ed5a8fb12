"""`curvature`: the spectrum of the loss's Hessian at a step of a run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backscope.arrays import Floats, sealed
from backscope.errors import checks_keywords
from backscope.training.run import Run, check_run
from backscope.training.surface import Bending, Surface
from backscope.training.task import Task
from backscope.wording import Printable, counted, number

# The whole spectrum is found up to so many free parameters, and so much work for the Hessian.
_MOST_FOR_ALL, _WORK_FOR_ALL = 2_000, 3e10
FEW = 40  # parameters, for which the whole Hessian is cheaper than Lanczos's method
_QUICK_WORK, _FEWEST_ROWS = 2e6, 200  # rows times parameters; and rows
_EACH_END = 5  # eigenvalues of a large network
_SHARPNESS_ERROR, _END_ERROR = 1e-7, 1e-4  # as shares of the largest eigenvalue in size
NEGLIGIBLE = 1e-6  # such a share, within which an eigenvalue counts as zero


@dataclass(frozen=True, eq=False, repr=False)
class Curvature(Printable):
    """The Hessian of the loss on all training rows, over the parameters that are not frozen. It is
    in training units, without dropout, weight decay or L1. Each part is worked out on first use.

    sharpness: its largest eigenvalue.
    eigenvalues: falling. They are all there if it is `complete`, and else the five at each end.
    stable_below: the sharpness at which this step's rate begins to overshoot, such as 2 / rate.
        It is None for an adaptive optimizer, or layers with rates of their own.
    task, step, parameters: the run's data and recipe, the step, and the flat parameters there.

    >>> import backscope as bs
    >>> bent = bs.curvature(bs.example("xor"), step=500)
    >>> len(bent.eigenvalues), bool(bent.sharpness < bent.stable_below)
    (9, True)
    """

    task: Task
    step: int
    parameters: Floats

    @property
    def complete(self) -> bool:
        count = int(self.task.free.sum())
        work = count * len(self.parameters) * len(self.task.training)
        return count <= FEW or (count <= _MOST_FOR_ALL and work <= _WORK_FOR_ALL)

    @cached_property
    def sharpness(self) -> float:
        if self.task.free.sum() <= FEW:
            return float(self.eigenvalues[0])
        return float(self._highest(self._bending.times, 1, _SHARPNESS_ERROR)[0])

    @cached_property
    def eigenvalues(self) -> Floats:
        if self.complete:
            return sealed(spectrum(self._bending.matrix()))
        times, shift = self._bending.times, 2 * abs(self.sharpness)
        # Shifted, so that the error allowed in the many eigenvalues near zero is not near zero.
        lowest = shift - self._highest(lambda v: shift * v - times(v), _EACH_END, _END_ERROR)
        return sealed(np.append(self._highest(times, _EACH_END, _SHARPNESS_ERROR), lowest[::-1]))

    @property
    def stable_below(self) -> float | None:
        return stable_below(self.task, self.step)

    def blocks(self) -> list[str]:
        values, text = self.eigenvalues, f"At step {self.step:,} the sharpness is "
        text += f"{number(self.sharpness)}, and the lowest eigenvalue {number(values[-1])}."
        if self.complete:
            zero = NEGLIGIBLE * np.abs(values).max()
            text += (
                f" Of {counted(len(values), 'direction')}, the loss curves up in "
                f"{(values > zero).sum():,} and down in {(values < -zero).sum():,}."
            )
        if (limit := self.stable_below) is not None:
            text += f" At this rate, steps overshoot above a sharpness of {number(limit)}."
        return [text]

    @cached_property
    def _bending(self) -> Bending:
        surface = Surface(self.task, self.parameters)
        return surface.bending(surface.point)

    def _highest(self, times: Callable[[Floats], Floats], count: int, error: float) -> Floats:
        """By Lanczos's method, falling."""
        from scipy.sparse.linalg import LinearOperator, eigsh

        size = int(self.task.free.sum())
        first = np.random.default_rng(0).normal(size=size)
        if not (reach := np.abs(times(first)).max()) or not np.isfinite(reach):
            return np.full(count, 0.0 if reach == 0 else np.nan)
        operator = LinearOperator((size, size), lambda v: times(v.ravel()), dtype=float)
        found = eigsh(operator, count, which="LA", v0=first, tol=error, return_eigenvectors=False)
        return np.asarray(np.sort(found)[::-1])


def on_enough_rows(task: Task) -> Task:
    """With no more rows than allow the sharpness to be measured often."""
    rows = max(_FEWEST_ROWS, int(_QUICK_WORK / task.start.shape.count))
    return task.on(task.training.thinned(rows))


def spectrum(hessians: Floats) -> Floats:
    """The falling eigenvalues of each matrix; NaN for one that has overflowed."""
    sound = np.asarray(np.isfinite(hessians).all(axis=(-2, -1)))
    values = np.linalg.eigvalsh(np.where(sound[..., None, None], hessians, 0.0))[..., ::-1]
    return np.where(sound[..., None], values, np.nan)


def stable_below(task: Task, step: int) -> float | None:
    """For the update that follows `step`. Weight decay adds to every eigenvalue."""
    recipe = task.recipe
    edge, factors = recipe.update_rule.edge(recipe.momentum), set(recipe.layer_rates) or {1.0}
    rate = recipe.rate_at(step + 1) * max(factors)
    if edge is None or len(factors) > 1 or not rate:
        return None
    return float(edge / rate - recipe.weight_decay)


@checks_keywords
def curvature(run: Run, step: int | None = None) -> Curvature:
    """How the loss curves around `run.at(step)`; by default, at the run's end.

    >>> import backscope as bs
    >>> line = bs.mlp(weights=[[[0.0]]], biases=[[0.0]])
    >>> run = bs.train(line, bs.Data([-2, 2], [3, 5]), steps=1)
    >>> bs.curvature(run).eigenvalues.round(6)
    array([8., 2.])
    """
    check_run(run)
    network = run.network if step is None else run.at(step)
    return Curvature(run.task, run.steps if step is None else int(step), network.parameters)
