"""How many kinks the data supports."""

import math
from dataclasses import dataclass, replace

import numpy as np

from backscope.arrays import Ints
from backscope.brokenline.optimum import Optimum, optimum, room_for
from backscope.brokenline.sample import Sample
from backscope.brokenline.search import Progress
from backscope.wording import Table, number

_MOST_OUTLIERS = 5
_OUTLIER = 25  # an outlier adds this many times the error of an ordinary row
_JUMP = 5  # deviations of the noise, by which a jump outruns the slopes on both sides


@dataclass(frozen=True)
class Size:
    """The best line found with at most this many kinks."""

    kinks: int
    sse: float  # over every row
    sse_without_outliers: float
    score: float  # lower is better
    cliff: bool  # it bends for under three different x, and not for a jump


@dataclass(frozen=True)
class Choice:
    """Each size that was tried, and the one recommended."""

    sizes: tuple[Size, ...]
    recommended: int
    outliers: tuple[int, ...]  # rows, from 0, that every line was fitted without
    jumps: tuple[int, ...]  # the first row after each jump that the recommended line climbs

    def table(self) -> Table:
        least = self.sizes[self.recommended].score
        remarks = ["bends for one or two points" if size.cliff else "" for size in self.sizes]
        remarks[self.recommended] = "recommended"
        columns = {
            "kinks": [str(size.kinks) for size in self.sizes],
            "sse": [number(size.sse, 5) for size in self.sizes],
            "without outliers": [number(size.sse_without_outliers, 5) for size in self.sizes],
            "score": [f"{size.score - least:.1f}" for size in self.sizes],
            "": remarks,
        }
        if not self.outliers:
            del columns["without outliers"]
        return Table(list(columns), list(zip(*columns.values(), strict=True)))


def choose(
    sample: Sample, most: int, effort: float, progress: Progress
) -> tuple[Optimum, Sample, Choice]:
    """Fit each size, and recommend the lowest score among those without a cliff.

    The line comes with the sample that it was fitted to, which lacks the outliers.
    """
    most = room_for(sample, max(0, min(most, (len(sample.rows.x) - 4) // 2)))
    clean, outliers = _without_outliers(sample, most)
    line, choice = _best_size(sample, clean, outliers, most, effort, progress)
    # A row beside a jump looks like an outlier to a line that cannot jump.
    ranks = np.flatnonzero(np.isin(sample.rows.places, outliers))
    jumps = np.flatnonzero(np.isin(sample.rows.places, choice.jumps))
    apart = ranks[(np.abs(ranks[:, None] - jumps) > 2).all(axis=1)]
    if len(apart) < len(ranks):
        real = tuple(sorted(sample.rows.places[apart].tolist()))
        clean = Sample(sample.rows.without(apart), sample.constraints)
        line, choice = _best_size(sample, clean, real, most, effort, progress)
    return line, clean, choice


def _best_size(
    sample: Sample,
    clean: Sample,
    outliers: tuple[int, ...],
    most: int,
    effort: float,
    progress: Progress,
) -> tuple[Optimum, Choice]:
    def measured(kinks: int, line: Optimum) -> Size:
        sse = float(line.polyline.misses(sample.rows).sum()) if outliers else line.sse
        return Size(kinks, sse, line.sse, _score(clean, kinks, line), _has_cliff(clean, line))

    sizes = [measured(k, optimum(clean, k, 0)) for k in range(room_for(clean, most) + 1)]
    kinks = min(sizes, key=lambda size: (size.cliff, size.score)).kinks
    line = optimum(clean, kinks, effort, progress)
    sizes[kinks] = measured(kinks, line)
    after = [clean.x[line.cuts[j] // 2 + 1] * clean.x_unit for j in _jumps(clean, line)]
    jumps = clean.rows.places[clean.rows.x.searchsorted(after)]
    return line, Choice(tuple(sizes), kinks, outliers, tuple(jumps.tolist()))


def _points(line: Optimum) -> Ints:
    """How many different x each segment holds."""
    return (line.cuts[1:] + 1) // 2 - line.cuts[:-1] // 2


def _jumps(sample: Sample, line: Optimum) -> list[int]:
    """The segments that climb or drop from one point to the next, between two proper ones."""
    points, slopes = _points(line), line.polyline.slopes
    noise = math.sqrt(line.sse / sample.rows.weight.sum())
    found = []
    for j in range(1, len(points) - 1):
        if points[j] == 2 and min(points[j - 1], points[j + 1]) > 2:
            steeper = slopes[j] - slopes[[j - 1, j + 1]]
            heights = steeper * np.diff(line.polyline.corners)[j]
            if heights.min() > _JUMP * noise or heights.max() < -_JUMP * noise:
                found.append(j)
    return found


def _has_cliff(sample: Sample, line: Optimum) -> bool:
    points = np.delete(_points(line), _jumps(sample, line))
    return len(points) > 1 and bool(points.min() < 3)


def _score(sample: Sample, kinks: int, line: Optimum) -> float:
    """Schwarz's criterion, where a kink costs three parameters because its place is the best of
    many. The last factor guards small samples.
    """
    n = len(sample.rows.x)
    error = max(line.sse / sample.error_unit, sample.exact)
    return n * math.log(error / n) + 3 * kinks * math.log(n) * n / max(1, n - 2 * kinks - 2)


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
