"""How many Boolean functions one threshold unit can compute, beside the bound from regions."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Flags
from backscope.errors import whole
from backscope.threshold.boolean import corners
from backscope.threshold.separating import decide
from backscope.threshold.truth import Truth
from backscope.wording import Printable, Table


@dataclass(frozen=True, repr=False)
class Census(Printable):
    """What `threshold_functions` counted.

    counts: the threshold functions of 0, 1, 2... inputs.
    bounds: R(2^k, k + 1) for k inputs, the most regions that the rows can cut the weights into.

    >>> import backscope as bs
    >>> bs.threshold_functions(3).counts
    (2, 4, 14, 104)
    """

    counts: tuple[int, ...]
    bounds: tuple[int, ...]

    def recurrence(self, planes: int = 8, dimensions: int = 4) -> Table:
        columns = range(1, dimensions + 1)
        rows = [[str(m), *(f"{regions(m, n):,}" for n in columns)] for m in range(1, planes + 1)]
        return Table(["planes m", *(f"n = {n}" for n in columns)], rows)

    def blocks(self) -> list[str | Table]:
        rows = [
            [str(k), f"{2**2**k:,}", f"{count:,}", f"{bound:,}"]
            for k, (count, bound) in enumerate(zip(self.counts, self.bounds, strict=True))
        ]
        return [
            Table(["inputs", "Boolean functions", "threshold functions", "bound"], rows),
            "With k inputs, the m = 2^k rows are planes through the origin of a weight space of "
            "n = k + 1 dimensions, and each region between them is one threshold function. There "
            "are at most R(m, n) = R(m-1, n) + R(m-1, n-1) regions, with R(1, n) = R(m, 1) = 2:",
            self.recurrence(),
            "The bound is met only by planes in general position, where any n are independent. "
            "From three inputs on they are not: four corners of a cube can lie in one plane, as in "
            "000 + 011 = 001 + 010. Their four planes then share a line and make 14 regions, not "
            "16, so the count falls short of the bound.",
        ]


def threshold_functions(inputs: int = 5) -> Census:
    """Count the threshold functions of up to `inputs` inputs.

    >>> census = threshold_functions(3)
    >>> census.counts, census.bounds
    ((2, 4, 14, 104), (2, 4, 14, 128))
    """
    sizes = range(whole("The number of inputs", inputs, 0, limits.COUNTED_INPUTS) + 1)
    return Census(tuple(map(_count, sizes)), tuple(regions(2**k, k + 1) for k in sizes))


@functools.cache
def regions(planes: int, dimensions: int) -> int:
    """R(m, n): the most regions into which m planes through the origin cut n dimensions."""
    if planes == 1 or dimensions == 1:
        return 2
    return regions(planes - 1, dimensions) + regions(planes - 1, dimensions - 1)


def _count(inputs: int) -> int:
    """Negating and reordering inputs makes any unit's weights positive and falling.

    So only functions that could have such weights are tested, and each counts for all its variants.
    """
    rows = corners(inputs)
    names, x = ("x",) * inputs, rows.astype(float)
    return sum(
        _variants(fires.reshape((2,) * inputs))
        for fires in _candidates(rows)
        if not isinstance(decide(Truth(names, x, fires)), dict)
    )


def _candidates(rows: Flags) -> Iterator[Flags]:
    """The functions that keep firing when a 1 is added, or moved to an earlier input."""
    sums = rows.cumsum(axis=1)
    above: Any = (sums[None] >= sums[:, None]).all(axis=-1)  # [i, j]: if row i fires, so must row j
    waiting = [(np.zeros(len(rows), bool), 0)]
    while waiting:
        fires, first = waiting.pop()
        yield fires
        waiting += [(fires | above[i], i + 1) for i in range(first, len(rows)) if not fires[i]]


def _variants(cube: Flags) -> int:
    """The distinct functions made by reordering inputs, and negating those that matter."""
    influences = [int(np.diff(cube, axis=axis).sum()) for axis in range(cube.ndim)]
    # In a threshold function, two inputs are interchangeable just when their influence is equal.
    ties = (math.factorial(len(list(same))) for _, same in itertools.groupby(influences))
    return math.factorial(cube.ndim) // math.prod(ties) << sum(map(bool, influences))
