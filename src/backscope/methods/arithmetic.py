"""The arithmetic that the records are written in.

A formula that uses only `+ - * /`, `<`, `>` and the functions here can be worked out by NumPy.
Given symbols in place of arrays, it writes itself as machine code, or as an ONNX graph.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

Number = Any  # a float, an array or a Symbol

LARGEST_EXPONENT = 700.0  # e^700 is still finite in float64
_ATANH = tuple(2 / (2 * k + 1) for k in range(17))  # enough terms for z up to 1/3
# Interpolates Phi(-x) e^(x^2 / 2) / t, with t = 5 / (5 + x), at Chebyshev's points in 2t - 1.
_NORMAL_TAIL = (
    0.15383860995001253, 0.1330765005780509, 0.09906112319408995, 0.06270663133187393,
    0.03300407322884774, 0.01382372778361661, 0.004159013450147149, 0.0005986750098979936,
    -0.00015957459913881606, -0.0001089782802372129, -1.1872005976287205e-05, 9.948477356440314e-06,
    3.328125462518839e-06, -7.893741314403183e-07, -5.410406509709948e-07, 6.013650770335901e-08,
    7.443984366928864e-08, -3.7030794804817754e-09, -6.702497270644496e-09,
)  # fmt: skip


class Symbol:
    """A number that is not known yet. Each operation on it is handed to `write`, by name."""

    def __init__(self, write: Callable[..., Any], value: Any) -> None:
        self.write, self.value = write, value

    def __add__(self, other: Number) -> Number:
        return self.write("add", self, other)

    def __sub__(self, other: Number) -> Number:
        return self.write("subtract", self, other)

    def __rsub__(self, other: Number) -> Number:
        return self.write("subtract", other, self)

    def __mul__(self, other: Number) -> Number:
        return self.write("multiply", self, other)

    def __truediv__(self, other: Number) -> Number:
        return self.write("divide", self, other)

    def __rtruediv__(self, other: Number) -> Number:
        return self.write("divide", other, self)

    def __lt__(self, other: Number) -> Number:
        return self.write("less", self, other)

    def __gt__(self, other: Number) -> Number:
        return self.write("less", other, self)

    def __neg__(self) -> Number:
        return -1.0 * self

    __radd__, __rmul__ = __add__, __mul__


def _operation(name: str, on_arrays: Callable[..., Number]) -> Callable[..., Number]:
    """`on_arrays` is given the module numpy, and then the operands."""

    def operation(*operands: Number) -> Number:
        for each in operands:
            if isinstance(each, Symbol):
                return each.write(name, *operands)
        import numpy as np

        return on_arrays(np, *operands)

    return operation


where = _operation("where", lambda np, test, yes, no: np.where(test, yes, no))
magnitude = _operation("magnitude", lambda np, x: np.abs(x))
sqrt = _operation("sqrt", lambda np, x: np.sqrt(x))
log = _operation("log", lambda np, x: np.log(x))
sin = _operation("sin", lambda np, x: np.sin(x))
cos = _operation("cos", lambda np, x: np.cos(x))
flushed = _operation("flushed", lambda _, x: x)  # zero, if it is so small that it would be slow
# (scale, rest) with e^x = scale * (1 + rest), so that e^x - 1 keeps its digits near x = 0.
exp_parts = _operation("exp_parts", lambda np, x: (np.exp(clipped(x, LARGEST_EXPONENT)), 0.0))
_fma = _operation("fma", lambda _, a, b, c: a * b + c)


def fma(a: Number, b: Number, c: Number) -> Number:
    """a * b + c, in one instruction."""
    return a * b if isinstance(c, float) and c == 0 else _fma(a, b, c)


def clipped(x: Number, most: float) -> Number:
    """Between -most and most. A NaN passes through."""
    below = where(x > most, most, x)
    return where(below < -most, -most, below)


def exp(x: Number) -> Number:
    scale, rest = exp_parts(x)
    return fma(scale, rest, scale)


def logistic(x: Number) -> Number:
    """1 / (1 + e^-x)"""
    scale, rest = exp_parts(-x)
    return 1.0 / fma(scale, rest, scale + 1.0)


def log1p(x: Number) -> Number:
    """ln(1 + x) for x from 0 to 1. Unlike `log`, this series runs in vector registers."""
    z = x / (2.0 + x)
    return z * polynomial(_ATANH, z * z)


def normal(x: Number) -> tuple[Number, Number]:
    """The standard normal's distribution Phi(x) and its density, to 13 digits."""
    bell, t = exp(-0.5 * x * x), 5.0 / (5.0 + magnitude(x))
    tail = bell * t * polynomial(_NORMAL_TAIL, fma(2.0, t, -1.0))
    return where(x < 0.0, tail, 1.0 - tail), bell * (2 * math.pi) ** -0.5


def sign(x: Number) -> Number:
    return where(x > 0.0, 1.0, where(x < 0.0, -1.0, x))


def polynomial(coefficients: Sequence[Number], x: Number) -> Number:
    """The lowest power first."""
    return functools.reduce(lambda total, each: fma(total, x, each), reversed(coefficients))
