"""How much noise there is where it matters to each kink and slope.

Each rests on the rows of one or two segments, the outer ones most. Their residuals give its noise
(MacKinnon and White's HC2), which is drawn toward that of all the rows when they are few. The
degrees of freedom of that estimate (Satterthwaite 1946) give the limit of an F test.
"""

import itertools

import numpy as np

from backscope.arrays import Floats
from backscope.brokenline.optimum import Optimum
from backscope.brokenline.sample import Sample
from backscope.errors import InputError
from backscope.wording import counted

# The noise of all the rows counts as this many degrees of freedom, divided by the rows to spare.
# Less makes intervals too wide on eight rows; more makes them too narrow where noise is largest.
_POOLED = 10.0


def allowances(line: Optimum, sample: Sample, level: float) -> Floats:
    """For each kink and then each slope: by how much the sse may rise within its interval."""
    from scipy.special import fdtri

    rows, rules, corners = sample.rows, sample.constraints, line.polyline.corners
    kinks = len(corners) - 2
    fixed = rules.flat_first + rules.flat_last * (kinks > 0) + (rules.through is not None)
    spare = len(rows.x) - (2 * kinks + 2 - fixed)
    if spare < 1:
        raise InputError(
            f"A line with {counted(kinks, 'kink')} can pass through all of "
            f"{counted(len(rows.x), 'row')}, which leaves no noise to draw intervals from."
        )
    edges = [0, *rows.x.searchsorted(corners[1:-1]), len(rows.x)]
    parts = [slice(*pair) for pair in itertools.pairwise(edges)]
    segments = [_Segment(rows.x[part], rows.weight[part]) for part in parts]
    # The share of its noise that each row's residual keeps.
    kept = np.concatenate([1 - segment.leverage for segment in segments]).clip(0, 1)
    misses = line.polyline.misses(rows)

    def allowance(part: slice, influence: Floats) -> float:
        importance = influence**2 * (kept[part] > 1e-6)
        scaled = importance / (importance @ kept[part] or 1.0)
        own_freedom = 1 / (scaled**2 @ kept[part]) if scaled.any() else 0.0
        trust = own_freedom / (own_freedom + _POOLED / spare)
        variance = trust * scaled @ misses[part] + (1 - trust) * line.sse / spare
        freedom = 1 / (trust**2 / (own_freedom or 1.0) + (1 - trust**2) / spare)
        return float(variance * fdtri(1, min(freedom, spare), level))

    of_kinks = [
        allowance(
            slice(parts[j].start, parts[j + 1].stop),
            np.append(segments[j].on_height(place), segments[j + 1].on_height(place)),
        )
        for j, place in enumerate(corners[1:-1])
    ]
    return np.array([*of_kinks, *map(allowance, parts, (each.on_slope for each in segments))])


class _Segment:
    """How each row's noise moves a straight line that is fitted to these rows alone."""

    def __init__(self, x: Floats, weight: Floats) -> None:
        total, roots = weight.sum() or 1.0, np.sqrt(weight)
        self._centre = weight @ x / total
        offsets = x - self._centre
        self._on_mean = roots / total
        self.on_slope = roots * offsets / (weight @ offsets**2 or 1.0)
        self.leverage = roots * (self._on_mean + self.on_slope * offsets)

    def on_height(self, place: float) -> Floats:
        return np.asarray(self._on_mean + self.on_slope * (place - self._centre))
