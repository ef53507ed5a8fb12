"""The precisions that training can work in, and the arithmetic that differs between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from backscope.methods import arithmetic as a
from backscope.methods.arithmetic import Number, Symbol, fma, polynomial, where

_LOG2_E = 1 / math.log(2)


@dataclass(frozen=True)
class Precision:
    name: str  # as in NumPy
    fraction: int  # bits
    exponent_bias: int
    largest_exponent: float  # e^this and e^-this are still ordinary numbers
    ln2: tuple[float, float]  # in two parts, of which the first times a whole exponent is exact
    exp_series: tuple[float, ...]  # for (e^r - 1 - r) / r^2, where r is within ln(2) / 2 of zero
    negligible: float  # smaller numbers would decay into denormals, which can be slow

    def exp_parts(self, x: Symbol) -> tuple[Number, Number]:
        """A polynomial of our own, which is fast, and gives each lane what one float would get."""
        # Adding this leaves a biased, whole exponent in the lowest bits.
        rounder = 1.5 * 2.0**self.fraction + self.exponent_bias
        x = a.clipped(x, self.largest_exponent)
        rounded = fma(x, _LOG2_E, rounder)
        k = rounded - rounder
        r = fma(k, -self.ln2[1], fma(k, -self.ln2[0], x))
        return x.write("as_exponent", rounded), fma(_estrin(self.exp_series, r), r * r, r)

    def flushed(self, x: Number) -> Number:
        return where(a.magnitude(x) < self.negligible, 0.0, x)


def _estrin(coefficients: Sequence[Number], x: Number) -> Number:
    """A polynomial by Estrin's scheme, in which few operations wait for each other."""
    if len(coefficients) == 1:
        return coefficients[0]
    pairs = (coefficients[at : at + 2] for at in range(0, len(coefficients), 2))
    return _estrin([polynomial(pair, x) for pair in pairs], x * x)


FLOAT64 = Precision(
    "float64",
    fraction=52,
    exponent_bias=1023,
    largest_exponent=a.LARGEST_EXPONENT,
    ln2=(0.6931471803691238, 1.9082149292705877e-10),
    exp_series=tuple(1 / math.factorial(power) for power in range(2, 13)),  # Taylor's
    negligible=1e-150,
)
FLOAT32 = Precision(
    "float32",
    fraction=23,
    exponent_bias=127,
    largest_exponent=87.0,
    ln2=(0.693359375, -2.1219444e-4),
    exp_series=(
        0.5,
        0.16666577,
        0.0416665546,
        0.00836317904,
        0.00139261836,
    ),  # through Chebyshev's points
    negligible=1e-30,
)
PRECISIONS = {each.name: each for each in (FLOAT64, FLOAT32)}
