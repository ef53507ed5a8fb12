"""The lowest and highest error between two stops, kept while training at almost no cost.

The error is summed over a window of steps, so that one odd batch does not pass for a burst.
"""

from backscope.compiler.compiling import inlined
from backscope.compiler.lanes import Number, fma, fold, where
from backscope.compiler.matrix import Matrix, block, grouped


@inlined
def squared_error(out: Matrix, target: Matrix) -> Number:
    size = out.rows * out.columns
    outs, last_outs = grouped(block(out, 0, 1, size))
    targets, last_targets = grouped(block(target, 0, 1, size))
    total = 0.0 * out[0, 0]
    if outs.columns:
        sums = 0.0 * outs[0, 0]
        for j in range(outs.columns):
            misses = targets[0, j] - outs[0, j]
            sums = fma(misses, misses, sums)
        total = total + fold(sums)
    for j in range(last_outs.columns):
        miss = last_targets[0, j] - last_outs[0, j]
        total = fma(miss, miss, total)
    return total


@inlined
def keep_extremes(tally: Matrix, step: int, extremes: Matrix) -> None:
    """End a window. `extremes` holds the lowest, its step, the highest and its step."""
    error, tally[0, 0] = tally[0, 0], 0.0
    lower, higher = error < extremes[0, 0], error > extremes[2, 0]
    extremes[0, 0] = where(lower, error, extremes[0, 0])
    extremes[1, 0] = where(lower, step, extremes[1, 0])
    extremes[2, 0] = where(higher, error, extremes[2, 0])
    extremes[3, 0] = where(higher, step, extremes[3, 0])
