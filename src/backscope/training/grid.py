"""The result of a sweep."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from backscope.arrays import Flags, Floats, Values, sealed
from backscope.errors import extra, one_of, real, whole
from backscope.training.members import Members
from backscope.training.recording import perform
from backscope.training.run import Run
from backscope.training.stopping import ENDINGS
from backscope.wording import Printable, Table, counted, number

_Z = 1.959964  # of a 95% interval


@dataclass(frozen=True, eq=False, repr=False)
class Grid(Printable):
    """One outcome for each member, in the order of `losses.reshape(grid.dimensions)`."""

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
        return np.array(ENDINGS, object).take(self.summary["ending"])

    @property
    def best(self) -> int:
        return int(self.losses.argmin())

    def run(self, member: int) -> Run:
        """That member trained again by itself, to the same last bit."""
        index = whole("The member", member, -len(self), len(self) - 1) % len(self)
        return perform(self.members.task(index))

    @cached_property
    def good_enough(self) -> float:
        """The loss that counts as success: `until`, or 1% of the variance above the best member."""
        task = self.members.family(0)
        if task.recipe.until is not None:
            return task.recipe.until
        return min(float(self.losses.min()), task.baseline / 2) + 0.01 * task.baseline

    def succeeded(self, good_enough: float | None = None) -> Flags:
        limit = self.good_enough if good_enough is None else real("good_enough", good_enough, 0)
        return self.losses <= limit

    def columns(self, good_enough: float | None = None) -> dict[str, Values]:
        """One row a member: its settings and how it ended."""
        members = np.arange(len(self))
        held = self.summary["held_out_loss"]
        return {
            "member": members,
            **self.members.settings(members),
            "loss": self.losses,
            **({"held_out_loss": held} if self.members.options.get("held_out") else {}),
            "steps": self.summary["steps"],
            "ended": self.ended,
            "success": self.succeeded(good_enough),
        }

    def rates(self, *by: str, good_enough: float | None = None) -> dict[str, Values]:
        """The success rate, with its 95% Wilson interval, for each value of the settings `by`.

        By default those are all but the start and the data sample.
        """
        names = list(self.axes)
        by = by or tuple(name for name in names if name not in ("start", "sample"))
        places = [names.index(one_of("varied setting", name, names)) for name in by]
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

    def frame(self, good_enough: float | None = None) -> Any:
        """`columns` as a pandas data frame."""
        return extra("pandas", "pandas").DataFrame(self.columns(good_enough))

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
        limit = self.good_enough if good_enough is None else good_enough
        return [
            f"{counted(len(self), 'run')}. The lowest loss is {number(self.losses.min())} (member "
            f"{self.best}), and a loss of {number(limit)} or less counts as success.",
            self.rate_table(good_enough),
        ]


def wilson(wins: Any, runs: int) -> tuple[Any, Any]:
    """The 95% interval for a success rate (Wilson 1927)."""
    centre = (wins + _Z**2 / 2) / (runs + _Z**2)
    reach = _Z * np.sqrt(wins * (runs - wins) / runs + _Z**2 / 4) / (runs + _Z**2)
    return np.maximum(centre - reach, 0.0), np.minimum(centre + reach, 1.0)
