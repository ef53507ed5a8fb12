"""`perceptron`: can one threshold unit compute this?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from backscope.arrays import Floats, Ints, sealed
from backscope.errors import InputError
from backscope.inputs.values import as_array, as_numbers
from backscope.threshold.learning import Learning, learn
from backscope.threshold.separating import decide
from backscope.threshold.truth import Truth, bracketed, plain
from backscope.wording import Printable, Table, counted


@dataclass(frozen=True, eq=False, repr=False)
class Perceptron(Printable):
    """A unit that fires when weights . x > threshold, or the proof that there is none.

    truth: the table.
    separable: whether there is such a unit.
    weights, threshold: the unit, or None.
    conflict: rows, each with its multiple in the proof; empty if it is separable.

    >>> import backscope as bs
    >>> bs.perceptron("0110").separable
    False
    """

    truth: Truth
    weights: Floats | None
    threshold: float | None
    conflict: Mapping[int, int]

    @property
    def separable(self) -> bool:
        return not self.conflict

    @property
    def multiples(self) -> dict[int, float]:
        """`conflict`; or where its whole numbers are too long to read, as shares of the largest."""
        most = max(self.conflict.values(), default=0)
        return {
            row: times if most < 10**6 else times / most for row, times in self.conflict.items()
        }

    def predict(self, x: Any) -> Ints:
        """1 for each row on which the unit fires, and 0 for the others."""
        if self.weights is None or self.threshold is None:
            raise InputError("No threshold unit computes this table, so there is none to ask.")
        rows = as_array("x", x)
        one_row = rows.shape == self.weights.shape
        inputs = as_numbers("x", rows[None] if one_row else rows)[0]
        if inputs.shape[1] != len(self.weights):
            raise InputError(
                f"The unit takes {counted(len(self.weights), 'input')}, not {inputs.shape[1]}."
            )
        return (inputs @ self.weights > self.threshold).astype(np.int64)

    def train(self, *, repeat: bool = False, start: Any = None, steps: int = 100_000) -> Learning:
        """Go through the rows in turn, and add each failing vector to the weights.

        With `repeat`, a failed vector is presented again until it passes. `start` is the weights
        and then the threshold; by default, zeros. `steps` is the most additions to make.

        >>> learning = perceptron("a or b").train()
        >>> learning.ended, learning.weights[-1]
        ('converged', array([2., 2., 1.]))
        """
        return learn(self.truth, self.separable, repeat, start, steps)

    def blocks(self) -> list[str | Table]:
        truth = self.truth
        if self.weights is None or self.threshold is None:
            return self._proof()
        terms = (f"{plain(w)}*{n}" for w, n in zip(self.weights, truth.names, strict=True) if w)
        net = " + ".join(terms).replace("+ -", "- ") or "0"
        verdict = (
            f"One threshold unit computes this: it gives {truth.labels[-1]} when {net} > "
            f"{plain(self.threshold)}."
        )
        if len(truth.x) > 16:
            return [f"{verdict} All {len(truth.x):,} rows were checked exactly."]
        nets = [plain(net) for net in truth.x @ self.weights]
        return [verdict, self._rows(dict(enumerate(nets)), "weighted sum")]

    def _proof(self) -> list[str | Table]:
        firing = {row: times for row, times in self.conflict.items() if self.truth.fires[row]}
        count = sum(firing.values())
        mean = sum(self.truth.x[row] * (times / count) for row, times in firing.items())
        return [
            f"No threshold unit computes this: {len(self.conflict)} rows conflict.",
            self._rows({row: plain(times) for row, times in self.multiples.items()}, "times"),
            "Counted that many times, the rows of each output have the same mean, "
            f"{bracketed(np.asarray(mean))}. Whatever the weights, the weighted sum there would "
            "have to be both above the threshold and not above it.",
        ]

    def _rows(self, cells: Mapping[int, str], heading: str) -> Table:
        truth = self.truth
        rows = [
            [*map(plain, truth.x[row]), truth.labels[-1 if truth.fires[row] else 0], cell]
            for row, cell in cells.items()
        ]
        return Table([*truth.names, "output", heading], rows)


def perceptron(table: Any, y: Any = None) -> Perceptron:
    """Weights and a threshold for a truth table, or a proof that none exist.

    `table` is a Boolean expression; the outputs for 00, 01, 10, 11... as text or a list; a mapping
    from rows to outputs; rows that end with their output; a Data; or inputs with outputs `y`.

    >>> unit = perceptron("a and b")
    >>> unit.weights, unit.threshold
    (array([1., 1.]), 1.5)
    >>> dict(perceptron("0110").conflict)
    {0: 1, 1: 1, 2: 1, 3: 1}
    """
    truth = Truth.of(table, y)
    found = decide(truth)
    if isinstance(found, dict):
        return Perceptron(truth, None, None, found)
    return Perceptron(truth, sealed(found[:-1]), float(found[-1]), {})
