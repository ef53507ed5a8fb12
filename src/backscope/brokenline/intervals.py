"""Confidence intervals for kinks and slopes, from the profile of the sse.

An interval holds every value that some line has whose sse is within an allowance of the best
(Hinkley 1971). Unlike a standard error, that follows the skew and the several valleys that the
place of a kink can have. The allowances are in `noise.py`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from backscope.arrays import Floats, Values, sealed
from backscope.brokenline.noise import allowances
from backscope.brokenline.optimum import Optimum
from backscope.brokenline.problem import fill_sums
from backscope.brokenline.sample import Axis, Sample
from backscope.brokenline.search import Progress

_MOST_ROUNDS = 400
_QUIET_DRAWS = 250  # for each end: the search stops when this many have moved none of them
_MOVED = 0.003  # of an interval's width
_RIDGE = 1e-13  # keeps a line solvable when its points leave a slope open
_OPEN = 1e9  # a slope's variance, over that with every point to itself, beyond which it is open


@dataclass(frozen=True, eq=False)
class Intervals:
    """Confidence intervals, as rows of (low, high).

    kinks: (kinks, 2); dates if x holds dates.
    slopes: (kinks + 1, 2), for each segment's own slope; infinite where the data sets no limit.
    level: the share of such intervals that hold the true value.
    resamples: the sets of kinks that were drawn in each round of the search.

    >>> import backscope as bs
    >>> low, high = bs.fit(bs.sample("abs(x - 1)", noise=0.1), kinks=1).intervals().kinks[0]
    >>> bool(low < 1 < high)
    True
    """

    kinks: Values
    slopes: Floats
    level: float
    resamples: int


class Lines(NamedTuple):
    """The least-squares lines for some sets of kinks, in the kernels' units."""

    errors: Floats  # (lines,); infinite if the kinks break a rule
    slopes: Floats  # (lines, segments)
    variances: Floats  # of each slope, for noise of variance 1


def profile(
    line: Optimum,
    sample: Sample,
    axis: Axis,
    *,
    level: float,
    resamples: int,
    seed: int,
    progress: Progress,
) -> Intervals:
    """Push each end outward, by drawing sets of kinks near those that reach furthest so far."""
    kinks = line.polyline.corners[1:-1] / sample.x_unit
    count, random = len(kinks), np.random.default_rng(seed)
    ceilings = (line.sse + allowances(line, sample, level)) / sample.error_unit - sample.scatter
    fitted = np.append(kinks, line.polyline.slopes * sample.x_unit / sample.y_unit)
    reach = np.append(-fitted, fitted)  # the low ends are negated, so that all are to be raised
    leaders = np.tile(kinks, (len(reach), 1))
    trials, quiet = kinks[None], 0
    for round_ in range(_MOST_ROUNDS):
        found = _reach(trials, lines_with(trials, sample), ceilings)
        best, further = found.argmax(axis=0), found.max(axis=0)
        with np.errstate(invalid="ignore"):  # an end may be infinite already
            widths = np.tile(reach.reshape(2, -1).sum(axis=0), 2)
            moved = further - reach > _MOVED * np.nan_to_num(widths, posinf=0)
        leaders[further > reach] = trials[best[further > reach]]
        reach = np.maximum(reach, further)
        quiet = 0 if moved.any() else quiet + resamples
        if not count or quiet >= _QUIET_DRAWS * len(reach):
            break
        trials = _drawn(random, leaders, sample.x, resamples)
        if progress:
            progress(round_ + 1, _MOST_ROUNDS)
    ends = reach.reshape(2, -1).T * [-1, 1] + 0.0
    slopes = _within_direction(ends[count:] * sample.y_unit / sample.x_unit, line, sample)
    return Intervals(
        sealed(axis.values(ends[:count] * sample.x_unit)), sealed(slopes), level, resamples
    )


def lines_with(kinks: Floats, sample: Sample) -> Lines:
    """Fit a line for each row of `kinks`. Every rule is kept but that of direction."""
    x, tree, before, rules = sample.problems[0]
    cuts = np.pad(2 * x.searchsorted(kinks), ((0, 0), (1, 1)), constant_values=(0, len(tree)))
    sums = np.empty((cuts[:, 1:].size, 6))
    fill_sums(tree, cuts[:, :-1].ravel(), cuts[:, 1:].ravel(), sums)
    weight, centre, height, spread, slope, error = sums.T.reshape(6, len(kinks), -1)

    # The unknowns are the slopes and the height at an anchor. A segment's points act as two
    # observations: of the line's height at their centre, and of its slope.
    pinned, segments = rules.pin >= 0, kinks.shape[1] + 1
    anchor = np.full((len(kinks), 1), rules.pin_x if pinned else x[len(x) // 2])
    runs = _runs(centre, kinks) - _runs(anchor, kinks)
    of_slopes = np.broadcast_to(np.eye(segments, segments + 1), (*runs.shape[:2], segments + 1))
    design = np.hstack([np.pad(runs, ((0, 0), (0, 0), (0, 1)), constant_values=1), of_slopes])
    free = np.ones(segments + 1)
    free[[0] * rules.flat_first + [-2] * rules.flat_last + [-1] * pinned] = 0
    roots = np.sqrt(np.hstack([weight, spread]))
    design = design * roots[..., None] * free
    observed = (np.hstack([height - rules.pin_y, slope]) * roots)[..., None]

    size = np.sqrt((design**2).sum(axis=1, keepdims=True)) + 1e-150
    design /= size
    inverse = np.linalg.inv(design.mT @ design + _RIDGE * np.eye(segments + 1))
    solution = inverse @ (design.mT @ observed)
    solution += inverse @ (design.mT @ (observed - design @ solution))  # undo the ridge
    errors = error.sum(axis=1) + ((observed - design @ solution) ** 2).sum(axis=(1, 2))
    inflation = np.diagonal(inverse, axis1=1, axis2=2)
    variances = np.where(inflation > _OPEN, np.inf, inflation) / size[:, 0] ** 2

    lefts = np.pad(x.searchsorted(kinks), ((0, 0), (1, 0)))
    rights = np.pad(x.searchsorted(kinks, "right"), ((0, 0), (0, 1)), constant_values=len(x))
    errors[(before[rights] - before[lefts] < rules.min_points).any(axis=1)] = np.inf
    slopes = solution[..., 0] / size[:, 0]
    return Lines(errors, slopes[:, :-1], np.where(free > 0, variances, 0.0)[:, :-1])


def _runs(places: Floats, kinks: Floats) -> Floats:
    """(lines, places, segments): each place, moved to the nearest point of each segment."""
    edges = np.pad(kinks, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))[:, None]
    return np.asarray(np.clip(places[..., None], edges[..., :-1], edges[..., 1:]))


def _reach(kinks: Floats, lines: Lines, ceilings: Floats) -> Floats:
    """(lines, ends): how far each line takes each end, or minus infinity if it is not allowed."""
    spare = ceilings - lines.errors[:, None]
    with np.errstate(invalid="ignore"):
        play = np.sqrt(spare * np.hstack([np.zeros_like(kinks), lines.variances]))
    values = np.hstack([kinks, lines.slopes])
    return np.where(np.tile(spare > 0, 2), np.hstack([play - values, play + values]), -np.inf)


def _drawn(random: np.random.Generator, leaders: Floats, x: Floats, count: int) -> Floats:
    """Sets of kinks near the leaders'. Most move a few neighbours together; some move one far."""
    kinks, rows = leaders.shape[1], np.arange(count)
    ends, other, third = random.integers(len(leaders), size=(3, count))
    own = ends % (2 * kinks + 1)  # the kink or slope whose end each is to push
    middle = np.where(own < kinks, own, own - kinks - 0.5)[:, None]
    near = np.abs(np.arange(kinks) - middle) <= random.geometric(0.5, (count, 1)) - 0.5
    jitter = random.normal(size=(count, kinks)) * np.ptp(leaders, axis=0) / 2
    along = random.random((count, 1)) < 0.5
    steps = np.where(along, leaders[other] - leaders[third], jitter)
    trials = leaders[ends] + near * steps * 10 ** random.uniform(-2.5, 0, (count, 1))

    one = np.where(near, random.random((count, kinks)), -1).argmax(axis=1)
    nudged = trials[rows, one] + random.normal(size=count) * 10 ** random.uniform(-9, 0, count)
    anywhere = np.interp(random.uniform(0, len(x) - 1, count), np.arange(len(x)), x)
    on_a_point = x[np.minimum(x.searchsorted(trials[rows, one]), len(x) - 1)]
    choices = trials[rows, one], nudged, anywhere, on_a_point
    trials[rows, one] = np.choose(random.choice(4, count, p=[0.55, 0.2, 0.2, 0.05]), choices)
    return np.sort(np.clip(trials, x[0], x[-1]), axis=1)


def _within_direction(slopes: Floats, line: Optimum, sample: Sample) -> Floats:
    """A monotone line's slopes cannot cross zero."""
    if not sample.constraints.directions[0]:
        return slopes
    rising = np.sign(line.polyline.slopes.sum()) or sample.constraints.directions[0]
    return np.maximum(slopes, 0.0) if rising > 0 else np.minimum(slopes, 0.0)
