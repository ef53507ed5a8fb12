"""The search's kernels: a sketch by dynamic programming, and local moves that improve it.

`cuts` always holds both ends, 0 and 2n, with the kinks between them.
"""

import numpy as np

from backscope.arrays import Floats, Ints, Values
from backscope.brokenline.chain import START, alone, apart, extended, pass_back, record
from backscope.brokenline.problem import NOTHING, Problem, between, load, merged, store
from backscope.compiler.compiling import inlined, kernel

MEMO = 4096  # rows in the table of recently used Sums; a power of two
_BETTER = 1 - 1e-11  # a smaller gain is rounding, and following it would depend on the units


@kernel
def sketch(problem: Problem, marks: Ints, parts: Floats, fronts: Floats, back: Ints) -> None:
    """Find good lines with kinks on `marks`, which include both ends. In a gap, a line may jump.

    fronts[m, j] becomes the best Front found with j segments ending at mark m, and back[m, j]
    the mark before. Its errors must arrive infinite, except for [0, 0]. `parts` is scratch.
    """
    x, tree, rows, rules = problem
    last, count = len(marks) - 1, fronts.shape[1] - 1
    for m in range(last):
        store(parts, m, between(tree, marks[m], marks[m + 1]))
    for a in range(last):
        sums = NOTHING
        for b in range(a + 1, last + 1):
            sums = merged(sums, load(parts, b - 1))
            start, end = marks[a], marks[b]
            if rows[(end + 1) >> 1] - rows[start >> 1] < rules.min_points:
                continue
            flat = (a == 0 and rules.flat_first) or (b == last and rules.flat_last)
            piece = alone(sums, rules, start, end, flat or sums[4] * rules.direction < 0)
            left, right = x[start >> 1], x[(end - 1) >> 1]
            for j in range(count):
                if fronts[a, j, 0] + piece[0] < fronts[b, j + 1, 0]:
                    front = (fronts[a, j, 0], fronts[a, j, 1], fronts[a, j, 2])
                    front = extended(front, piece, left, right, start & 1 == 1)[0]
                    if front[0] < fronts[b, j + 1, 0] * _BETTER:
                        fronts[b, j + 1, 0], fronts[b, j + 1, 1], fronts[b, j + 1, 2] = front
                        back[b, j + 1] = a


@inlined
def _forward(problem: Problem, cuts: Ints, segments: Values, memo: Floats, beat: float) -> float:
    """The error with the gaps left untied; infinite if the cuts are invalid or reach `beat`."""
    x, tree, rows, rules = problem
    front = START
    for j in range(len(segments)):
        start, end = cuts[j], cuts[j + 1]
        if (
            not start < end <= len(tree)
            or rows[(end + 1) >> 1] - rows[start >> 1] < rules.min_points
        ):
            return np.inf
        slot = (start * 181 + end) & (MEMO - 1)
        if memo[slot, 6] != start or memo[slot, 7] != end:
            store(memo, slot, between(tree, start, end))
            memo[slot, 6], memo[slot, 7] = start, end
        piece = alone(load(memo, slot), rules, start, end, segments[j].flat != 0)
        front = record(segments[j], front, piece, x[start >> 1], x[(end - 1) >> 1], start & 1 == 1)
        if not front[0] < beat:
            return np.inf
    return front[0]


@inlined
def _gap_at(x: Floats, place: float) -> int:
    """The cut of the gap that holds `place`, or of the nearest gap."""
    low, high = 1, len(x) - 1
    while low < high:
        middle = (low + high) >> 1
        if x[middle] < place:
            low = middle + 1
        else:
            high = middle
    return 2 * low


@kernel
def settle(
    problem: Problem, cuts: Ints, segments: Values, memo: Floats, beat: float, leaps: int
) -> float:
    """Make `cuts` a valid line and write it to `segments`. Return its error, if under `beat`.

    A kink whose sides cross outside its gap leaps to the crossing (a Gauss-Newton step) in the
    first `leaps` passes, and then stops on the gap's nearer end. A segment that slopes the
    wrong way is made flat.
    """
    x, rules, last = problem.x, problem.rules, len(segments) - 1
    for j in range(last + 1):
        segments[j].flat = (j == 0 and rules.flat_first) or (j == last and rules.flat_last)
    while True:
        error = _forward(problem, cuts, segments, memo, np.inf if leaps > 0 else beat)
        if error == np.inf:
            return error
        pull, worst, wrong = 0.0, 0.0, -1
        for j in range(last, -1, -1):
            pull = pass_back(segments[j], pull)
            against = segments[j].slope * rules.direction
            if against < 0 and against * against > worst * segments[j].slope_variance:
                worst, wrong = against * against / segments[j].slope_variance, j
        if wrong >= 0:
            segments[wrong].flat = 1
            continue
        moved = False
        for j in range(1, last + 1):
            if cuts[j] & 1 == 0:
                left, right = x[(cuts[j] >> 1) - 1], x[cuts[j] >> 1]
                before, after = apart(segments, j, left), apart(segments, j, right)
                if before * after >= 0:
                    moved = True
                    if leaps > 0 and before != after:
                        cuts[j] = _gap_at(x, left + (right - left) * before / (before - after))
                    else:
                        cuts[j] += 1 if abs(after) < abs(before) else -1
        if not moved:
            return error if error < beat else np.inf
        leaps -= 1


@inlined
def _copy(source: Ints, target: Ints) -> None:
    for j in range(len(source)):
        target[j] = source[j]


@inlined
def _descend(problem: Problem, work: Ints, segments: Values, memo: Floats) -> float:
    """Move kinks of work[0] while that helps. work[1] flags those to try; work[2] is scratch."""
    cuts, restless, trial = work[0], work[1], work[2]
    kinks = len(cuts) - 2
    leaps = 0 * kinks  # not a literal, for which Numba would compile `settle` a second time
    error = settle(problem, cuts, segments, memo, np.inf, leaps)
    moved = error < np.inf
    while moved:
        moved = False
        for j in range(1, kinks + 1):
            if not restless[j]:
                continue
            restless[j], move = 0, -4
            while True:
                _copy(cuts, trial)
                leaps = 0
                if move < -2:  # free this kink and its neighbours to slide together
                    leaps = 2 * (move & 1)
                    for i in range(max(1, j - 1), min(kinks, j + 1) + 1):
                        if trial[i] & 1 and min(cuts[i] - trial[i - 1], cuts[i + 1] - cuts[i]) > 3:
                            trial[i] += 1 if leaps else -1
                elif move < 0:  # step with the next kink, as the two ends of a cliff must
                    if j < kinks:
                        trial[j] += 4 * (move & 1) - 2
                        trial[j + 1] += 4 * (move & 1) - 2
                else:  # step alone, by 1, 2, 4... each way
                    step = 1 << (move >> 1)
                    if step > max(cuts[j] - cuts[j - 1], cuts[j + 1] - cuts[j]):
                        break
                    trial[j] += step if move & 1 else -step
                found = settle(problem, trial, segments, memo, error * _BETTER, leaps)
                if found < error:
                    error, moved = found, True
                    _copy(trial, cuts)
                    restless[j - 1] = restless[j] = restless[j + 1] = 1
                move += 1
    return error


@kernel
def explore(
    problem: Problem, best: Ints, kicks: Ints, work: Ints, segments: Values, memo: Floats
) -> float:
    """Descend from `best`, then again after each kick, keeping what is better. Return the error.

    A kick (j, cut, i, offset) moves kink j to `cut`, or beside the kink -cut if that is
    negative. Unless i is 0, it also moves kink i to `offset` from there.
    """
    cuts, restless = work[0], work[1]
    kinks, error = len(best) - 2, np.inf
    for turn in range(-1, len(kicks)):
        _copy(best, cuts)
        if turn >= 0:
            j, cut, i, offset = kicks[turn, 0], kicks[turn, 1], kicks[turn, 2], kicks[turn, 3]
            cuts[j] = cut if cut > 0 else (cuts[-cut] | 1) - offset
            if i:
                cuts[i] = cuts[j] + (offset if cut > 0 else -offset)
            for a in range(2, kinks + 1):  # np.sort would double the time to compile
                while a > 1 and cuts[a] < cuts[a - 1]:
                    cuts[a], cuts[a - 1] = cuts[a - 1], cuts[a]
                    a -= 1
        same = 0
        for a in range(1, kinks + 1):  # a kink can rest if it has the neighbours that it had
            while same < kinks and best[same] < cuts[a]:
                same += 1
            restless[a] = turn < 0 or same == 0 or best[same] != cuts[a]
            if not restless[a]:
                restless[a] = best[same - 1] != cuts[a - 1] or best[same + 1] != cuts[a + 1]
        found = _descend(problem, work, segments, memo)
        if found < error * _BETTER:
            error = found
            _copy(cuts, best)
    return error
