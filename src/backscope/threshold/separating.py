"""Weights that separate the rows, or a proof that there are none.

By Gordan's theorem exactly one of these exists: W with W . X > 0 for every row X, or multiples
m >= 0, not all zero, with sum m X = 0. Linear programs propose them, and exact arithmetic checks.
"""

import math

import numpy as np

from backscope.arrays import Floats
from backscope.errors import InputError
from backscope.threshold.truth import Truth, integers

_BATCH = 256  # rows that join a linear program at a time


def decide(truth: Truth) -> Floats | dict[int, int]:
    """The weights with the threshold last, or the conflicting rows with their multiples."""
    # Each input is moved to [0, 1], where the solver's tolerances make sense.
    low, reach = truth.x.min(axis=0), np.ptp(truth.x, axis=0)
    reach[reach == 0] = 1.0
    vectors = Truth(truth.names, (truth.x - low) / reach, truth.fires).vectors
    # Only a few rows matter, so those that fail join the program until none is left.
    rows = np.arange(0, len(vectors), len(vectors) // _BATCH + 1)
    while (found := _smallest_weights(vectors[rows])) is not None:
        margins = vectors @ found
        failing = np.setdiff1d(np.flatnonzero(margins < 0.499), rows)
        if not len(failing):
            weights = found[:-1] / reach
            for tidy in _roundings(np.append(weights, found[-1] + weights @ low)):
                if (truth.exact[0] @ integers(tidy)[0] > 0).all():
                    return tidy
            break
        rows = np.union1d(rows, failing[np.argsort(margins[failing])[:_BATCH]])
    if conflict := _conflict(truth, vectors[rows], rows.tolist()):
        return conflict
    raise InputError(
        "The two classes come too close to tell whether a plane fits between; round the inputs."
    )


def _smallest_weights(vectors: Floats) -> Floats | None:
    """The least sum of |W| with W . X >= 1/2, which gives the textbook's weights."""
    from scipy.optimize import linprog

    size = vectors.shape[1]
    best = linprog(np.ones(2 * size), np.c_[-vectors, vectors], np.full(len(vectors), -0.5))
    return None if best.x is None else (best.x[:size] - best.x[size:]).round(11)


def _roundings(weights: Floats) -> list[Floats]:
    return [
        np.array([float(f"{w:.{digits}g}") + 0.0 for w in weights]) for digits in (4, 8, 12, 17)
    ]


def _conflict(truth: Truth, vectors: Floats, rows: list[int]) -> dict[int, int]:
    """A vertex of {m >= 0, sum m = 1, sum m X = 0} has at most inputs + 2 rows, all needed."""
    from scipy.optimize import linprog

    equations = np.vstack([vectors.T, np.ones(len(rows))])
    totals = np.append(np.zeros(vectors.shape[1]), 1.0)
    found = linprog(np.zeros(len(rows)), A_eq=equations, b_eq=totals, method="highs-ds")
    if found.x is None:
        return {}
    support = [rows[place] for place in np.flatnonzero(found.x > 1e-13)]
    multiples = _cancelling(truth.exact[0][support].tolist())
    if not multiples or min(multiples) < 0:
        return {}
    return {row: times for row, times in zip(support, multiples, strict=False) if times}


def _cancelling(vectors: list[list[int]]) -> list[int]:
    """Whole multiples of the first few vectors that sum to zero, by elimination; or none."""
    size, reduced = len(vectors[0]), list[tuple[int, list[int]]]()
    for index, vector in enumerate(vectors):
        row = vector + [int(index == other) for other in range(len(vectors))]
        for pivot, earlier in reduced:
            row = [a * earlier[pivot] - b * row[pivot] for a, b in zip(row, earlier, strict=True)]
            common = math.gcd(*row) * (1 if row[size + index] > 0 else -1)
            row = [a // common for a in row]
        if not any(row[:size]):
            return row[size:]
        reduced.append((next(place for place, a in enumerate(row) if a), row))
    return []
