"""A fitted broken line, and how it reads."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Floats, Values, sealed
from backscope.brokenline.choosing import Choice
from backscope.brokenline.intervals import Intervals, profile
from backscope.brokenline.optimum import Optimum
from backscope.brokenline.sample import Axis, Constraints, Observations, Sample
from backscope.brokenline.search import Progress
from backscope.data.dataset import Data
from backscope.errors import InputError, real, whole
from backscope.network.building import hinge, mlp
from backscope.network.formula import formula_of
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.wording import Printable, Table, counted, listed, number


@dataclass(frozen=True, eq=False, repr=False)
class BrokenLine(Printable):
    """What `fit` found. With dates as x, kinks are dates and slopes are per day.

    kinks, slopes: where it bends, and each segment's slope.
    corners, heights: the x and y of its ends and kinks.
    sse, lower_bound, proved: its sum of squared errors, what no line can beat, and if they meet.
    most_kinks: the bound and the proof cover all lines with up to this many.
    choice: the table of sizes, if `fit` chose the number of kinks.
    data, residuals, outliers: the rows, its misses on them, and those that it set apart.
    formula, network: the same line as text, and as a network.

    >>> import backscope as bs
    >>> line = bs.fit([0, 1, 2, 3, 4], [2, 1, 0, 1, 2], kinks=1)
    >>> line.kinks.round(9).tolist(), line.proved
    ([2.0], True)
    """

    data: Data
    most_kinks: int
    choice: Choice | None
    _best: Optimum
    _axis: Axis
    _rows: Observations  # those that it was fitted to
    _constraints: Constraints

    @property
    def kinks(self) -> Values:
        return self.corners[1:-1]

    @property
    def corners(self) -> Values:
        """The x of the line's left end, of each kink and of its right end."""
        return sealed(self._axis.values(self._best.polyline.corners))

    @property
    def heights(self) -> Floats:
        """The y at each of the `corners`."""
        return sealed(self._best.polyline.heights)

    @property
    def slopes(self) -> Floats:
        return sealed(self._best.polyline.slopes)

    @property
    def sse(self) -> float:
        """The sum of squared errors over every row, each times its weight."""
        return self.choice.sizes[self.most_kinks].sse if self.choice else self._best.sse

    @property
    def lower_bound(self) -> float:
        """No line with `most_kinks` or fewer, under the same constraints, has a lower `sse`."""
        return self._best.lower_bound

    @property
    def proved(self) -> bool:
        """Whether `lower_bound` meets `sse`, to one part in 10^8 or the rounding of the data."""
        return self._best.proved and not self.outliers

    @property
    def outliers(self) -> tuple[int, ...]:
        """The rows, from 0, that the line was fitted without. Empty if `kinks` was given."""
        return self.choice.outliers if self.choice else ()

    @property
    def residuals(self) -> Floats:
        """y minus the line, in the order of the data's rows."""
        return self.data.targets[:, 0] - self.predict(self.data)

    def predict(self, x: Any) -> Floats:
        """The line at `x`. Beyond the data, the first and last segments go on."""
        if isinstance(x, Data):
            x = x.without_guesses()[0].x
        elif np.ndim(x) == 0:
            return self.predict([x])[0]  # type: ignore[no-any-return]
        return self._best.polyline.at(self._axis.offsets(x))

    @property
    def formula(self) -> str:
        """The line as an expression in x (for dates, days since 1970) that `sample` accepts."""
        return formula_of(self.network)

    @property
    def network(self) -> Network:
        """The same line, beyond the data too, as a scaled network that is ready to train from.

        It has a ReLU neuron for each kink, and one that faces left for the first segment. A line
        that starts flat needs no such neuron, and is a hinge network.
        """
        corners, heights, slopes = self._best.polyline
        first = int(len(slopes) > 1)  # a straight line is taken to turn at its left end
        # Powers of two, and offsets that the line itself uses, so that no digit is lost.
        x_unit, y_unit = (
            2.0 ** round(np.log2(Scaling.standard(values).scale[0]))
            for values in (self.data.inputs, self.data.targets)
        )
        origins = corners[first:-1] / x_unit
        turns = np.diff(slopes[first:], prepend=0) * x_unit / y_unit
        if slopes[0]:
            facing = np.array([-1.0, *np.ones(len(origins))])
            weights = [facing[:, None], [[-slopes[0] * x_unit / y_unit, *turns]]]
            biases = [-facing * [origins[0], *origins], [0.0]]
            network = mlp(weights=weights, biases=biases, activation="relu")
        else:
            network = hinge(weights=turns, biases=-origins, output_bias=0.0)
        return replace(
            network,
            x_scaling=Scaling(np.array(self._axis.number), np.array(x_unit)),
            y_scaling=Scaling(heights[first], np.array(y_unit)),
            encoding=self.data.encoding,
            y_names=self.data.y_names,
        )

    def intervals(
        self, level: float = 0.95, resamples: int = 500, seed: int = 0, progress: Progress = None
    ) -> Intervals:
        """Confidence intervals for each kink and for each segment's slope.

        The search for their ends draws `resamples` sets of kinks a round, by `seed`. Neither
        changes the result by more than about a hundredth of an interval's width.

        >>> import backscope as bs
        >>> line = bs.fit(bs.sample("abs(x - 1)", noise=0.1), kinks=1)
        >>> line.intervals().kinks.round(2)
        array([[0.97, 1.02]])
        """
        if real("level", level, 0, 1) == 0:
            raise InputError("level must be over 0, such as 0.95.")
        return profile(
            self._best,
            Sample(self._rows, self._constraints),
            self._axis,
            level=level,
            resamples=whole("resamples", resamples, 20, limits.RESAMPLES),
            seed=whole("seed", seed),
            progress=progress,
        )

    def worded(self, places: Values) -> list[str]:
        """Values of x, with enough digits to tell apart the places within the data."""
        corners = self._best.polyline.corners
        fine = min(np.ptp(corners) / 100, np.diff(corners)[np.diff(corners) > 0].min())
        if self._axis.dates:
            steps = {"D": 1, "m": 1 / 1440, "s": 1 / 86_400, "ms": 1e-3 / 86_400, "us": 0.0}
            unit: Any = next(unit for unit, days in steps.items() if days <= fine)
            nudge = np.timedelta64(round(steps[unit] * 86_400e3), "us")  # never 23:59:59.999
            nudged: Values = places + nudge
            return [text.replace("T", " ") for text in np.datetime_as_string(nudged, unit)]
        digits = np.log10(np.abs(self.corners).max() / fine) + 3
        return [number(place, min(17, int(digits))) for place in places]

    def table(self, intervals: Intervals | None = None) -> Table:
        """A row for each segment."""
        corners = self.worded(self.corners)
        columns = {
            "from": corners[:-1],
            "to": corners[1:],
            "slope per day" if self._axis.dates else "slope": [number(s, 5) for s in self.slopes],
        }
        if intervals:
            level = f"{100 * intervals.level:g}%"
            slopes = [" to ".join(number(s, 4) for s in pair) for pair in intervals.slopes]
            kinks = [" to ".join(self.worded(pair)) for pair in intervals.kinks]
            columns |= {f"slope, {level}": slopes, f"its end, {level}": [*kinks, ""]}
        return Table(list(columns), list(zip(*columns.values(), strict=True)))

    @property
    def verdict(self) -> str:
        """What is known about better lines."""
        lines = f"line with up to {counted(self.most_kinks, 'kink')}"
        lines = lines if self.most_kinks else "straight line"
        if self._constraints != Constraints():
            lines += " under these constraints"
        if self.outliers:
            lines += " on those rows"
        if self._best.proved:
            return f"Proved: no {lines} does better."
        gap = number(100 * (1 - self.lower_bound / self._best.sse), 2 + (self.lower_bound == 0))
        return (
            f"Not proved: the best {lines} has an sse of at least "
            f"{number(self.lower_bound, 5)}, up to {gap}% lower."
        )

    def blocks(self, intervals: Intervals | None = None) -> list[str | Table]:
        kinks = len(self.kinks)
        what = f"A broken line with {counted(kinks, 'kink')}" if kinks else "A straight line"
        where = f", at {listed(self.worded(self.kinks))}" if kinks else ""
        error = f"The sum of squared errors (sse) is {number(self.sse, 5)}"
        if self.outliers:
            error += f" over all rows, and {number(self._best.sse, 5)} over those it was fitted to"
        spare = " More kinks would not lower it." if kinks < self.most_kinks and self.proved else ""
        return [
            *self._surprises(),
            f"{what}{where}: {self.data.y_names[0]} against {self.data.x_names[0]}, "
            f"{counted(len(self._rows.x) + len(self.outliers), 'row')}.",
            self.table(intervals),
            f"  y = {self.formula}" + ("  (x in days since 1970)" if self._axis.dates else ""),
            f"{error}.{spare} {self.verdict}",
            *([self.choice.table()] if self.choice else []),
        ]

    def _surprises(self) -> list[str]:
        """What the reader should know before the figures."""

        def at(rows: tuple[int, ...]) -> str:
            return (
                f"{self.data.x_names[0]} = {listed(self.worded(self.data.x.ravel()[list(rows)]))}"
            )

        sentences = []
        if self.choice and (jumps := self.choice.jumps):
            sentences.append(
                f"The data jumps: it has {counted(len(jumps), 'jump')} (just before {at(jumps)}). "
                "A broken line is continuous, so it takes two kinks and a steep segment to cross "
                "a jump, and that segment's slope says only how close the two rows are."
            )
        if self.outliers:
            sentences.append(
                f"The line was fitted without {counted(len(self.outliers), 'outlier')} (at "
                f"{at(self.outliers)}). Give the number of kinks to fit every row."
            )
        return sentences
