"""Activation functions, each beside its slope."""

import math

from backscope.compiler.compiling import inlined
from backscope.compiler.lanes import Number, as_exponent, cos, fma, sin, where
from backscope.compiler.matrix import Matrix
from backscope.compiler.products import tiers

NAMES = ("linear", "relu", "leaky-relu", "sigmoid", "tanh", "sine", "softmax")
LINEAR, RELU, LEAKY_RELU, SIGMOID, TANH, SINE, SOFTMAX = range(len(NAMES))
STRETCHED = len(NAMES)  # a sigmoid with a gain or range of its own
LEAK = 0.01

_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # k * high is exact
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a biased, whole exponent in the lowest bits
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))


def code(name: str, shape: tuple[float, float, float]) -> int:
    return NAMES.index(name) if shape == (1, 0, 1) else STRETCHED


@inlined
def exp_parts(x: Number) -> tuple[Number, Number]:
    """(scale, rest) with e^x = scale * (1 + rest). A polynomial, so every lane agrees."""
    x = where(x > 700.0, 700.0, where(x < -700.0, -700.0, x))
    rounded = fma(x, _LOG2_E, _ROUNDER)
    k = rounded - _ROUNDER
    r = fma(k, -_LN2_LOW, fma(k, -_LN2_HIGH, x))
    r2, t = r * r, _TAYLOR
    r4 = r2 * r2
    low = fma(fma(fma(t[4], r, t[3]), r, t[2]), r2, r)
    middle = fma(fma(t[8], r, t[7]), r2, fma(t[6], r, t[5]))
    high = fma(fma(t[12], r, t[11]), r2, fma(t[10], r, t[9]))
    return as_exponent(rounded), fma(fma(high, r4, middle), r4 * r, low)


@inlined
def _logistic(net: Number) -> Number:
    """1 / (1 + e^-net)"""
    scale, rest = exp_parts(-1.0 * net)
    return 1.0 / fma(scale, rest, scale + 1.0)


@inlined
def activate(kind: int, shape: Matrix, net: Matrix, out: Matrix, slope: Matrix) -> None:
    """Overwrite `out` with f(net) and `slope` with f'(net). All three are (units, samples).

    `shape` holds a sigmoid's gain, lowest output and span. Softmax has no slope of a unit's own:
    see `through_softmax`.
    """
    if kind == SOFTMAX:
        _lower_to_zero(net, out)
    nets, outs, slopes = tiers(out if kind == SOFTMAX else net), tiers(out), tiers(slope)
    _activate(kind, shape, nets[0], outs[0], slopes[0])
    _activate(kind, shape, nets[1], outs[1], slopes[1])
    _activate(kind, shape, nets[2], outs[2], slopes[2])
    if kind == SOFTMAX:
        _share_out(out)


@inlined
def _activate(kind: int, shape: Matrix, nets: Matrix, out: Matrix, slope: Matrix) -> None:
    for j in range(nets.columns):
        net = nets[0, j]
        if kind == LINEAR:
            out[0, j] = net
            slope[0, j] = 1.0
        elif kind == RELU:
            out[0, j] = where(net < 0.0, 0.0, net)  # this way round, a NaN passes through
            slope[0, j] = where(net > 0.0, 1.0, 0.0)
        elif kind == LEAKY_RELU:
            out[0, j] = where(net > 0.0, net, LEAK * net)
            slope[0, j] = where(net > 0.0, 1.0, LEAK)
        elif kind == SIGMOID:
            o = _logistic(net)
            out[0, j] = o
            slope[0, j] = o * (1.0 - o)
        elif kind == STRETCHED:
            gain, low, span = shape[0, 0], shape[1, 0], shape[2, 0]
            o = _logistic(gain * net)
            out[0, j] = fma(span, o, low)
            slope[0, j] = gain * span * o * (1.0 - o)
        elif kind == TANH:  # o = (e^2net - 1) / (e^2net + 1), o' = 1 - o^2
            scale, rest = exp_parts(net + net)
            o = fma(scale, rest, scale - 1.0) / fma(scale, rest, scale + 1.0)
            out[0, j] = o
            slope[0, j] = 1.0 - o * o
        elif kind == SINE:
            out[0, j] = sin(net)
            slope[0, j] = cos(net)
        else:  # softmax, before its outputs are divided by their sum
            scale, rest = exp_parts(net)
            out[0, j] = fma(scale, rest, scale)
            slope[0, j] = 1.0


@inlined
def times_slopes(errors: Matrix, slope: Matrix) -> None:
    """Overwrite each unit's error with its delta."""
    deltas, slopes = tiers(errors), tiers(slope)
    _times(deltas[0], slopes[0])
    _times(deltas[1], slopes[1])
    _times(deltas[2], slopes[2])


@inlined
def _times(values: Matrix, factors: Matrix) -> None:
    for j in range(values.columns):
        values[0, j] = values[0, j] * factors[0, j]


@inlined
def largest(values: Matrix, sample: int) -> Number:
    top = values[0, sample]
    for j in range(1, values.rows):
        top = where(values[j, sample] > top, values[j, sample], top)
    return top


@inlined
def _lower_to_zero(net: Matrix, out: Matrix) -> None:
    """Softmax ignores a shift, and without one e^net would overflow."""
    for s in range(net.columns):
        top = largest(net, s)
        for j in range(net.rows):
            out[j, s] = net[j, s] - top


@inlined
def _share_out(out: Matrix) -> None:
    for s in range(out.columns):
        total = out[0, s]
        for j in range(1, out.rows):
            total = total + out[j, s]
        share = 1.0 / total
        for j in range(out.rows):
            out[j, s] = out[j, s] * share


@inlined
def through_softmax(out: Matrix, delta: Matrix) -> None:
    """Overwrite each error e_j in `delta` with o_j (e_j - sum_k o_k e_k)."""
    for s in range(out.columns):
        mean = out[0, s] * delta[0, s]
        for k in range(1, out.rows):
            mean = fma(out[k, s], delta[k, s], mean)
        for j in range(out.rows):
            delta[j, s] = out[j, s] * (delta[j, s] - mean)
