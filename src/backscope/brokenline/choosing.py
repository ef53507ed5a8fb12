"""How many kinks the data supports."""

import math
from dataclasses import dataclass, replace

import numpy as np

from backscope.arrays import Ints
from backscope.brokenline.optimum import Optimum, judged, optimum, room_for
from backscope.brokenline.sample import Sample
from backscope.brokenline.search import Progress, solved
from backscope.wording import Table, number

_MOST_OUTLIERS = 5
_MOST_JUMPS = 3
_OUTLIER = 25  # an outlier adds this many times the error of an ordinary row


@dataclass(frozen=True)
class Size:
    """The best line found with at most this many kinks."""

    kinks: int
    sse: float  # without the outliers and jumps
    score: float  # lower is better
    cliff: bool  # it spends kinks on a segment with under three different x


@dataclass(frozen=True)
class Choice:
    """Each size that was tried, and the one recommended."""

    sizes: tuple[Size, ...]
    recommended: int
    outliers: tuple[int, ...]  # rows, from 0, that were set aside while choosing
    jumps: tuple[int, ...]  # the first row after each cliff that was levelled while choosing

    def table(self) -> Table:
        least = self.sizes[self.recommended].score
        rows = [
            (
                str(size.kinks),
                number(size.sse, 5),
                f"{size.score - least:.1f}",
                "recommended"
                if size.kinks == self.recommended
                else "bends for one or two points" * size.cliff,
            )
            for size in self.sizes
        ]
        return Table(("kinks", "sse", "score", ""), rows)


def choose(sample: Sample, most: int, effort: float, progress: Progress) -> tuple[Optimum, Choice]:
    """Fit each size, and recommend the lowest score among those without a cliff."""
    most = room_for(sample, max(0, min(most, (len(sample.rows.x) - 4) // 2)))
    clean, outliers = _without_outliers(sample, most)
    jumps: list[int] = []
    while True:
        lines = [optimum(clean, kinks, 0) for kinks in range(room_for(clean, most) + 1)]
        sizes = [_size(clean, kinks, line) for kinks, line in enumerate(lines)]
        rows, jump = clean.rows, _jump(clean, lines[min(sizes, key=lambda size: size.score).kinks])
        if jump is None or len(jumps) == _MOST_JUMPS:
            break
        row, height = jump
        jumps.append(int(rows.places[row]))
        levelled = rows.y - height * (rows.x >= rows.x[row])
        clean = Sample(rows._replace(y=levelled), sample.constraints)
    kinks = min(sizes, key=lambda size: (size.cliff, size.score)).kinks
    line = optimum(sample, kinks, effort, progress)
    if clean is sample:
        sizes[kinks] = _size(sample, kinks, line)
    elif kinks:
        line = _with_kinks_of(lines[kinks], sample, line)
    return line, Choice(tuple(sizes), kinks, outliers, tuple(sorted(set(jumps))))


def _points(line: Optimum) -> Ints:
    """How many different x each segment holds."""
    return (line.cuts[1:] + 1) // 2 - line.cuts[:-1] // 2


def _jump(sample: Sample, line: Optimum) -> tuple[int, float] | None:
    """The first row after a cliff between two points, and the cliff's height, if there is one."""
    if sample.constraints.through:  # moving part of the data would move it from that point
        return None
    points, rows, slopes = _points(line), sample.rows, line.polyline.slopes
    noise = math.sqrt(line.sse / rows.weight.sum())
    for j in range(1, len(points) - 1):
        if points[j] == 2 and min(points[j - 1], points[j + 1]) > 2:
            ends = sample.x[line.cuts[j] // 2 :][:2] * sample.x_unit
            steeper = slopes[j] - slopes[[j - 1, j + 1]]
            heights = steeper * np.diff(line.polyline.corners)[j]
            if heights.min() > 5 * noise or heights.max() < -5 * noise:
                return int(rows.x.searchsorted(ends[1])), float(heights.mean())
    return None


def _size(sample: Sample, kinks: int, line: Optimum) -> Size:
    # Schwarz's criterion, where a kink costs three parameters because its place is the best of
    # many. The last factor guards small samples.
    n = len(sample.rows.x)
    error = max(line.sse / sample.error_unit, sample.exact)
    score = n * math.log(error / n) + 3 * kinks * math.log(n) * n / max(1, n - 2 * kinks - 2)
    points = _points(line)
    return Size(kinks, line.sse, score, len(points) > 1 and bool(points.min() < 3))


def _without_outliers(sample: Sample, kinks: int) -> tuple[Sample, tuple[int, ...]]:
    """Set aside rows that lie far from a flexible line while their neighbours lie on it."""
    n = len(sample.rows.x)
    stiff = Sample(sample.rows, replace(sample.constraints, min_points=6))  # cannot reach for one
    kinks = min(kinks, n // 10)
    outliers: list[int] = []
    if n < 12 or room_for(stiff, 0) < 0:
        return sample, ()
    line = optimum(stiff, room_for(stiff, kinks), 0)
    while len(outliers) < min(_MOST_OUTLIERS, n // 10):
        rows = stiff.rows
        misses = line.polyline.misses(rows)
        row = int(misses.argmax())
        rest = rows.without(row)
        if misses[row] * n < 1.5 * math.log(n) * line.sse or rest.x[0] == rest.x[-1]:
            break
        fewer = Sample(rest, stiff.constraints)
        if room_for(fewer, 0) < 0:
            break
        after = optimum(fewer, room_for(fewer, kinks), 0)
        misses = after.polyline.misses(rows)
        ordinary = max(after.sse, fewer.exact * fewer.error_unit) / (n - 3 * kinks - 3)
        beside = np.delete(misses, row)[max(0, row - 1) : row + 1].max()
        if line.sse - after.sse < _OUTLIER * ordinary or misses[row] < 4 * beside:
            break
        outliers.append(int(rows.places[row]))
        stiff, line = fewer, after
    clean = Sample(stiff.rows, sample.constraints) if outliers else sample
    return clean, tuple(sorted(outliers))


def _with_kinks_of(clean: Optimum, sample: Sample, best: Optimum) -> Optimum:
    """`best`, unless outliers or jumps drew its kinks away; then all rows at clean's kinks."""
    kinks = clean.polyline.corners[1:-1] / sample.x_unit
    cuts = np.array([0, *(2 * sample.x.searchsorted(kinks) + 1), 2 * len(sample.x)])
    cuts[1:-1] -= sample.x[cuts[1:-1] // 2] != kinks
    if len(cuts) == len(best.cuts) and (np.abs(best.cuts - cuts)[1:] < np.diff(cuts) / 4).all():
        return best
    problem = min(sample.problems, key=lambda problem: solved(problem, cuts)[0].error)
    if solved(problem, cuts)[0].error == np.inf:
        return best
    bound = max(0.0, best.lower_bound / sample.error_unit - sample.scatter)
    return judged(sample, sample.polyline(problem, cuts), cuts, bound)
