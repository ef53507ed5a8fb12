"""The search: sketches from dynamic programming, each improved by seeded kicks and descents."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from backscope.arrays import Floats, Ints, Values
from backscope.brokenline import moves
from backscope.brokenline.chain import SEGMENT
from backscope.brokenline.problem import Problem

_MARKS = 96  # evenly spread places that the first sketch may put a kink on
_SKETCHES = 8
_KICKS = 12  # after each sketch
_WINDOWS = 12


Progress = Callable[[int, int], None] | None  # told the work done, and the work in all


class Found(NamedTuple):
    error: float
    cuts: Ints  # both ends, and the kinks between them


def search(problem: Problem, kinks: int, near: Ints | None = None) -> Found:
    """The best line found with this many kinks. Given cuts `near` it, the search is brief."""
    start = packed(problem, kinks) if near is None else near
    if start is None:
        return Found(np.inf, np.array([0, len(problem.tree)]))
    scratch = (np.zeros((3, kinks + 2), np.int64), *_scratch(kinks))
    best = Found(np.inf, start)

    def explore(cuts: Ints | None, kicks: Ints) -> None:
        nonlocal best
        cuts = (start if cuts is None else cuts).copy()
        error = moves.explore(problem, cuts, kicks, *scratch)
        if error < best.error * (1 - 1e-10):
            best = Found(error, cuts)

    explore(start, np.zeros((0, 4), np.int64))
    if kinks == 0:
        return best
    random, n = np.random.default_rng(0), len(problem.x)
    landmarks = _landmarks(problem, max(_MARKS, 3 * kinks))
    wide_gaps = 2 * _largest(np.diff(problem.x), min(8, n // 4)) + 2
    targets = np.concatenate([landmarks, np.repeat(wide_gaps, 1 + len(landmarks) // 16)])
    batch = _KICKS if near is not None else _KICKS * int(np.clip(400 / n, 1, 3))  # small is cheap
    kicks = _kicks(random, problem, targets, kinks, batch * (_SKETCHES + min(kinks, 10) + 2))
    explore(_sketched(problem, landmarks, kinks), kicks[:batch])
    if near is not None:
        return best
    for turn in range(1, _SKETCHES):  # a sketch on fewer marks starts in another valley
        marks = landmarks[random.random(len(landmarks)) < max(0.3, 3 * kinks / len(landmarks))]
        marks = np.union1d(marks, wide_gaps) if turn % 3 == 2 else marks
        explore(_sketched(problem, marks, kinks), kicks[turn * batch :][:batch])
    for window in _windows(n, kinks):  # some of the kinks so far may do more at a narrow feature
        marks = np.union1d(window, best.cuts[1:-1])
        explore(_sketched(problem, marks, kinks), kicks[:0])
    explore(best.cuts, kicks[_SKETCHES * batch :])
    return best


def solved(problem: Problem, cuts: Ints) -> tuple[Found, Values]:
    """The valid line nearest to `cuts`, and its segments."""
    cuts = cuts.copy()
    segments, memo = _scratch(len(cuts) - 2)
    return Found(moves.settle(problem, cuts, segments, memo, np.inf, 0), cuts), segments


def packed(problem: Problem, kinks: int) -> Ints | None:
    """Cuts as far left as the rules allow, or None if there is no room for so many."""
    rows, rules, n = problem.rows, problem.rules, len(problem.x)
    points = [0]
    for j in range(kinks + 1):
        flat = (j == 0 and rules.flat_first) or (j == kinks and rules.flat_last)
        enough = int(rows.searchsorted(rows[points[-1]] + rules.min_points)) - 1
        points.append(max(enough, points[-1] + (not flat)))
        if points[-1] >= n:
            return None
    return np.array([0, *(2 * point + 1 for point in points[1:-1]), 2 * n])


def _scratch(kinks: int) -> tuple[Values, Floats]:
    return np.zeros(kinks + 1, SEGMENT), np.zeros((moves.MEMO, 8))


def _landmarks(problem: Problem, count: int) -> Ints:
    """Cuts on likely points: evenly spread, at the ends, and around wide gaps and spikes."""
    x, n = problem.x, len(problem.x)
    if n <= 1.5 * count:
        return 2 * np.arange(n) + 1
    weight, y = problem.tree[n:, 0], problem.tree[n:, 2]
    gaps = _largest(np.diff(x), count // 12)
    spikes = _largest(np.abs(np.diff(y, 2)) * np.sqrt(weight[1:-1]), count // 10)
    points = [
        np.arange(count) * (n - 1) // (count - 1),
        x.searchsorted(x[0] + (x[-1] - x[0]) * (np.arange(count // 6) + 0.4142) / (count // 6)),
        np.array([1, 2, 3, n - 4, n - 3, n - 2]),
        *(gaps, gaps + 1, spikes, spikes + 1, spikes + 2),
    ]
    return np.asarray(2 * np.unique(np.concatenate(points)) + 1)


def _windows(n: int, kinks: int) -> Iterator[Ints]:
    """Closely spaced cuts on points, for one stretch of the data after another."""
    count = min(_WINDOWS, max(3, n // 12)) if kinks > 1 else 0
    step = 1 + n // (64 * _WINDOWS)
    for i in range(count):
        first, last = i * n // count - 3 * step, (i + 1) * n // count + 3 * step
        yield 2 * np.arange(max(0, first), min(n, last), step) + 1


def _largest(sizes: Floats, count: int) -> Ints:
    """Where the sizes stand out. Near ties are left out, so that rounding decides nothing."""
    return np.flatnonzero(sizes > 1.001 * np.partition(sizes, -count - 1)[-count - 1] + 1e-9)


def _sketched(problem: Problem, marks: Ints, kinks: int) -> Ints | None:
    marks = np.concatenate([[0], marks, [len(problem.tree)]])
    fronts = np.full((len(marks), kinks + 2, 3), np.inf)
    fronts[0, 0] = 0
    back = np.zeros(fronts.shape[:2], np.int64)
    moves.sketch(problem, marks, np.empty((len(marks), 6)), fronts, back)
    if fronts[-1, -1, 0] == np.inf:
        return None
    path = [len(marks) - 1]
    for j in range(kinks + 1, 0, -1):
        path.append(back[path[-1], j])
    return marks[path[::-1]]


def _kicks(
    random: np.random.Generator, problem: Problem, marks: Ints, kinks: int, count: int
) -> Ints:
    """Rows for `moves.explore`."""
    dice = random.random((8, count))
    first, second, beside = 1 + (dice[:3] * kinks).astype(np.int64)
    anywhere = 2 * (dice[3] * len(problem.x)).astype(np.int64) + 1
    marked = marks[(dice[3] * len(marks)).astype(np.int64)]
    cut = np.where(dice[4] < 0.25, -beside, np.where(dice[4] < 0.6, anywhere, marked))
    reach = 2 * (max(2, len(problem.x) / kinks) ** (dice[5] ** 2)).astype(np.int64)
    offset = np.where(dice[6] < 0.5, reach, -reach) + (cut > 0) * (1 - cut % 2)
    return np.column_stack([first, cut, second * (dice[7] < 0.5), offset])
