"""The arithmetic that the records are written in.

A formula that uses only `+ - * /`, `<`, `>` and the functions here can be worked out by NumPy.
Given symbols in place of arrays, it writes itself as machine code, or as an ONNX graph.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

Number = Any  # a float, an array or a Symbol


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


def _operation(on_arrays: Callable[..., Number], name: str) -> Callable[..., Number]:
    def operation(*operands: Number) -> Number:
        symbol = next((each for each in operands if isinstance(each, Symbol)), None)
        return on_arrays(*operands) if symbol is None else symbol.write(name, *operands)

    return operation


where = _operation(np.where, "where")  # (test, yes, no)
magnitude = _operation(np.abs, "magnitude")
sqrt = _operation(np.sqrt, "sqrt")
log = _operation(np.log, "log")
sin = _operation(np.sin, "sin")
cos = _operation(np.cos, "cos")
# (scale, rest) with e^x = scale * (1 + rest), so that e^x - 1 keeps its digits near x = 0.
exp_parts = _operation(lambda x: (np.exp(x), 0.0), "exp_parts")
_fma = _operation(lambda a, b, c: a * b + c, "fma")


def fma(a: Number, b: Number, c: Number) -> Number:
    """a * b + c, in one instruction."""
    return a * b if isinstance(c, float) and c == 0 else _fma(a, b, c)


def exp(x: Number) -> Number:
    scale, rest = exp_parts(x)
    return fma(scale, rest, scale)


def logistic(x: Number) -> Number:
    """1 / (1 + e^-x)"""
    scale, rest = exp_parts(-x)
    return 1.0 / fma(scale, rest, scale + 1.0)


def sign(x: Number) -> Number:
    return where(x > 0.0, 1.0, where(x < 0.0, -1.0, x))


def polynomial(coefficients: tuple[float, ...], x: Number) -> Number:
    """The lowest power first."""
    return functools.reduce(lambda total, each: fma(total, x, each), reversed(coefficients))
