"""The result of a sweep."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from backscope.arrays import Flags, Floats, Ints, Values, sealed
from backscope.data.guarding import check_not_the_data
from backscope.errors import InputError, extra, one_of, real, whole
from backscope.files import PathLike, replacing
from backscope.forking import with_working_polars
from backscope.sweeps.axes import SAMPLED
from backscope.sweeps.intervals import interval
from backscope.sweeps.measures import Asked
from backscope.sweeps.members import Members
from backscope.sweeps.success import near_optimum, usual_goals
from backscope.training.recording import run_task
from backscope.training.run import Run
from backscope.training.settling import KINDS
from backscope.training.stopping import ENDINGS
from backscope.wording import Printable, Table, counted, number

_CSV_ROWS = 50_000  # written at a time
_ENDINGS = np.array(ENDINGS, object)
_KINDS = np.array([*KINDS, "diverged"], object)  # the last is for NO_KIND
ALL = slice(None)


@dataclass(frozen=True, eq=False, repr=False)
class Grid(Printable):
    """What `sweep` found, for each member in the order of `losses.reshape(grid.dimensions)`.

    axes, dimensions: what was varied, with its values, and their counts.
    losses, ended: each member's final loss, and why it ended.
    best: the member with the lowest loss. `run(member)` trains any of them again, with a record.
    good_enough: the loss that counts as success in `rates()`.
    records, record_steps: each measure by name, as (members, steps); and those steps. A member
        that has ended keeps its last value.
    settled_losses, kinds: with `settle`, the loss where each member settles, and the kind of point.
    members, summary, asked: all that decides each member, a row of its results, and the measures.

    >>> import backscope as bs
    >>> grid = bs.sweep(bs.hinge(2), bs.sample("x^2"), starts=8, steps=500)
    >>> bool(grid.run(grid.best).loss == grid.losses.min())
    True
    """

    members: Members
    summary: Values
    asked: Asked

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
    def settled_losses(self) -> Floats | None:
        return self.summary["settled_loss"] if self.asked.settles else None

    @property
    def kinds(self) -> Values | None:
        return _KINDS.take(self.summary["kind"]) if self.asked.settles else None

    @property
    def judged(self) -> str:
        """What success goes by, in words."""
        return "settled loss" if self.asked.settles else "loss"

    @property
    def judged_losses(self) -> Floats:
        return self.losses if self.settled_losses is None else self.settled_losses

    @cached_property
    def record_steps(self) -> Ints:
        """Up to the step at which the last member ended."""
        steps, last = self.asked.steps, self.summary["steps"].max()
        return sealed(np.asarray(np.minimum(steps[: np.searchsorted(steps, last) + 1], last)))

    @property
    def records(self) -> dict[str, Floats]:
        kept = self.summary["records"][..., : len(self.record_steps)]
        return dict(zip(self.asked.measures, kept.swapaxes(0, 1), strict=True))

    @property
    def has_goal(self) -> bool:
        return "until" in self.members.options or "until" in self.axes

    def finals(self) -> dict[str, Values]:
        """All that is known of each member at its end, by name."""
        held = self.members.options.get("held_out") or "held_out" in self.axes
        names = "loss", *["held_out_loss"] * bool(held), *["settled_loss"] * self.asked.settles
        recorded = {name: values[:, -1] for name, values in self.records.items()}
        return {name: self.summary[name] for name in (*names, "steps")} | recorded

    def final(self, name: str) -> Floats:
        """One of `finals`. A member that diverged, or missed its `until`, took infinite steps."""
        values = self.finals()[one_of("measure of this sweep", name, self.finals())]
        unfinished = self.summary["ending"] != ENDINGS.index("converged")
        missed = unfinished if self.has_goal else self.losses == np.inf
        return np.where(missed & (name == "steps"), np.inf, values)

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
        """The loss that counts as success. An array where each sample or problem has its own.

        It is `until`; or a little above the optimum of the widest hinge network; or else 1% of a
        constant answer's loss, above zero for data without noise and above the best member for
        other data.
        """
        if self.has_goal or (bars := self.near_optimum) is None:
            bars = usual_goals(self.members, self.judged_losses)
        elif "width" in self.axes:
            bars = bars.take([self.axes["width"].argmax()], list(self.axes).index("width"))
        return float(bars.item()) if bars.size == 1 else bars

    def within(self, bars: float | Floats) -> Flags:
        """Whose loss is at most `bars`, which broadcasts to `dimensions`."""
        return (self.judged_losses.reshape(self.dimensions) <= bars).ravel()

    def succeeded(self, good_enough: float | None = None) -> Flags:
        if good_enough is None:
            return self.within(self.good_enough)
        return self.within(real("good_enough", good_enough, 0))

    def columns(self, good_enough: float | None = None, part: slice = ALL) -> dict[str, Values]:
        """One row a member: its settings and how it ended. A varied `loss` is `loss_setting`."""
        members, summary = np.arange(*part.indices(len(self))), self.summary[part]
        kinds = {"kind": _KINDS.take(summary["kind"])} if self.asked.settles else {}
        return {
            **self._who(members),
            **{name: values[part] for name, values in self.finals().items()},
            "ended": _ENDINGS.take(summary["ending"]),
            **kinds,
            "success": self.succeeded(good_enough)[part],
        }

    def record_columns(self, part: slice = ALL) -> dict[str, Values]:
        """One row for each member and recorded step."""
        if not self.records:
            raise InputError("The sweep recorded nothing; give it record, such as ['loss'].")
        members, steps = np.arange(*part.indices(len(self))), self.record_steps
        who = {name: values.repeat(len(steps)) for name, values in self._who(members).items()}
        measured = {name: values[part].ravel() for name, values in self.records.items()}
        return {**who, "step": np.tile(steps, len(members)), **measured}

    def _who(self, members: Ints) -> dict[str, Values]:
        settings = self.members.settings(members).items()
        return {"member": members} | {
            f"{name}_setting" if name in ("loss", "steps") else name: each
            for name, each in settings
        }

    def grouped(self, values: Values, by: Sequence[str]) -> Values:
        """Each member's `values` as (combinations of the settings `by`, their members, ...)."""
        cube = self._cube(values, by)
        return cube.reshape(len(cube), -1, *values.shape[1:])

    def _cube(self, values: Values, by: Sequence[str]) -> Values:
        """The same, with an axis for each of the other settings."""
        names = list(self.axes)
        places = [names.index(one_of("varied setting", name, names)) for name in by]
        if len(set(by)) < len(by):
            raise InputError(f"Name each setting once, not {', '.join(by)}.")
        cube = np.moveaxis(
            values.reshape(*self.dimensions, *values.shape[1:]), places, range(len(by))
        )
        return cube.reshape(-1, *cube.shape[len(by) :])

    def interval(self, hits: Flags, by: Sequence[str] = ()) -> tuple[Floats, Floats]:
        """Of the share of members that are `hits`, for each combination of the settings `by`."""
        pooled, sampled = [name for name in self.axes if name not in by], self.members.sampled
        places = [place for place, name in enumerate(pooled, 1) if name in sampled]
        return interval(self._cube(hits, by), places)

    def rates(self, *by: str, good_enough: float | None = None) -> dict[str, Values]:
        """The success rate, with its 95% interval, for each value of the settings `by`.

        By default those are all but the start, the data sample and the seeds. Where the members
        do not differ by chance there is no interval, and its ends are NaN.
        """
        return self._rates(by or [n for n in self.axes if n not in SAMPLED], good_enough)

    def _rates(self, by: Sequence[str], good_enough: float | None) -> dict[str, Values]:
        succeeded = self.succeeded(good_enough)
        wins, (low, high) = self.grouped(succeeded, by), self.interval(succeeded, by)
        values = np.meshgrid(*(self.axes[name] for name in by), indexing="ij")
        losses = self.grouped(self.judged_losses, by)
        return {
            **{name: column.ravel() for name, column in zip(by, values, strict=True)},
            "runs": np.full(len(wins), wins.shape[1]),
            "success_rate": wins.mean(axis=1),
            "low": low,
            "high": high,
            "median_loss": np.quantile(losses, 0.5, axis=1, method="lower"),
        }

    def frame(
        self, good_enough: float | None = None, *, rates: bool = False, records: bool = False
    ) -> Any:
        """`columns` as a pandas data frame; or `rates`, or the `record_columns`."""
        (table,) = self._tables(good_enough, rates, records, [ALL])
        return extra("pandas", "pandas").DataFrame(table)

    def to_csv(
        self,
        path: PathLike,
        good_enough: float | None = None,
        *,
        rates: bool = False,
        records: bool = False,
    ) -> None:
        """Write what `frame` gives. Every number reads back to the same bits."""
        parts = self.parts(len(self.record_steps) if records and self.records else 1)
        write_csv(self._tables(good_enough, rates, records, parts), path, self.members)

    def _tables(
        self, good_enough: float | None, rates: bool, records: bool, parts: list[slice]
    ) -> Iterable[dict[str, Values]]:
        if rates and records:
            raise InputError("Ask for rates or for records, not both.")
        if rates:
            return [self.rates(good_enough=good_enough)]
        return (self.record_columns(p) if records else self.columns(good_enough, p) for p in parts)

    def parts(self, rows_each: int = 1) -> list[slice]:
        """Stretches of members, so that a large table is never in memory as a whole."""
        length = max(1, _CSV_ROWS // rows_each)
        return [slice(first, first + length) for first in range(0, len(self), length)]

    def rate_table(self, good_enough: float | None = None, most: int = 40) -> Table:
        """`rates` in words; all members together if there would be more than `most` rows."""
        by = [name for name in self.axes if name not in SAMPLED]
        by = by if math.prod(len(self.axes[name]) for name in by) <= most else []
        rates = self._rates(by, good_enough)
        columns = {name: list(map(setting_in_words, rates[name])) for name in (*by, "runs")}
        columns["success"] = [f"{rate:.1%}" for rate in rates["success_rate"]]
        columns |= intervals_in_words(rates["low"], rates["high"])
        columns[f"median {self.judged}"] = list(map(number, rates["median_loss"]))
        return Table(list(columns), list(zip(*columns.values(), strict=True)))

    def blocks(self, good_enough: float | None = None) -> list[str | Table]:
        limit = np.asarray(self.good_enough if good_enough is None else good_enough)
        ends = " to ".join(dict.fromkeys(map(number, (limit.min(), limit.max()))))
        lowest = f"The lowest loss is {number(self.losses.min())} (member {self.best})"
        text = (
            f"{counted(len(self), 'run')}. "
            f"{lowest if np.isfinite(self.losses.min()) else 'Every one diverged'}, and a "
            f"{self.judged} of {ends}"
            f"{' (by sample or problem)' if ' to ' in ends else ''} or less counts as success."
        )
        if self.members.repeats_itself:
            text += " The starts are all one run: given weights differ only by jitter or shuffling."
        return [text, self.rate_table(good_enough)]


def setting_in_words(value: Any) -> str:
    return value if isinstance(value, str) else number(value)


def intervals_in_words(lows: Iterable[float], highs: Iterable[float]) -> dict[str, list[str]]:
    """A table's column; or none, where nothing was sampled."""
    ends = [(low, high) for low, high in zip(lows, highs, strict=True) if not math.isnan(low)]
    return {"95% interval": [f"{low:.1%} to {high:.1%}" for low, high in ends]} if ends else {}


def write_csv(parts: Iterable[dict[str, Values]], path: PathLike, members: Members) -> None:
    for data in members.apart.get("data", [members.data]):
        check_not_the_data(path, data)
    with replacing(path) as draft, draft.open("wb") as file:
        for index, columns in enumerate(parts):
            file.write(_as_csv(columns, header=not index).encode())


@with_working_polars
def _as_csv(columns: dict[str, Values], header: bool) -> str:
    import polars

    return polars.DataFrame(columns).write_csv(include_header=header)
