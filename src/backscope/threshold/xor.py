"""Two ways round the perceptron's limit: a second layer, or a unit that is not monotonic."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from backscope.arrays import Floats, Ints, sealed
from backscope.data.dataset import Data
from backscope.network.building import mlp
from backscope.sweeps.grid import Grid
from backscope.sweeps.sweeping import sweep
from backscope.threshold.boolean import corners
from backscope.threshold.truth import bracketed
from backscope.training.run import Run
from backscope.wording import Printable, Table, number

_HIDDEN, _HIDDEN_THRESHOLD = np.array([[1.5, -1], [-1, 1.5]]), 1
_OUTPUT, _OUTPUT_THRESHOLD = np.array([1, 1]), 0.5
_LEARNED = 0.1**2 / 4  # a mean squared error under which no row can be off by 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Xor(Printable):
    """Three answers to XOR. Each array has one entry for each of the rows 00, 01, 10 and 11.

    hidden, layered: two threshold units, and the one above them.
    sine: sin(pi/2 x1 + pi/2 x2).
    grid, run: sine units that were trained from random weights, and the best of them.

    >>> import backscope as bs
    >>> bs.xor().layered.tolist()
    [0, 1, 1, 0]
    """

    hidden: Ints
    layered: Ints
    sine: Floats
    grid: Grid
    run: Run

    @property
    def trained(self) -> Floats:
        return self.run.network.predict(self.run.data.x)

    def blocks(self) -> list[str | Table]:
        columns = self.run.data.inputs, self.hidden, self.layered, self.sine, self.trained
        rows = [
            [*map(number, (*x, *hidden, out)), *map(_read, sines)]
            for x, hidden, out, *sines in zip(*columns, strict=True)
        ]
        w1, w2, theta = (number(each, 4) for each in self.run.network.parameters.round(3))
        return [
            f"XOR by two layers of threshold units: h1 has weights {bracketed(_HIDDEN[0])} and h2 "
            f"{bracketed(_HIDDEN[1])}, both with threshold {_HIDDEN_THRESHOLD}; the output has "
            f"weights {bracketed(_OUTPUT)} and threshold {_OUTPUT_THRESHOLD}. And by one sine "
            "unit, sin(pi/2 x1 + pi/2 x2), read as 0 under 0.1 and as 1 over 0.9.",
            Table(["x1", "x2", "h1", "h2", "two layers", "sine by hand", "sine trained"], rows),
            f"In {self.run.steps:,} steps of gradient descent, the sine unit learned XOR from "
            f"{self.grid.succeeded(_LEARNED).sum()} of {len(self.grid)} random starts. The best is "
            f"shown: weights ({w1}, {w2}) and bias {theta}.",
        ]


def xor(seed: int = 0) -> Xor:
    """Evaluate both hand-set answers to XOR, and train the sine unit from random starts.

    seed: of those starts.

    >>> found = xor()
    >>> found.layered, found.sine.round(2), abs(found.trained.round(2))
    (array([0, 1, 1, 0]), array([0., 1., 1., 0.]), array([0., 1., 1., 0.]))
    """
    rows = corners(2)
    x = rows.astype(float)
    hidden = (x @ _HIDDEN.T > _HIDDEN_THRESHOLD).astype(np.int64)
    layered = (hidden @ _OUTPUT > _OUTPUT_THRESHOLD).astype(np.int64)
    by_hand = mlp(weights=[[[np.pi / 2, np.pi / 2]]], biases=[[0]], output="sine")
    data = Data(x, (rows[:, 0] ^ rows[:, 1]).astype(float), classes=False)
    shape = mlp([2, 1], output="sine", init="uniform", init_size=np.pi)
    options: dict[str, Any] = {"optimizer": "sgd", "learning_rate": 0.2, "scale": False}
    grid = sweep(shape, data, starts=256, steps=2_000, seed=seed, **options)
    sine = sealed(by_hand.predict(x))
    return Xor(sealed(hidden), sealed(layered), sine, grid, grid.run(grid.best))


def _read(value: float) -> str:
    reading = "0" if value < 0.1 else "1" if value > 0.9 else "neither"
    return f"{round(value, 3) + 0.0:.3f} -> {reading}"
