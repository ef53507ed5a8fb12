"""The best line with at most k kinks: the search, then the proof, then no kink without a use."""

from typing import NamedTuple

import numpy as np

from backscope.arrays import Ints
from backscope.brokenline.problem import Problem
from backscope.brokenline.sample import Polyline, Sample
from backscope.brokenline.search import Found, Progress, packed, search, solved


class Optimum(NamedTuple):
    polyline: Polyline
    cuts: Ints
    sse: float
    lower_bound: float
    proved: bool


def room_for(sample: Sample, kinks: int) -> int:
    """The most kinks, up to `kinks`, that the points have room for; -1 if not even for none."""
    while kinks >= 0 and packed(sample.problems[0], kinks) is None:
        kinks -= 1
    return kinks


def optimum(sample: Sample, kinks: int, effort: float, progress: Progress = None) -> Optimum:
    results = [(problem, _searched(sample, problem, kinks)) for problem in sample.problems]
    problem, found = min(results, key=lambda result: result[1].error)
    bound = 0.0 if kinks else found.error
    if effort and found.error > max(bound + 0.5 * sample.slack(bound), sample.exact):
        from backscope.brokenline.proof import prove

        seen, bound = prove(problem, kinks, found, effort, progress)
        for directed in sample.problems:
            better = solved(directed, seen.cuts)[0]
            if better.error < found.error - 0.01 * sample.slack(found.error):
                problem, found = directed, better
    found = _without_idle_kinks(sample, problem, found)
    polyline = sample.polyline(problem, found.cuts)
    return _judged(sample, polyline, found.cuts, bound)


def _judged(sample: Sample, polyline: Polyline, cuts: Ints, bound: float) -> Optimum:
    """Measure the line on the rows themselves, and compare it with a kernel's bound."""
    sse, slack = float(polyline.misses(sample.rows).sum()), sample.slack(bound)
    lower = max(0.0, min(sse, sample.sse(bound - 0.1 * slack)))  # the bound is rounded too
    proved = sse <= sample.sse(max(bound + 0.9 * slack, sample.exact))
    return Optimum(polyline, cuts, sse, lower, proved)


def _searched(sample: Sample, problem: Problem, kinks: int) -> Found:
    """The search, repeated with fewer kinks where those may do as well."""
    found = search(problem, kinks)
    cramped = problem.rules.min_points > 2 or problem.rules.direction != 0
    while len(found.cuts) > 2 and (cramped or found.error <= sample.exact):
        found = _without_idle_kinks(sample, problem, found)
        fewer = search(problem, max(0, len(found.cuts) - 3))
        if fewer.error > _as_good(sample, found):
            break
        found = fewer
    return found


def _without_idle_kinks(sample: Sample, problem: Problem, found: Found) -> Found:
    allowed = _as_good(sample, found)
    for j in range(len(found.cuts) - 2, 0, -1):
        fewer = solved(problem, np.delete(found.cuts, j))[0]
        if fewer.error <= allowed:
            found = fewer
    return found


def _as_good(sample: Sample, found: Found) -> float:
    return max(found.error + 0.1 * sample.slack(found.error), 0.9 * sample.exact)
