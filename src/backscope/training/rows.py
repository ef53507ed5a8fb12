"""The rows that the engine trains or is measured on."""

from dataclasses import dataclass, replace

import numpy as np

from backscope.arrays import Flags, Floats, Ints, fixed_sample, one_hot
from backscope.methods.losses import Loss


@dataclass(frozen=True, eq=False)
class Rows:
    """Some of the data in training units, each (rows, columns).

    For several classes, `y` holds only each row's place among them, and `outputs` their number.
    """

    x: Floats
    y: Floats
    outputs: int
    weights: Floats | None = None  # one column: how much each row counts

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Ints | Flags | slice) -> "Rows":
        weights = None if self.weights is None else self.weights[rows]
        return Rows(self.x[rows], self.y[rows], self.outputs, weights)

    @property
    def by_class(self) -> bool:
        return bool(self.y.shape[1] < self.outputs)

    def in_full(self) -> "Rows":
        """With a column of targets for each output."""
        return replace(self, y=one_hot(self.y, self.outputs)) if self.by_class else self

    def thinned(self, most: int) -> "Rows":
        """At most `most` rows, always the same ones."""
        return self if len(self) <= most else self[fixed_sample(len(self), most)]

    def constant_losses(self, loss: Loss, softmax: bool) -> Floats:
        """Each output's mean loss, by the rows' weights, if it gives the best constant answer."""
        targets, weights = self.y, self.weights
        if self.by_class:  # an output's targets are 0 or 1, so how often each occurs says it all
            each = None if weights is None else weights[:, 0]
            ones = np.bincount(targets[:, 0].astype(int), each, self.outputs)
            targets, weights = (
                np.outer([0.0, 1.0], np.ones(self.outputs)),
                np.array([ones.sum() - ones, ones]),
            )
        answer = loss.best_constant(targets, weights)
        with np.errstate(all="ignore"):  # only a loss for probabilities uses the logarithms
            chance = np.clip(answer, 1e-300, 1 - 1e-16)
            if softmax:
                costs = loss.cost_after_softmax(targets, answer, -np.log(chance))
            else:
                costs = loss.cost(targets, answer, np.log(chance) - np.log1p(-chance))
        return np.asarray(np.average(costs, axis=0, weights=weights))
