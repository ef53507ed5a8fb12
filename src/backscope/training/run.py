"""A finished run, which can replay any of its steps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backscope.arrays import Flags
from backscope.data.dataset import Data
from backscope.errors import InputError
from backscope.methods.precisions import FLOAT64
from backscope.network.network import Network
from backscope.training.history import History, at_regular_steps, with_bursts
from backscope.training.probe import Probe
from backscope.training.recipe import Recipe
from backscope.training.stopping import Ending
from backscope.training.trajectory import Trajectory
from backscope.wording import Printable, Table, counted, number, with_article

_REASONS: dict[Ending, str] = {
    "out of steps": "it took all its steps",
    "converged": "the loss became small enough",
    "settled": "the loss stopped falling",
    "stopped early": "trials showed that going on would do unseen rows no good",
    "diverged": "it diverged: the next step's numbers are too large to use",
    "interrupted": "it was interrupted",
}


@dataclass(frozen=True, eq=False, repr=False)
class Run(Trajectory, Printable):
    """One training run. Step n takes `at(n - 1)` to `at(n)`.

    network, start: the weights at its end and at its start. `at(step)` gives any between.
    loss, held_out_loss: of the final network, in the user's units.
    accuracy, held_out_accuracy: for a classifier.
    history: the loss over the steps.
    steps, ended: how many updates it took, and why no more.
    data, recipe, task: what it learnt from, every setting, and both with the start.
    checkpoints, states, extremes: what is kept to replay it; see the run file in the manual.

    >>> import backscope as bs
    >>> run = bs.train(bs.mlp([1, 4, 1]), bs.sample("x^2"), steps=500)
    >>> run.steps, run.ended, bool(run.loss < run.history[0])
    (500, 'out of steps', True)
    """

    ended: Ending
    loss: float

    @property
    def data(self) -> Data:
        return self.task.data

    @property
    def recipe(self) -> Recipe:
        return self.task.recipe

    @property
    def start(self) -> Network:
        return self.task.start

    @cached_property
    def network(self) -> Network:
        return self.start.with_parameters(self.states[-1, : self.start.shape.count])

    @cached_property
    def held_out_loss(self) -> float | None:
        rows = self.task.held_out
        return Probe(self.task).loss(self.network.parameters, rows) if len(rows) else None

    @cached_property
    def accuracy(self) -> float | None:
        """For a classifier, the share of the training rows that get their own class."""
        return self._accuracy(~self.task.held)

    @cached_property
    def held_out_accuracy(self) -> float | None:
        return self._accuracy(self.task.held)

    def _accuracy(self, rows: Flags) -> float | None:
        if not self.start.classes or not rows.any():
            return None
        data, network = self.data if rows.all() else self.data.take(rows), self.network
        return float(np.mean(network.decisions(data.inputs)[0] == network.class_places(data)))

    @cached_property
    def history(self) -> History:
        """The `regular_history`, with the top of each burst in between and the lows beside it."""
        return with_bursts(self, self.regular_history)

    @cached_property
    def regular_history(self) -> History:
        """Measured on first use. On very large data, all but the last point use a fixed sample."""
        return at_regular_steps(self, self.loss, self.held_out_loss)

    def _repr_html_(self) -> str:
        losses = {"loss": self.loss, "held-out loss": self.held_out_loss}
        rows = [("network", str(self.start.shape)), ("steps", f"{self.steps:,}")]
        rows += [(name, number(value, 4)) for name, value in losses.items() if value is not None]
        return (
            super()._repr_html_() + Table(["run", ""], [*rows, ("ended", self.ended)])._repr_html_()
        )

    def blocks(self) -> list[str]:
        recipe = self.recipe
        batch = "the full batch" if self.task.batches == 1 else f"batches of {recipe.batch_size:,}"
        method = [recipe.optimizer, f"rate {number(recipe.learning_rate)}"]
        method += [words for words in (recipe.rate_schedule.in_words, batch) if words]
        if recipe.update_rule.nesterov:
            method.append("Nesterov's momentum")
        for name in "dropout", "l1", "warmup", "layer_rates":
            if value := getattr(recipe, name):
                method.append(f"{name} {'/'.join(map(number, np.ravel(value)))}")
        if recipe.precision != FLOAT64.name:
            method.append(recipe.precision)
        share = f" (a constant answer gets {number(self.task.constant_loss, 4)})"
        held, mean = self.held_out_loss, "weighted" if recipe.class_weight else "mean"
        fitted = ", started from the best broken line," if self.start.shape.starts_fitted else ""
        subject = with_article(f"{self.start.shape}{fitted}")
        return [
            f"{subject[0].upper()}{subject[1:]} trained on "
            f"{counted(len(self.task.training), 'row')} for {counted(self.steps, 'step')} "
            f"({', '.join(method)}). "
            f"It ended because {_REASONS[self.ended]}. Its {mean} {recipe.loss} loss is "
            f"{number(self.loss, 4)}{share}"
            + ("." if held is None else f", and {number(held, 4)} on the held-out rows.")
        ]


def check_run(run: object) -> None:
    if not isinstance(run, Run):
        raise InputError(f"This takes a run, from bs.train or bs.load; not a {type(run).__name__}.")
