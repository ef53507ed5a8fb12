"""The proof: a bound from below, and a walk through every line that the bound leaves open.

Some best line has each kink on a point, or in a gap where its separately fitted sides cross
(Hudson 1966), and no segment whose points leave its slope open: any other can slide, at no
cost, until it is one of these. So finitely many cuts need trying. They are tried from left to
right, and a start is dropped when its error, plus the least that the remaining points could
cost with jumps allowed, is no better than the best line known.
"""

import math

import numpy as np

from backscope.arrays import Floats, Ints, Values
from backscope.brokenline.chain import SEGMENT, START, alone, apart, extended, pass_back, record
from backscope.brokenline.problem import NOTHING, Problem, between, half, load, merged, store
from backscope.brokenline.search import Found, Progress
from backscope.compiler.compiling import inlined, kernel

_STEPS = 80_000_000  # of the walk, for each unit of effort
_SLICE = 4_000_000  # steps between returns to Python, where Ctrl-C is heard
_BLOCKS = 2_048  # of points in the bound, at effort 1
_HOPELESS = 50  # give up when the walk so far points to this many times its budget


def prove(
    problem: Problem, kinks: int, found: Found, effort: float, progress: Progress = None
) -> tuple[Found, float]:
    """The best line seen with at most `kinks`, and a bound under the error of them all.

    The rule of direction is ignored: the bound holds with it, but the line may break it.
    """
    n = len(problem.x)
    floors, edges = _floors(problem, kinks, effort)
    bound, budget = float(floors[0, kinks]), min(effort * _STEPS, 1e18)
    if bound >= found.error or (kinks > 1 and n * n > 200 * budget):
        return found, min(bound, found.error)
    ahead = edges.searchsorted(np.arange(2 * n + 1))
    tails, sums = np.zeros((2 * n, 6)), np.zeros((kinks + 1, 6))
    _fill_tails(problem, tails)
    cuts, best = np.zeros((2, kinks + 2), np.int64)
    best[: len(found.cuts)] = found.cuts
    segments = np.zeros(kinks + 1, SEGMENT)
    error, depth, spent = found.error, 0, 0
    while depth >= 0 and spent < budget:
        steps = math.ceil(min(_SLICE, budget - spent))
        error, depth = _walk(
            problem, (floors, ahead, tails), (cuts, sums, segments), best, error, depth, steps
        )
        spent += steps
        if progress:
            progress(spent, math.ceil(budget))
        if spent > _HOPELESS * budget * (1 - (1 - cuts[1] / (2 * n)) ** kinks):
            break
    found = Found(error, best[: int(np.argmax(best)) + 1])
    return found, error if depth < 0 else min(bound, error)


def _floors(problem: Problem, kinks: int, effort: float) -> tuple[Floats, Ints]:
    """floors[b, j] is under the error of any line with j kinks from the cut edges[b] on."""
    n = len(problem.x)
    blocks = min(n, max(16, int(_BLOCKS * math.sqrt(effort))))
    edges = 2 * (np.arange(blocks + 1) * n // blocks)
    floors, parts = np.zeros((blocks + 2, kinks + 1)), np.empty((blocks, 6))
    rows = max(1, 10 * _SLICE // (blocks * (kinks + 4)))
    for stop in range(blocks, 0, -rows):
        _fill_floors(problem.tree, edges, parts, floors, max(0, stop - rows), stop)
    return floors, edges


@kernel
def _fill_floors(
    tree: Floats, edges: Ints, parts: Floats, floors: Floats, start: int, stop: int
) -> None:
    """Fill some rows of `floors` from the later ones, by fitting lines that may jump."""
    blocks, most = len(parts), floors.shape[1] - 1
    lost = 1 if 2 * blocks < len(tree) else 0  # a block of several points may hide a kink
    for a in range(stop - 1, start - 1, -1):
        store(parts, a, between(tree, edges[a], edges[a + 1]))
        for j in range(1, most + 1):
            floors[a, j] = floors[a + 1, j - 1]
        sums = NOTHING
        for b in range(a, blocks):
            sums = merged(sums, load(parts, b))
            for j in range(1, most + 1):
                floors[a, j] = min(floors[a, j], sums[5] + floors[b + 1 + lost, j - 1])
        floors[a, 0] = sums[5]


@kernel
def _fill_tails(problem: Problem, tails: Floats) -> None:
    """Overwrite tails[cut] with the Piece from that cut to the end."""
    _, tree, rows, rules = problem
    sums, end = NOTHING, len(tree)
    for cut in range(end - 1, 0, -1):
        sums = merged(sums, half(tree, cut))
        store(tails, cut, alone(sums, rules, cut, end, rules.flat_last))
        if rows[-1] - rows[cut >> 1] < rules.min_points:
            tails[cut, 0] = np.inf


@inlined
def _crosses(x: Floats, cuts: Ints, segments: Values, j: int) -> bool:
    """Solve the tied segments that end with j: do they meet the line before them in its gap?"""
    pull = pass_back(segments[j], 0.0)
    while cuts[j] & 1:
        j -= 1
        pull = pass_back(segments[j], pull)
    if j == 0:
        return True
    point = cuts[j] >> 1
    return apart(segments, j, x[point - 1]) * apart(segments, j, x[point]) < 0


@kernel
def _walk(
    problem: Problem,
    tables: tuple[Floats, Ints, Floats],
    state: tuple[Ints, Floats, Values],
    best: Ints,
    error: float,
    depth: int,
    steps: int,
) -> tuple[float, int]:
    """Go on for some steps, each of which lengthens segment `depth` by half a point.

    Overwrites `best` with any line under `error`. Returns the error and depth: -1 when done.
    """
    x, tree, rows, rules = problem
    floors, ahead, tails = tables
    cuts, sums_so_far, segments = state
    kinks, finish = len(segments) - 1, len(tree)
    while depth >= 0 and steps > 0:
        start, end, sums = cuts[depth], cuts[depth + 1], load(sums_so_far, depth)
        before, flat = START, rules.flat_first
        if depth:
            above = segments[depth - 1]
            before, flat = (above.error, above.end, above.variance), False
        left, tied, spare = x[start >> 1], start & 1 == 1, kinks - depth - 1
        move = -1
        while end < finish - 1:
            sums = merged(sums, half(tree, end))
            end += 1
            steps -= 1
            if before[0] + sums[5] >= error:
                break
            rest = floors[ahead[end], spare] if spare else tails[end, 0]
            if before[0] + sums[5] + rest >= error:
                continue
            if rows[(end + 1) >> 1] - rows[start >> 1] < rules.min_points:
                continue
            piece, right = alone(sums, rules, start, end, flat), x[(end - 1) >> 1]
            front = extended(before, piece, left, right, tied)[0]
            if not front[0] + rest < error:
                continue
            tail, joint = load(tails, end), x[end >> 1]
            total = extended(front, tail, joint, joint, end & 1 == 1)[0][0]
            if not (spare or total < error):
                continue
            record(segments[depth], before, piece, left, right, tied)
            if not (end & 1 or _crosses(x, cuts, segments, depth)):
                continue
            cuts[depth + 1] = end
            if total < error:
                record(segments[depth + 1], front, tail, joint, joint, end & 1 == 1)
                if _crosses(x, cuts, segments, depth + 1):
                    error = total
                    for j in range(kinks + 2):
                        best[j] = cuts[j] if j <= depth + 1 else finish
            if spare:
                store(sums_so_far, depth, sums)
                store(sums_so_far, depth + 1, NOTHING)
                cuts[depth + 2], move = end, 1
                break
        depth += move
    return error, depth
