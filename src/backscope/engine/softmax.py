"""What softmax does across a layer's units. Matrices are (units, samples).

The forward pass takes the samples in packs, and then those that are left over.
"""

from backscope.compiler.compiling import inlined
from backscope.compiler.lanes import Number, fma, log, where
from backscope.compiler.matrix import Matrix, packed


@inlined
def lower_to_zero(net: Matrix, lowered: Matrix) -> None:
    """Softmax ignores a shift, and without one e^net would overflow."""
    _lower_to_zero(packed(net)[0], packed(lowered)[0])
    _lower_to_zero(packed(net)[1], packed(lowered)[1])


@inlined
def share_out(out: Matrix) -> None:
    _share_out(packed(out)[0])
    _share_out(packed(out)[1])


@inlined
def _lower_to_zero(net: Matrix, lowered: Matrix) -> None:
    for s in range(net.columns):
        top = _largest(net, s)
        for j in range(net.rows):
            lowered[j, s] = net[j, s] - top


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


@inlined
def find_surprises(net: Matrix, out: Matrix, surprise: Matrix) -> None:
    """Overwrite `surprise` with -ln(out), from `net`, which keeps its digits when `out` is tiny."""
    for s in range(out.columns):
        top, least = _largest(net, s), 0.0 - log(_largest(out, s))
        for k in range(out.rows):
            surprise[k, s] = top - net[k, s] + least


@inlined
def _largest(values: Matrix, sample: int) -> Number:
    top = values[0, sample]
    for j in range(1, values.rows):
        top = where(values[j, sample] > top, values[j, sample], top)
    return top
