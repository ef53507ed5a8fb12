"""The best that a hinge network of a given width can do."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Floats, sealed
from backscope.brokenline.optimum import optimum, room_for
from backscope.brokenline.sample import Constraints, Sample, rows_of
from backscope.errors import real, whole
from backscope.network.building import hinge
from backscope.network.network import Network

_FAR = 1e6  # origins are sought up to this many widths of the data to its left


@dataclass(frozen=True, eq=False)
class BestHinge:
    """y = sum_i weights[i] * relu(x - origins[i]) + output_bias, in the user's units."""

    origins: Floats  # (neurons,) increasing; dates are days. Idle neurons sit at the last x
    weights: Floats  # (neurons,) zero for an idle neuron
    output_bias: float
    sse: float
    lower_bound: float
    proved: bool

    @property
    def network(self) -> Network:
        return hinge(weights=self.weights, biases=-self.origins, output_bias=self.output_bias)


def best_hinge(
    x: Any,
    y: Any,
    neurons: int,
    output_bias: bool = True,
    *,
    sample_weight: Any = None,
    effort: float = 0,
) -> BestHinge:
    """The least-squares hinge network. `x` may be a Data, with `y` None.

    Its line is flat up to the first origin. Without an output bias it is also zero there, which
    is to pass through a point of height zero far to the left.

    >>> best = best_hinge([0, 1, 2, 3], [2, 3, 4, 5], 1, output_bias=False)
    >>> best.origins.round(6), best.weights.round(6)
    (array([-2.]), array([1.]))
    """
    neurons = whole("The number of neurons", neurons, 1, limits.KINKS)
    _, axis, rows = rows_of(x, y, sample_weight)
    first, width = rows.x[0], np.ptp(rows.x)
    through = None if output_bias else (first - _FAR * width, 0.0)
    sample = Sample(rows, Constraints(through=through, flat_first=True))
    best = optimum(sample, room_for(sample, neurons), real("effort", effort, 0))
    corners, heights, slopes = best.polyline
    origins, weights = corners[1:-1].copy(), np.diff(slopes)
    if len(origins) > 1 and origins[0] < first >= origins[1]:
        # Two neurons left of the data give any first line, so they need not be far away.
        height = best.polyline.at(rows.x[:1])[0]
        origins[:2] = first - width, first
        weights[:2] = height / width, slopes[2] - height / width
    idle = (0, neurons - len(origins))
    return BestHinge(
        sealed(np.pad(origins, idle, constant_values=rows.x[-1]) + axis.number),
        sealed(np.pad(weights, idle)),
        float(heights[0]) if output_bias else 0.0,
        best.sse,
        best.lower_bound,
        best.proved,
    )
