"""Losses, and the error that each sends back. Matrices are (outputs, samples)."""

from backscope.compiler.compiling import inlined
from backscope.compiler.lanes import Number, fma, log, magnitude, where
from backscope.compiler.matrix import Matrix
from backscope.engine.activations import SOFTMAX, exp_parts, largest

NAMES = ("squared", "half-squared", "absolute", "cross-entropy")
SQUARED, HALF_SQUARED, ABSOLUTE, CROSS_ENTROPY = range(len(NAMES))


@inlined
def errors(kind: int, out: Matrix, target: Matrix, share: Number, error: Matrix) -> None:
    """Overwrite `error` with -share * dE/d(out).

    For cross-entropy it is -share * dE/d(net), because the output's slope cancels.
    """
    if kind == SQUARED:
        share = 2.0 * share
    for k in range(out.rows):
        for s in range(out.columns):
            residual = target[k, s] - out[k, s]
            if kind == ABSOLUTE:
                residual = where(residual > 0.0, 1.0, where(residual < 0.0, -1.0, residual))
            error[k, s] = share * residual


@inlined
def costs(kind: int, out: Matrix, target: Matrix, cost: Matrix) -> None:
    """Overwrite `cost` with each output's term of a loss that is a function of the residual."""
    for k in range(out.rows):
        for s in range(out.columns):
            residual = target[k, s] - out[k, s]
            if kind == ABSOLUTE:
                cost[k, s] = magnitude(residual)
            else:
                cost[k, s] = (1.0 if kind == SQUARED else 0.5) * residual * residual


@inlined
def cross_entropies(
    activation: int, gain: Number, net: Matrix, out: Matrix, target: Matrix, cost: Matrix
) -> None:
    """Overwrite `cost` with -t ln(o), and for a sigmoid -(1 - t) ln(1 - o) too.

    Both are worked out from `net`, which keeps its digits when `out` saturates.
    """
    for s in range(out.columns):
        if activation == SOFTMAX:
            top, surprise = largest(net, s), 0.0 - log(largest(out, s))
            for k in range(out.rows):
                cost[k, s] = target[k, s] * (top - net[k, s] + surprise)
        else:
            for k in range(out.rows):
                z = gain * net[k, s]
                scale, rest = exp_parts(0.0 - magnitude(z))
                small = fma(scale, rest, scale)
                rounded = 1.0 + small
                log1p = log(rounded) + (small - (rounded - 1.0))
                cost[k, s] = where(z < 0.0, 0.0, z) - target[k, s] * z + log1p
