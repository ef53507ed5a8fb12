"""The perceptron training algorithm, in whole numbers so that ties and cycles are exact."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from backscope import limits
from backscope.arrays import Floats, Ints, Values, sealed
from backscope.errors import InputError, real, whole
from backscope.threshold.truth import Truth, bracketed, integers, plain
from backscope.wording import Printable, Table, counted

Ending = Literal["converged", "cycled", "inseparable", "out of steps"]

_PATIENCE = 1_000  # additions to wait for a cycle, on rows that are known to conflict
_AHEAD = 32  # rows that are tested at a time


@dataclass(frozen=True, eq=False, repr=False)
class Learning(Printable):
    """Step n adds the vector of row `rows[n - 1]`, and takes `weights[n - 1]` to `weights[n]`."""

    truth: Truth
    repeat: bool
    weights: Floats  # (steps + 1, inputs and then the threshold)
    rows: Ints
    failures: Ints  # the steps before each time that a row was met and failed
    predicted: tuple[int, ...]  # for each failure, floor(-W . X / |X|^2) + 1
    ended: Ending
    separable: bool

    @property
    def steps(self) -> int:
        return len(self.rows)

    @property
    def repeats(self) -> Ints:
        """For each failure, the additions that were really made."""
        return np.diff(self.failures, append=self.steps)

    @property
    def verdict(self) -> str:
        way = "Repeating each failed vector" if self.repeat else "Adding each failed vector once"
        after, last = f"after {counted(self.steps, 'addition')}", self.weights[-1]
        outcome = {
            "converged": f"converged {after}, at weights {bracketed(last[:-1])} and threshold "
            f"{plain(last[-1])}.",
            "cycled": f"stopped {after}: a pass began with the same weights as an earlier one, so "
            "it would go round for ever. The rows are not separable.",
            "inseparable": f"stopped {after}: the rows are proved not separable, so it cannot end.",
            "out of steps": f"had not converged {after}. The rows are separable, so it will with "
            "more steps.",
        }
        return f"{way}, training {outcome[self.ended]}"

    def table(self, most: int = 30) -> Table:
        """The first failures."""
        lines = []
        for step, predicted, made in zip(
            self.failures[:most], self.predicted, self.repeats, strict=False
        ):
            row, before = self.rows[step], self.weights[step]
            vector, after = self.truth.vectors[row], self.weights[step + made]
            cells = self.truth.row(row), bracketed(vector), plain(round(before @ vector, 12))
            lines.append([f"{step + 1:,}", *cells, f"{predicted:,}", f"{made:,}", bracketed(after)])
        header = ["step", "failed row", "X", "W . X", "predicted repeats", "made", "W after"]
        return Table(header, lines)

    def blocks(self) -> list[str | Table]:
        table, count = self.table(), len(self.failures)
        cut = f" These are the first {len(table.rows)} of {count:,} failures."
        start = f" W, the weights and then the threshold, starts at {bracketed(self.weights[0])}."
        text = self.verdict + start + (cut if len(table.rows) < count else "")
        return [text, table] if count else [text]


def learn(truth: Truth, separable: bool, repeat: bool, start: Any, steps: int) -> Learning:
    size = truth.vectors.shape[1]
    most = whole("steps", steps, 0, limits.PERCEPTRON_STEPS)
    most = most if separable else min(most, _PATIENCE)
    if start is not None and np.shape(start) != (size,):
        raise InputError(f"start is {counted(size - 1, 'weight')} and a threshold, not {start!r}.")
    first = np.zeros(size) if start is None else np.array([real("start", each) for each in start])
    (vectors, unit), (weights, start_unit) = truth.exact, integers(first)
    vectors, weights, unit = vectors * start_unit, weights * unit, unit * start_unit
    largest = int(np.abs(vectors).max())
    if size * largest * (int(np.abs(weights).max()) + (most + 1) * largest) < 2**62:
        vectors, weights = vectors.astype(np.int64), weights.astype(np.int64)
    trail, rows, failures, predicted = [first], list[int](), list[int](), list[int]()
    pass_starts, row = set[tuple[int, ...]](), -1
    ended: Ending = "out of steps" if separable else "inseparable"
    while True:
        if (row := _next_failure(vectors, weights, row + 1 if rows else len(vectors))) < 0:
            if (state := tuple(weights.tolist())) in pass_starts:
                ended = "cycled"
                break
            pass_starts.add(state)
            if (row := _next_failure(vectors, weights, 0)) < 0:
                ended = "converged"
                break
        if len(rows) == most:
            break
        vector = vectors[row]
        failures.append(len(rows))
        predicted.append(int(-(weights @ vector) // (vector @ vector)) + 1)
        while True:
            weights = weights + vector
            rows.append(row)
            trail.append((weights / unit).astype(float))
            if not repeat or weights @ vector > 0 or len(rows) == most:
                break
    added, failed = (sealed(np.array(each, np.int64)) for each in (rows, failures))
    history = sealed(np.array(trail))
    return Learning(truth, repeat, history, added, failed, tuple(predicted), ended, separable)


def _next_failure(vectors: Values, weights: Values, first: int) -> int:
    """The first row from `first` on with W . X <= 0, or -1."""
    for at in range(first, len(vectors), _AHEAD):
        if len(failing := np.flatnonzero(vectors[at : at + _AHEAD] @ weights <= 0)):
            return at + int(failing[0])
    return -1
