"""The result of a sweep."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from backscope.arrays import Flags, Floats, Values, sealed
from backscope.data.dataset import Data
from backscope.data.guarding import check_not_the_data
from backscope.errors import InputError, extra, one_of, real, whole
from backscope.files import PathLike, replacing
from backscope.forking import with_working_polars
from backscope.sweeps.members import Members
from backscope.sweeps.success import near_optimum, noiseless, slack_of
from backscope.training.recording import run_task
from backscope.training.run import Run
from backscope.training.stopping import ENDINGS
from backscope.wording import Printable, Table, counted, number

_Z = 1.959964  # of a 95% interval
_CSV_ROWS = 50_000  # written at a time
_ENDINGS = np.array(ENDINGS, object)
ALL = slice(None)


@dataclass(frozen=True, eq=False, repr=False)
class Grid(Printable):
    """What `sweep` found, for each member in the order of `losses.reshape(grid.dimensions)`.

    axes, dimensions: what was varied, with its values, and their counts.
    losses, ended: each member's final loss, and why it ended.
    best: the member with the lowest loss. `run(member)` trains any of them again, with a record.
    good_enough: the loss that counts as success in `rates()`.
    members, summary: all that decides each member, and a row of its results.

    >>> import backscope as bs
    >>> grid = bs.sweep(bs.hinge(2), bs.sample("x^2"), starts=8, steps=500)
    >>> bool(grid.run(grid.best).loss == grid.losses.min())
    True
    """

    members: Members
    summary: Values

    def __post_init__(self) -> None:
        sealed(self.summary)

    def __len__(self) -> int:
        return len(self.summary)

    @property
    def axes(self) -> dict[str, Values]:
        """Each varied setting and its values; the last is "start"."""
        return self.members.axes

    @property
    def dimensions(self) -> tuple[int, ...]:
        return self.members.dimensions

    @cached_property
    def losses(self) -> Floats:
        """Each member's final loss; infinity if it diverged."""
        return sealed(self.summary["loss"].copy())

    @property
    def ended(self) -> Values:
        return _ENDINGS.take(self.summary["ending"])

    @property
    def best(self) -> int:
        return int(self.losses.argmin())

    def run(self, member: int) -> Run:
        """That member trained again by itself, to the same last bit."""
        index = whole("The member", member, -len(self), len(self) - 1) % len(self)
        return run_task(self.members.task(index))

    @cached_property
    def near_optimum(self) -> Floats | None:
        """For hinge networks, the losses that count as each width's and sample's optimum."""
        return near_optimum(self.members)

    @cached_property
    def good_enough(self) -> float | Floats:
        """The loss that counts as success. An array where each data sample has its own.

        It is `until`; or a little above the optimum of the widest hinge network; or else 1% of a
        constant answer's loss, above zero for data without noise and above the best member for
        other data.
        """
        task, names = self.members.family(0), list(self.axes)
        if task.recipe.until is not None:
            return float(task.recipe.until)
        if (bars := self.near_optimum) is None:
            floor = 0.0 if noiseless(self.members.data) else float(self.losses.min())
            return min(floor, task.constant_loss / 2) + slack_of(task)
        if "width" in names:
            bars = bars.take([self.axes["width"].argmax()], names.index("width"))
        return float(bars.item()) if bars.size == 1 else bars

    def within(self, bars: float | Floats) -> Flags:
        """Whose loss is at most `bars`, which broadcasts to `dimensions`."""
        return (self.losses.reshape(self.dimensions) <= bars).ravel()

    def succeeded(self, good_enough: float | None = None) -> Flags:
        if good_enough is None:
            return self.within(self.good_enough)
        return self.within(real("good_enough", good_enough, 0))

    def columns(self, good_enough: float | None = None, part: slice = ALL) -> dict[str, Values]:
        """One row a member: its settings and how it ended."""
        members, summary = np.arange(*part.indices(len(self))), self.summary[part]
        held = ["held_out_loss"] if self.members.options.get("held_out") else []
        return {
            "member": members,
            **self.members.settings(members),
            **{name: summary[name] for name in ("loss", *held, "steps")},
            "ended": _ENDINGS.take(summary["ending"]),
            "success": self.succeeded(good_enough)[part],
        }

    def rates(self, *by: str, good_enough: float | None = None) -> dict[str, Values]:
        """The success rate, with its 95% Wilson interval, for each value of the settings `by`.

        By default those are all but the start and the data sample.
        """
        names = list(self.axes)
        by = by or tuple(name for name in names if name not in ("start", "sample"))
        places = [names.index(one_of("varied setting", name, names)) for name in by]
        if len(set(by)) < len(by):
            raise InputError(f"Name each setting once, not {', '.join(by)}.")
        cells = math.prod(self.dimensions[place] for place in places)

        def grouped(values: Values) -> Values:
            cube = np.moveaxis(values.reshape(self.dimensions), places, range(len(by)))
            return cube.reshape(cells, -1)

        wins, runs = grouped(self.succeeded(good_enough)).sum(axis=1), len(self) // cells
        values = np.meshgrid(*(self.axes[name] for name in by), indexing="ij")
        low, high = wilson(wins, runs)
        return {
            **{name: column.ravel() for name, column in zip(by, values, strict=True)},
            "runs": np.full(cells, runs),
            "success_rate": wins / runs,
            "low": low,
            "high": high,
            "median_loss": np.quantile(grouped(self.losses), 0.5, axis=1, method="lower"),
        }

    def frame(self, good_enough: float | None = None, *, rates: bool = False) -> Any:
        """`columns`, or `rates`, as a pandas data frame."""
        table = self.rates if rates else self.columns
        return extra("pandas", "pandas").DataFrame(table(good_enough=good_enough))

    def to_csv(
        self, path: PathLike, good_enough: float | None = None, *, rates: bool = False
    ) -> None:
        """Write `columns`, or `rates`. Every number reads back to the same bits."""
        if rates:
            write_csv([self.rates(good_enough=good_enough)], path, self.members.data)
        else:
            write_csv(
                (self.columns(good_enough, part) for part in self.parts()), path, self.members.data
            )

    def parts(self) -> list[slice]:
        """Stretches of members, so that a large table is never in memory as a whole."""
        return [slice(first, first + _CSV_ROWS) for first in range(0, len(self), _CSV_ROWS)]

    def rate_table(self, good_enough: float | None = None, most: int = 40) -> Table:
        """`rates` in words; all members together if there would be more than `most` rows."""
        rates = self.rates(good_enough=good_enough)
        if len(rates["runs"]) > most:
            wins = int(self.succeeded(good_enough).sum())
            median = np.quantile(self.losses, 0.5, method="lower")
            values = len(self), wins / len(self), *wilson(wins, len(self)), median
            rates = dict(zip(list(rates)[-5:], np.array(values)[:, None], strict=True))
        rows = [
            [
                *map(number, own),
                number(runs),
                f"{rate:.1%}",
                f"{low:.1%} to {high:.1%}",
                number(loss),
            ]
            for *own, runs, rate, low, high, loss in zip(*rates.values(), strict=True)
        ]
        return Table([*list(rates)[:-5], "runs", "success", "95% interval", "median loss"], rows)

    def blocks(self, good_enough: float | None = None) -> list[str | Table]:
        limit = np.asarray(self.good_enough if good_enough is None else good_enough)
        ends = " to ".join(dict.fromkeys(map(number, (limit.min(), limit.max()))))
        lowest = f"The lowest loss is {number(self.losses.min())} (member {self.best})"
        same = " The starts are all one run: given weights differ only by jitter or shuffling."
        return [
            f"{counted(len(self), 'run')}. "
            f"{lowest if np.isfinite(self.losses.min()) else 'Every one diverged'}, and a loss of "
            f"{ends}{' (by sample)' if ' to ' in ends else ''} or less counts as success."
            + same
            * self.members.repeats_itself,
            self.rate_table(good_enough),
        ]


def write_csv(parts: Iterable[dict[str, Values]], path: PathLike, data: Data) -> None:
    check_not_the_data(path, data)
    with replacing(path) as draft, draft.open("wb") as file:
        for index, columns in enumerate(parts):
            file.write(_as_csv(columns, header=not index).encode())


@with_working_polars
def _as_csv(columns: dict[str, Values], header: bool) -> str:
    import polars

    return polars.DataFrame(columns).write_csv(include_header=header)


def wilson(wins: Any, runs: int) -> tuple[Any, Any]:
    """The 95% interval for a success rate (Wilson 1927)."""
    centre = (wins + _Z**2 / 2) / (runs + _Z**2)
    reach = _Z * np.sqrt(wins * (runs - wins) / runs + _Z**2 / 4) / (runs + _Z**2)
    return np.where(wins > 0, centre - reach, 0.0), np.where(wins < runs, centre + reach, 1.0)
