"""The best line for given cuts, in one pass forward and one back.

Each segment is first fitted alone. A kink on a point then ties two segments together, which
is one step of a Kalman filter (the tridiagonal solve, in a form that takes exact constraints
as zero variances). A kink in a gap ties nothing, and is valid if the two sides cross there.
"""

from typing import Any

import numpy as np

from backscope.arrays import Values
from backscope.brokenline.problem import Rules, Sums
from backscope.compiler.compiling import inlined

# A segment fitted alone: error, centre, height there, slope, variances of height and of slope.
Piece = tuple[float, float, float, float, float, float]
# All segments so far: their error, and the height at their right end with its variance.
Front = tuple[float, float, float]
START: Front = (0.0, 0.0, 0.0)

_FIELDS = (
    "centre own_height own_slope height_variance slope_variance "  # the Piece
    "left right miss gain covariance "  # the ends, from the centre, and the tie at the left one
    "error end variance "  # the Front after this segment
    "height slope"  # the fitted line, at the centre
)
SEGMENT = np.dtype([*((name, np.float64) for name in _FIELDS.split()), ("flat", np.int64)])


@inlined
def alone(sums: Sums, rules: Rules, start: int, end: int, flat: bool) -> Piece:
    """The segment between two cuts. Its error is infinite if its points do not fix a slope."""
    weight, centre, height, spread, slope, error = sums
    variance = 1.0 / weight
    if start >> 1 <= rules.pin <= (end - 1) >> 1:
        dx, dy = centre - rules.pin_x, height - rules.pin_y
        wider = spread + weight * dx * dx
        turned = (spread * slope + weight * dx * dy) / wider if wider > 0 else 0.0
        turn, off = slope - turned, dy - turned * dx
        error += spread * turn * turn + weight * off * off
        centre, height, spread, slope, variance = rules.pin_x, rules.pin_y, wider, turned, 0.0
    if flat:
        return error + spread * slope * slope, centre, height, 0.0, variance, 0.0
    if end - start < 2 + (1 - (start & 1)):
        return np.inf, centre, height, 0.0, variance, 0.0
    return error, centre, height, slope, variance, 1.0 / spread


@inlined
def extended(
    front: Front, piece: Piece, left: float, right: float, tied: bool
) -> tuple[Front, float, float, float]:
    """Add a segment from x = `left` to `right`: the new front, and miss, gain and covariance."""
    error, centre, height, slope, of_height, of_slope = piece
    left, right = left - centre, right - centre
    error += front[0]
    end, variance = height + slope * right, of_height + of_slope * right * right
    doubt = front[2] + of_height + of_slope * left * left
    if not tied or doubt == 0:  # no doubt: the kink is on the pin, where both sides agree
        return (error, end, variance), 0.0, 0.0, 0.0
    miss, gain = front[1] - height - slope * left, 1.0 / doubt
    covariance = of_height + of_slope * left * right
    variance = (variance * front[2] + of_height * of_slope * (right - left) * (right - left)) * gain
    front = (error + miss * miss * gain, end + covariance * miss * gain, variance)
    return front, miss, gain, covariance


@inlined
def record(
    segment: Any, front: Front, piece: Piece, left: float, right: float, tied: bool
) -> Front:
    """Like `extended`, and write to `segment` what the pass back needs."""
    front, segment.miss, segment.gain, segment.covariance = extended(
        front, piece, left, right, tied
    )
    segment.centre, segment.own_height, segment.own_slope = piece[1], piece[2], piece[3]
    segment.height_variance, segment.slope_variance = piece[4], piece[5]
    segment.left, segment.right = left - piece[1], right - piece[1]
    segment.error, segment.end, segment.variance = front
    return front


@inlined
def pass_back(segment: Any, pull: float) -> float:
    """Write the segment's line, given the pull on its right end. Return that on the one before."""
    own = (segment.miss - segment.covariance * pull) * segment.gain
    segment.height = segment.own_height + segment.height_variance * (own + pull)
    turn = own * segment.left + pull * segment.right
    segment.slope = segment.own_slope + segment.slope_variance * turn
    return float(-own)


@inlined
def apart(segments: Values, j: int, x: float) -> float:
    """How far the line of segment j is above that of the one before, at x."""
    a, b = segments[j - 1], segments[j]
    return float(b.height - a.height + b.slope * (x - b.centre) - a.slope * (x - a.centre))
