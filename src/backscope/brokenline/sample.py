"""The user's rows, and the way between their units and the kernels'."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from backscope.arrays import Floats, Ints, Values
from backscope.brokenline.problem import Problem, Rules, fill_tree
from backscope.brokenline.search import solved
from backscope.data.dataset import Data
from backscope.errors import InputError
from backscope.inputs.values import as_array, as_numbers
from backscope.wording import counted, listed

TOLERANCE = 1e-8  # errors this close, relatively, count as equal
_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Axis:
    """Measures x from one of its own values, so that timestamps keep their last digits."""

    zero: Any  # a NumPy number or date

    @property
    def dates(self) -> bool:
        return isinstance(self.zero, np.datetime64)

    @property
    def number(self) -> float:
        """`zero` as Data holds it: for a date, days since 1970."""
        return float(as_numbers("x", np.array([self.zero]))[0][0, 0])

    def offsets(self, x: Any) -> Floats:
        """How far each x is from `zero`, in days if they are dates."""
        given = as_array("x", x)
        if given.size != len(given):
            raise InputError(f"A broken line has one input, but x has {given.shape[1]} columns.")
        given = given.ravel()
        if self.dates and given.dtype.kind in "UO":
            given = _as_dates(given)
        numbers, (dates,) = as_numbers("x", given)
        if dates and not self.dates:
            raise InputError("x holds dates, but the line was fitted to numbers.")
        if dates:
            zero = self.zero + np.timedelta64(0, "D")  # months and years have no fixed length
            return np.asarray((given - zero) / np.timedelta64(1, "D"))
        if given.dtype.kind in "iu" and isinstance(self.zero, np.integer):
            high, low = divmod(int(self.zero), 2**32)  # apart, so that nothing overflows
            wide = given.astype(f"{given.dtype.kind}8")
            return np.asarray(((wide >> 32) - float(high)) * 2**32 + (wide % 2**32 - float(low)))
        return numbers[:, 0] - self.number

    def values(self, offsets: Floats) -> Values:
        if not self.dates:
            return offsets + self.number
        unit, a_day = ("ns", 86_400e9) if self.zero.dtype == "M8[ns]" else ("us", 86_400e6)
        return np.asarray(self.zero + np.round(offsets * a_day).astype(f"m8[{unit}]"))


class Observations(NamedTuple):
    """Rows of positive weight, in an order that does not depend on the user's."""

    x: Floats  # offsets on the Axis
    y: Floats
    weight: Floats
    places: Ints  # of each in the user's data
    grain: float  # how far rounding may have moved an x

    def without(self, row: int | Ints) -> "Observations":
        x, y, weight = (np.delete(column, row) for column in (self.x, self.y, self.weight))
        return Observations(x, y, weight, np.delete(self.places, row), self.grain)


@dataclass(frozen=True)
class Constraints:
    min_points: int = 0
    through: tuple[float, float] | None = None  # x is an offset on the Axis
    flat_first: bool = False
    flat_last: bool = False
    directions: tuple[float, ...] = (0.0,)  # those allowed: 1 rises, -1 falls, 0 is free


class Polyline(NamedTuple):
    """A broken line over offsets on the Axis."""

    corners: Floats  # (kinks + 2,) the first point, the kinks and the last point
    heights: Floats  # (kinks + 2,)
    slopes: Floats  # (kinks + 1,)

    def at(self, x: Floats) -> Floats:
        j = self.corners[1:-1].searchsorted(x)
        return np.asarray(self.heights[j] + self.slopes[j] * (x - self.corners[j]))

    def misses(self, rows: Observations) -> Floats:
        """Each row's weighted squared error."""
        return rows.weight * (rows.y - self.at(rows.x)) ** 2


def rows_of(x: Any, y: Any, sample_weight: Any) -> tuple[Data, Axis, Observations]:
    """Check the user's input: a Data, or x and y."""
    if isinstance(x, Data) != (y is None):
        raise InputError("Give x and y, or a Data alone; other arguments go by name, as kinks=2.")
    data = x if isinstance(x, Data) else Data(x, y, classes=False)
    if data.classes:
        raise InputError(f"A broken line needs numbers, but {data.y_names[0]} holds class labels.")
    weight = _weights(sample_weight, len(data))
    data, whole = data.without_guesses()
    weight = weight[whole]
    for what, names in ("x", data.x_names), ("y", data.y_names):
        if len(names) > 1:
            raise InputError(
                f"A broken line has one {what}, but there are {len(names)}: {listed(names)}. "
                f"Choose one column as {what}."
            )
    index = np.flatnonzero(weight > 1e-100 * weight.max())  # less adds nothing, and overflows
    given = data.x.ravel() if data.x.dtype.kind in "Miu" else data.inputs[:, 0]
    axis = Axis(np.partition(given[index], len(index) // 2)[len(index) // 2])
    offsets, targets = axis.offsets(given), data.targets[:, 0]
    index = index[np.argsort(offsets[index])]
    if not np.diff(offsets[index]).all():
        index = index[np.lexsort((weight[index], targets[index], offsets[index]))]
    if offsets[index[0]] == offsets[index[-1]]:
        raise InputError(f"Every x is {axis.zero}, but a line needs at least two different ones.")
    grain = _EPSILON * abs(axis.number) if (offsets % 1).any() and given.dtype == float else 0.0
    return data, axis, Observations(offsets[index], targets[index], weight[index], index, grain)


def _weights(given: Any, rows: int) -> Floats:
    if given is None:
        return np.ones(rows)
    weight = as_numbers("sample_weight", as_array("sample_weight", given))[0].ravel()
    if len(weight) != rows:
        raise InputError(f"There are {counted(len(weight), 'weight')} for {counted(rows, 'row')}.")
    if weight.min() < 0:
        raise InputError(
            f"Weights cannot be negative, but row {weight.argmin()} has {weight.min()}."
        )
    if not weight.any():
        raise InputError("Every weight is zero, which leaves nothing to fit.")
    return weight


class Sample:
    """Rows and constraints as a Problem for each direction, scaled by powers of two."""

    def __init__(self, rows: Observations, constraints: Constraints) -> None:
        self.rows, self.constraints = rows, constraints
        self.level = float(rows.y[len(rows.y) // 2])
        self.x_unit, self.y_unit, w_unit = (
            2.0 ** int(np.frexp(size)[1] - 1)
            for size in (np.ptp(rows.x), np.ptp(rows.y), rows.weight.max())
        )
        self.error_unit = self.y_unit * self.y_unit * w_unit
        if not 1e-290 < self.error_unit < 1e290:
            raise InputError(
                "The squared errors would not fit in a float; rescale y or the weights."
            )
        x, y, w = rows.x / self.x_unit, (rows.y - self.level) / self.y_unit, rows.weight / w_unit
        counts = np.ones(len(x), np.int64)
        pin_x = pin_y = 0.0
        if constraints.through:  # one more row, which costs nothing because it is met exactly
            pin_x = constraints.through[0] / self.x_unit
            pin_y = (constraints.through[1] - self.level) / self.y_unit
            at = x.searchsorted(pin_x)
            x, y, w = np.insert(x, at, pin_x), np.insert(y, at, pin_y), np.insert(w, at, w.min())
            counts = np.insert(counts, at, 0)
        x, y, w, counts, self.scatter = _points(x, y, w, counts)
        tree = np.zeros((2 * len(x), 6))
        self.x, leaves = x, tree[len(x) :]
        leaves[:, 0], leaves[:, 1], leaves[:, 2] = w, x, y
        fill_tree(tree)
        before = np.concatenate([[0], np.cumsum(counts)])
        pin = int(self.x.searchsorted(pin_x)) if constraints.through else -1
        ends = constraints.flat_first, constraints.flat_last
        self.problems = [
            Problem(
                self.x, tree, before, Rules(constraints.min_points, *ends, way, pin, pin_x, pin_y)
            )
            for way in constraints.directions
        ]
        self._noise = float(tree[1, 0]) * 1e-20  # of the arithmetic
        # An error this small is the rounding of the data, not a feature of it.
        grain = _EPSILON * abs(self.level) / self.y_unit + rows.grain / self.x_unit
        self.exact = self._noise + float(tree[1, 0]) * grain * grain

    def sse(self, error: float) -> float:
        """A kernel's error in the user's units."""
        return (error + self.scatter) * self.error_unit

    def slack(self, error: float) -> float:
        """How much more than `error` still counts as equal to it."""
        return TOLERANCE * (error + self.scatter) + self._noise

    def polyline(self, problem: Problem, cuts: Ints) -> Polyline:
        found, segments = solved(problem, cuts)
        x, inner = self.x, found.cuts[1:-1]
        centre, height, slope = segments["centre"], segments["height"], segments["slope"]
        left, right = x[(inner - 1) // 2], x[inner // 2]
        kinks, turn = right, np.diff(slope)
        for _ in range(2):  # the second step recovers the digits that a wide gap cost the first
            jump = (
                np.diff(height)
                + slope[1:] * (kinks - centre[1:])
                - slope[:-1] * (kinks - centre[:-1])
            )
            kinks = np.clip(kinks - jump / np.where(turn == 0, np.inf, turn), left, right)
        corners = np.concatenate([x[:1], kinks, x[-1:]])
        j = np.append(np.arange(len(slope)), -1)
        heights = height[j] + slope[j] * (corners - centre[j])
        return Polyline(
            corners * self.x_unit,
            heights * self.y_unit + self.level,
            slope * (self.y_unit / self.x_unit) + 0.0,
        )


def _points(
    x: Floats, y: Floats, w: Floats, counts: Ints
) -> tuple[Floats, Floats, Floats, Ints, float]:
    """Merge rows with equal x. Last comes their scatter: the error that no line can remove."""
    if np.diff(x).all():
        return x, y, w, counts, 0.0
    starts = np.flatnonzero(np.diff(x, prepend=-np.inf))
    repeats, weight = np.diff(starts, append=len(x)), np.add.reduceat(w, starts)
    off = y - np.repeat(y[starts], repeats)
    mean = np.add.reduceat(w * off, starts) / weight
    scatter = float(np.sum(w * (off - np.repeat(mean, repeats)) ** 2))
    return x[starts], y[starts] + mean, weight, np.add.reduceat(counts, starts), scatter


def _as_dates(texts: Values) -> Values:
    """Year first, so that nothing is ambiguous. By itself, NumPy would take 20240131 for a year."""
    spelt = [re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", str(x).strip()) for x in texts]
    try:
        if odd := [text for text in spelt if not re.match(r"\d{4}(-|$)", text)]:
            raise ValueError(f"{odd[0]!r} is not one")
        return np.array(spelt, "datetime64")
    except ValueError as error:
        raise InputError(f"x must hold dates such as 2024-01-31 ({error}).") from error
