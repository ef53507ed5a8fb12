"""A fitted broken line, and how it reads."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from backscope import limits
from backscope.arrays import Floats, Values, sealed
from backscope.brokenline.bootstrap import Intervals, bootstrap
from backscope.brokenline.choosing import Choice
from backscope.brokenline.optimum import Optimum
from backscope.brokenline.sample import Axis, Constraints, Rows
from backscope.brokenline.search import Progress
from backscope.data.dataset import Data
from backscope.errors import InputError, real, whole
from backscope.wording import Printable, Table, counted, listed, number

if TYPE_CHECKING:
    from backscope.network.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class BrokenLine(Printable):
    """What `fit` found. With dates as x, kinks are dates and slopes are per day."""

    data: Data
    most_kinks: int  # the bound and the proof cover all lines with up to this many
    choice: Choice | None  # the table of sizes, if `fit` chose the number of kinks
    _best: Optimum
    _axis: Axis
    _rows: Rows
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
        """The sum of squared errors, each times its weight."""
        return self._best.sse

    @property
    def lower_bound(self) -> float:
        """No line with `most_kinks` or fewer, under the same constraints, has a lower `sse`."""
        return self._best.lower_bound

    @property
    def proved(self) -> bool:
        """Whether `lower_bound` meets `sse`, to one part in 10^8 or the rounding of the data."""
        return self._best.proved

    @property
    def residuals(self) -> Floats:
        """y minus the line, in the order of the data's rows."""
        return self.data.targets[:, 0] - self.predict(self.data)

    def predict(self, x: Any) -> Floats:
        """The line at `x`. Beyond the data, the first and last segments go on."""
        if isinstance(x, Data):
            x = x.x
        elif np.ndim(x) == 0:
            return self.predict([x])[0]  # type: ignore[no-any-return]
        return self._best.polyline.at(self._axis.offsets(x))

    @property
    def formula(self) -> str:
        """The line as an expression in x (for dates, days since 1970) that `sample` accepts."""
        corners, heights, slopes = self._best.polyline
        places = (corners + self._axis.number).tolist()
        shifted = [f"x {_signed(repr(-place + 0.0))}" if place else "x" for place in places]
        terms = [f"{_signed(f'{slopes[0]:.12g}')}*({shifted[0]})"] if slopes[0] else []
        for turn, inside in zip(np.diff(slopes), shifted[1:], strict=False):
            terms.append(f"{_signed(f'{turn:.12g}')}*relu({inside})")
        return " ".join([f"{heights[0] + 0.0:.15g}", *terms]).replace("*(x)", "*x")

    @property
    def network(self) -> "Network":
        """The same line as a hinge network, scaled to the data and so ready to train from.

        It has a neuron for each kink, and one at the left end unless the line starts flat.
        Left of the data it is flat, as every hinge network is.
        """
        from backscope.network.building import hinge
        from backscope.network.scaling import Scaling

        corners, heights, slopes = self._best.polyline
        used = slice(int(slopes[0] == 0 and len(slopes) > 1), None)
        x, y = Scaling.standard(self.data.inputs), Scaling.standard(self.data.targets)
        network = hinge(
            weights=np.diff(slopes, prepend=0)[used] * x.scale / y.scale,
            biases=(x.offset - self._axis.number - corners[:-1][used]) / x.scale,
            output_bias=float(y.to_training(heights[:1])[0]),
        )
        names = {name: getattr(self.data, name) for name in ("x_names", "y_names", "dates")}
        return replace(network, x_scaling=x, y_scaling=y, **names)

    def intervals(
        self, level: float = 0.95, resamples: int = 500, seed: int = 0, progress: Progress = None
    ) -> Intervals:
        """Bootstrap intervals for each kink and for each segment's slope."""
        if real("level", level, 0, 1) == 0:
            raise InputError("level must be over 0, such as 0.95.")
        return bootstrap(
            self._best,
            self._axis,
            self._rows,
            self._constraints,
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
        lines += " under these constraints" * (self._constraints != Constraints())
        if self.proved:
            return f"Proved: no {lines} does better."
        gap = number(100 * (1 - self.lower_bound / self.sse), 2 + (self.lower_bound == 0))
        return (
            f"Not proved: the best {lines} has an sse of at least "
            f"{number(self.lower_bound, 5)}, up to {gap}% lower."
        )

    def blocks(self, intervals: Intervals | None = None) -> list[str | Table]:
        kinks = len(self.kinks)
        what = f"A broken line with {counted(kinks, 'kink')}" if kinks else "A straight line"
        where = f", at {listed(self.worded(self.kinks))}" if kinks else ""
        spare = " More kinks would not lower it." * (kinks < self.most_kinks and self.proved)
        blocks: list[str | Table] = [
            f"{what}{where}: {self.data.y_names[0]} against {self.data.x_names[0]}, "
            f"{counted(len(self._rows.x), 'row')}.",
            self.table(intervals),
            f"  y = {self.formula}" + "  (x in days since 1970)" * self._axis.dates,
            f"The sum of squared errors (sse) is {number(self.sse, 5)}.{spare} {self.verdict}",
        ]
        if self.choice:
            blocks += [self.choice.table(), *self._set_aside(self.choice)]
        return blocks

    def _set_aside(self, choice: Choice) -> list[str]:
        x, name = self.data.x.ravel(), self.data.x_names[0]
        kinds = (choice.outliers, "outlier", "at"), (choice.jumps, "jump", "just before")
        parts = [
            f"{counted(len(rows), noun)} ({where} {name} = {listed(self.worded(x[list(rows)]))})"
            for rows, noun, where in kinds
            if rows
        ]
        sentence = (
            f"The table and the recommendation disregard {listed(parts)}; the line and its sse "
            "count every row. Give the number of kinks to get the least sse."
        )
        return [sentence] if parts else []


def _signed(text: str) -> str:
    text = text.removesuffix(".0")
    return f"- {text[1:]}" if text.startswith("-") else f"+ {text}"
