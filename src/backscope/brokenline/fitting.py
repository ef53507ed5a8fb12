"""`fit`: from the user's data and wishes to the best broken line."""

from typing import Any

from backscope import limits
from backscope.brokenline.choosing import choose
from backscope.brokenline.line import BrokenLine
from backscope.brokenline.optimum import optimum, room_for
from backscope.brokenline.sample import Axis, Constraints, Sample, rows_of
from backscope.brokenline.search import Progress
from backscope.errors import InputError, checks_keywords, one_of, real, whole
from backscope.wording import counted

_DIRECTIONS = {"increasing": (1.0,), "decreasing": (-1.0,), "either": (1.0, -1.0)}


@checks_keywords
def fit(
    x: Any,
    y: Any = None,
    kinks: int | None = None,
    *,
    sample_weight: Any = None,
    effort: float = 1,
    max_kinks: int = 8,
    min_points: int | None = None,
    through: tuple[Any, float] | None = None,
    flat_first: bool = False,
    flat_last: bool = False,
    monotone: str | bool | None = None,
    progress: Progress = None,
) -> BrokenLine:
    """The continuous broken line with the least sum of squared errors, and a proof if in reach.

    Takes `x` and `y`, or a Data. The line has `kinks` kinks, or fewer if more would not help.
    Without `kinks`, each size up to `max_kinks` is fitted and one is recommended.

    `sample_weight` multiplies each row's squared error. `effort` scales the work spent on the
    proof; 0 is the search alone. Each segment holds at least `min_points` rows, the line passes
    `through` a point (x, y), and `monotone` is "increasing", "decreasing" or "either".

    flat_first, flat_last: whether that segment must be level.
    progress: called now and then with the work done and the work in all.

    >>> line = fit([0, 1, 2, 3, 4, 5], [0, 2, 4, 4, 2, 0], kinks=1)
    >>> line.kinks, line.slopes, line.proved
    (array([2.5]), array([ 2., -2.]), True)
    """
    effort = real("effort", effort, 0)
    most = whole("max_kinks", max_kinks, 0, limits.KINKS)
    kinks = None if kinks is None else whole("kinks", kinks, 0, limits.KINKS)
    monotone = "either" if monotone is True else monotone
    data, axis, rows = rows_of(x, y, sample_weight)
    constraints = Constraints(
        0 if min_points is None else whole("min_points", min_points, 1),
        None if through is None else _point(through, axis),
        bool(flat_first),
        bool(flat_last),
        _DIRECTIONS[one_of("direction", monotone, _DIRECTIONS)] if monotone else (0.0,),
    )
    sample = Sample(rows, constraints)
    _check_room(sample, kinks or 0)
    if kinks is None:
        best, sample, choice = choose(sample, most, effort, progress)
        return BrokenLine(data, choice.recommended, choice, best, axis, sample.rows, constraints)
    best = optimum(sample, kinks, effort, progress)
    return BrokenLine(data, kinks, None, best, axis, rows, constraints)


def _point(through: Any, axis: Axis) -> tuple[float, float]:
    try:
        x, y = through
        if isinstance(x, str) and not axis.dates:
            x = int(x) if x.isdecimal() and len(x) < 20 else float(x)
        return float(axis.offsets([x])[0]), real("y", y)
    except (TypeError, ValueError) as error:
        form = "(date, y), the date like 2024-01-31" if axis.dates else "(x, y)"
        raise InputError(f"through must be a point {form}, but it is {through!r}.") from error


def _check_room(sample: Sample, kinks: int) -> None:
    room, least = room_for(sample, kinks), sample.constraints.min_points
    if room < 0:
        raise InputError(f"min_points is {least:,}, but there are {len(sample.rows.x):,} rows.")
    if room < kinks:
        rule = f", with {least:,} rows a segment," if least > 2 else ""
        raise InputError(
            f"{len(sample.x):,} different values of x{rule} leave room for at most "
            f"{counted(room, 'kink')}, but kinks is {kinks}."
        )
