"""`endings`: a sweep's members, grouped by the function that they reached, and put in words."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from backscope.arrays import Flags, Floats, Ints, Values, fixed_sample, sealed
from backscope.errors import InputError, checks_keywords, extra
from backscope.files import PathLike
from backscope.insight.naming import place
from backscope.insight.neuron_stats import NeuronStats
from backscope.sweeps.grid import ALL, Grid, intervals_in_words, write_csv
from backscope.sweeps.success import PROBLEMS, slack_of
from backscope.training.cost import step_work
from backscope.training.descent import Descent
from backscope.training.run import Run
from backscope.wording import Printable, Table, counted, listed, number, plural

# Two functions are one if their outputs differ by less than this, as a root mean square in
# deviations of y. Two fits that each leave 1% of the variance can be 0.2 apart.
_SAME_SUCCESS, _SAME_FAILURE = 0.25, 0.08
_MOST_GROUPS, _SAMPLE, _CHUNK = 6, 1_000, 10_000
_LOOKED_AT, _REPLAY_WORK = 9, 3e8  # a group's members that are replayed, if that is cheap
_MOST_PACED, _PACE_WORK = 2_000, 1e10  # and those that are each looked at half-way
_IMPROVING = 0.7  # of the loss half-way
_SEEN_INPUTS = 2  # with more, nobody could tell one good fit from another in a picture
_HEADING = {
    "minimum": "heading for a minimum",
    "flat minimum": "heading for a flat minimum",
    "saddle": "heading for a saddle",
    "runaway": "with weights running away",
    "not settled": "still improving",
}
_COUNTS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

_Group = tuple[str, str, Ints]  # its kind, words and members


@dataclass(frozen=True)
class Ending:
    kind: str  # "success", "short" (of success), "scattered" or "diverged"
    words: str  # such as "end with two neurons merged at 0"
    runs: int
    share: float
    low: float  # the share's 95% interval; NaN where nothing was sampled
    high: float
    median_loss: float
    member: int  # a typical one, for `grid.run`

    def __str__(self) -> str:
        return f"{share_in_words(self.share)} {self.words}"


@dataclass(frozen=True, eq=False, repr=False)
class Endings(Printable):
    """A sweep's members, grouped by where they end.

    grid: the sweep.
    groups: each with its `kind`, `words`, `runs`, `share` and a typical `member`. Successes come
        first, and the commonest first.
    labels: each member's place in `groups`.
    good_enough: as you gave it.

    >>> import backscope as bs
    >>> found = bs.endings(bs.sweep(bs.hinge(2), bs.sample("x^2"), starts=8, steps=500))
    >>> sum(group.runs for group in found.groups)
    8
    """

    grid: Grid
    groups: tuple[Ending, ...]
    labels: Values
    good_enough: float | None

    @property
    def summary(self) -> str:
        return "; ".join(map(str, self.groups)) + "."

    def columns(self, part: slice = ALL) -> dict[str, Values]:
        """The grid's columns, with each member's group and its words."""
        labels = self.labels[part]
        words = np.array([group.words for group in self.groups], object)[labels]
        return {**self.grid.columns(self.good_enough, part), "group": labels, "ending": words}

    def frame(self) -> Any:
        return extra("pandas", "pandas").DataFrame(self.columns())

    def to_csv(self, path: PathLike) -> None:
        write_csv(map(self.columns, self.grid.parts()), path, self.grid.members)

    def table(self) -> Table:
        groups = self.groups
        columns = {
            "ending": list(map(str, groups)),
            "runs": [f"{each.runs:,}" for each in groups],
            **intervals_in_words((each.low for each in groups), (each.high for each in groups)),
            f"median {self.grid.judged}": [number(each.median_loss) for each in groups],
            "member": [str(each.member) for each in groups],
        }
        return Table(list(columns), list(zip(*columns.values(), strict=True)))

    def blocks(self) -> list[str | Table]:
        return [f"Of {counted(len(self.grid), 'run')}, {self.summary}", self.table()]


@checks_keywords
def endings(grid: Grid, good_enough: float | None = None) -> Endings:
    """Group a sweep's members by their outputs, so that the order of neurons does not matter.

    `good_enough` is the loss that counts as success; by default, the grid's.

    >>> import backscope as bs
    >>> grid = bs.sweep(bs.hinge(weights=[1], biases=[0]), bs.sample("2*relu(x-1)"), steps=3000,
    ...                 vary={"biases[0][0]": [0, -1, -2, -5]})
    >>> print(bs.endings(grid).summary)
    75% reach the optimum; 25% end with one dead neuron, at a constant answer.
    """
    if not isinstance(grid, Grid):
        raise InputError(f"Endings are those of a sweep, not of a {type(grid).__name__}.")
    won, sound = grid.succeeded(good_enough), grid.losses < np.inf
    found = [*_successes(grid, won, good_enough), *_failures(grid, ~won & sound)]
    labels, groups = np.zeros(len(grid), np.uint8), list[Ending]()
    for kind, words, members in [*found, ("diverged", "diverge", np.flatnonzero(~sound))]:
        if runs := len(members):
            by_loss = members[np.argsort(grid.judged_losses[members], kind="stable")]
            labels[members], typical = len(groups), int(by_loss[(runs - 1) // 2])
            hits = np.isin(np.arange(len(grid)), members, kind="table")
            low, high = (float(end[0]) for end in grid.interval(hits))
            loss = float(grid.judged_losses[typical])
            groups.append(Ending(kind, words, runs, runs / len(grid), low, high, loss, typical))
    return Endings(grid, tuple(groups), sealed(labels), good_enough)


def _successes(grid: Grid, won: Flags, good_enough: float | None) -> list[_Group]:
    goal = _goal(grid, good_enough) + " once settled" * grid.asked.settles
    members = np.flatnonzero(won)
    if grid.members.net.sizes[0] > _SEEN_INPUTS:
        return [("success", goal, members)]
    commonest = next(iter(_clusters(grid.summary["answers"], won, _SAME_SUCCESS)[0]), members)
    others = np.setdiff1d(members, commonest, assume_unique=True)
    return [("success", goal, commonest), ("success", f"{goal} by another function", others)]


def _failures(grid: Grid, failed: Flags) -> list[_Group]:
    """Those that the same words fit are one ending, and those that no words fit come last."""
    optimal = np.zeros_like(failed) if grid.near_optimum is None else grid.within(grid.near_optimum)
    by_words: defaultdict[str, list[Ints]] = defaultdict(list)
    # A narrow network's own optimum is not a success, but it is not a wasted neuron either.
    for chosen, at_best in (failed & optimal, True), (failed & ~optimal, False):
        radius = _SAME_SUCCESS if at_best else _SAME_FAILURE
        alike, rest = _clusters(grid.summary["answers"], chosen, radius)
        for cluster in alike:
            for members, pace in [(cluster, "")] if at_best else _by_pace(grid, cluster):
                by_words[_worded(grid, members, at_best, pace)].append(members)
        by_words[""].append(rest)
    rest = np.concatenate(by_words.pop(""))
    told = [("short", words, np.concatenate(parts)) for words, parts in by_words.items()]
    told.sort(key=lambda group: -len(group[2]))
    return [*told, ("scattered", "fall short" + " in other ways" * bool(told), rest)]


def share_in_words(share: float) -> str:
    """Never 0% for something that happened, nor 100% for something that once did not."""
    if 0.01 <= share <= 0.99 or share in (0, 1):
        return f"{share:.0%}"
    return f"{100 * share:.{-int(np.floor(np.log10(100 * min(share, 1 - share))))}f}%"


def _clusters(answers: Values, chosen: Flags, radius: float) -> tuple[list[Ints], Ints]:
    """The members around each of the most crowded functions, and those that are left."""
    members = np.flatnonzero(chosen)
    if not answers.size:  # their functions cannot be compared
        return [], members
    drawn = members[fixed_sample(len(members), _SAMPLE)]
    near, centres = _distances(answers[drawn], answers[drawn]) < radius, list[int]()
    while len(centres) < _MOST_GROUPS and near.any():
        crowds = near.sum(axis=1)
        if centres and crowds.max() < 0.01 * len(drawn):
            break
        centres.append(drawn[crowds.argmax()])
        taken = near[crowds.argmax()].copy()
        near[taken], near[:, taken] = False, False
    labels = np.full(len(members), -1, np.int8)
    for first in range(0, len(members) if centres else 0, _CHUNK):
        gaps = _distances(answers[members[first : first + _CHUNK]], answers[centres])
        labels[first : first + _CHUNK] = np.where(gaps.min(axis=1) < radius, gaps.argmin(1), -1)
    groups = [members[labels == label] for label in range(len(centres))]
    return sorted(groups, key=len, reverse=True), members[labels < 0]


def _distances(these: Values, those: Values) -> Floats:
    a, b = (np.nan_to_num(each).astype(float) for each in (these, those))
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    return np.asarray(np.sqrt(np.maximum(squares, 0) / a.shape[1]))


def _spread(grid: Grid, members: Ints, count: int) -> list[int]:
    """Some members, evenly spread by their losses. One alone is the median."""
    ranks = ((np.arange(count) + 0.5) * len(members) / count).astype(int)
    order = np.argsort(grid.judged_losses[members], kind="stable")
    return list(dict.fromkeys(members[order[ranks]].tolist()))


def _goal(grid: Grid, good_enough: float | None) -> str:
    task = grid.members.family(0)
    if good_enough is None and grid.axes.keys() & PROBLEMS:
        return "succeed"
    if (limit := task.recipe.until if good_enough is None else good_enough) is not None:
        return f"reach a loss of {number(limit)}"
    if grid.near_optimum is not None:
        return "reach the optimum"
    if grid.judged_losses.min() <= slack_of(task):
        return "fit the data"
    return "come close to the lowest loss found"


def _by_pace(grid: Grid, members: Ints) -> list[tuple[Ints, str]]:
    """Runs that are passing a function, and runs that are stuck at it, are two endings."""

    def improves(member: int) -> bool:
        halfway = Descent(grid.members.task(member)).advance(int(steps[member]) // 2)
        return bool(grid.losses[member] < _IMPROVING * halfway.loss())

    if grid.kinds is not None:
        kinds = grid.kinds[members]
        return [(members[kinds == kind], _HEADING[kind]) for kind in dict.fromkeys(kinds)]
    steps = grid.summary["steps"]
    work = step_work(grid.members.task(int(members[0]))) * (steps[members].max() / 2 + 1)
    tried = _spread(grid, members, int(np.clip(_REPLAY_WORK / work, 1, _LOOKED_AT)))
    if not (share := np.mean(list(map(improves, tried)))):
        return [(members, "")]
    if len(members) > min(_MOST_PACED, _PACE_WORK / work):
        return [(members, f"{'mostly' if share > 0.5 else 'some'} still improving")]
    improving = np.array(list(map(improves, members.tolist())))
    parts = (members[improving], "still improving"), (members[~improving], "")
    return [part for part in parts if len(part[0])]


def _worded(grid: Grid, members: Ints, at_best: bool, pace: str) -> str:
    """What most of a few replayed members have in common, if anything."""
    if at_best:
        widths = np.unique(grid.members.settings(members).get("width", grid.members.net.sizes[1]))
        size = " or ".join(map(str, widths))
        return f"reach the best that {size} neuron{'' if size == '1' else 's'} can do"
    typical = grid.run(_spread(grid, members, 1)[0])
    work = step_work(typical.task) * (typical.steps + 1)
    count = int(np.clip(_REPLAY_WORK / work, 1, _LOOKED_AT))
    runs = [typical] if count == 1 else list(map(grid.run, _spread(grid, members, count)))
    found = [dict(_faults(run)) for run in runs]
    kinds = Counter(kind for faults in found for kind in faults)
    named = {kind: _commonest([f[kind] for f in found if kind in f], kind) for kind in kinds}
    shared = [named[kind] for kind, times in kinds.items() if times == len(runs)]
    if shared:
        state = f"with {listed(shared)}"
    elif 2 * sum(map(bool, found)) > len(runs):
        either = " or ".join(sorted(kinds)).replace(" neurons or", " or")
        either = named[either] if len(kinds) == 1 else either
        state = f"{'with' if all(found) else 'mostly with'} {either}"
    else:
        state = ""
    told = ", ".join(filter(None, [pace, state, _miss(typical, bool(shared))]))
    return told and f"end {told}"


def _commonest(phrases: list[str], otherwise: str) -> str:
    phrase, times = Counter(phrases).most_common(1)[0]
    return phrase if times >= 0.75 * len(phrases) else otherwise


def _faults(run: Run) -> Iterator[tuple[str, str]]:
    """Each kind of wasted neuron: in general, and as this run has it."""
    stats = NeuronStats(run)
    if merged := stats.coalesced():
        places = [np.median(stats.origins[-1, list(group.neurons)]) for group in merged]
        counts = [_count(len(group.neurons)) for group in merged]
        each = [
            f"{n} neurons merged at {_place(run, x)}"
            for x, n in sorted(zip(places, counts, strict=True))
        ]
        yield "merged neurons", listed(each)
    for name, groups in ("dead", stats.dead()), ("saturated", stats.saturated()):
        hidden = [group for group in groups if group.layer < len(run.start.shape.hidden)]
        if count := sum(len(group.neurons) for group in hidden):
            yield f"{name} neurons", f"{_count(count)} {name} neuron{plural(count)}"


def _miss(run: Run, explained: bool) -> str:
    """Where the function is wrong. A place is left out if wasted neurons say enough."""
    data = run.data.take(np.flatnonzero(~run.task.held)[:5_000])
    outputs, targets = run.network.outputs(data.inputs), run.network.targets(data)
    if (outputs.std(axis=0) <= 0.03 * targets.std(axis=0)).all():
        return "at a constant answer"
    misses = np.abs(outputs - targets).max(axis=1)
    if len(data) <= 16 and 1 < data.inputs.shape[1] <= 4:
        rows = data.inputs[misses > misses.max() / 2]
        if len(rows) == len(data):
            return (
                "a little off everywhere" if misses.max() < targets.std() / 2 else "off everywhere"
            )
        return "wrong at " + listed((f"({', '.join(map(number, row))})" for row in rows), 4)
    if explained or data.inputs.shape[1] > 1:
        return ""
    where = f"{data.x_names[0]} = {_place(run, data.inputs[misses.argmax(), 0])}"
    return f"missing the target by {number(misses.max(), 2)} near {where}"


def _place(run: Run, x: float) -> str:
    """To about a twentieth of the data's range, so that members of a group agree."""
    inputs = run.data.inputs[:, 0]
    rough = np.ptp(inputs) / 20 or 1.0
    power = 10.0 ** np.floor(np.log10(rough))
    unit = next(lead * power for lead in (1, 2.5, 5, 10) if lead * power >= rough)
    x = float(round(np.clip(x, inputs.min(), inputs.max()) / unit) * unit)
    return place(run.network, x) if run.data.dates[0] else f"{x:.12g}"


def _count(count: int) -> str:
    return _COUNTS[count] if count < len(_COUNTS) else f"{count:,}"
