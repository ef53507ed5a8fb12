"""The matrix product, which is nearly all of the work.

The order of each sum depends on the shapes alone, never on the width of a number. That is why a
member of a sweep, trained again by itself, gets the same bits.
"""

from backscope.engine.blas import gemm
from backscope.engine.compiling import inlined
from backscope.engine.lanes import Number, fma, fold
from backscope.engine.matrix import Matrix, adjacent, grouped, packed


@inlined
def multiply(a: Matrix, b: Matrix, c: Matrix, scale: Number, add: bool, wide: bool) -> None:
    """c += scale * a @ b if `add`, and otherwise c = a @ b."""
    if wide:
        gemm(a, b, c, scale, 1.0 if add else 0.0)
    elif a.columns >= 8 and adjacent(a) and adjacent(b.T):
        _along_sums(a, b.T, c, scale, add)
    else:
        if c.columns == 1:  # lay the long side along the vector registers
            a, b, c = b.T, a.T, c.T
        if adjacent(b):
            (b_packs, b), (c_packs, c) = packed(b, 16), packed(c, 16)
            _across_sums(a, b_packs, c_packs, scale, add)
            (b_fours, b), (c_fours, c) = packed(b, 4), packed(c, 4)
            _across_sums(a, b_fours, c_fours, scale, add)
        _across_sums(a, b, c, scale, add)


@inlined
def _across_sums(a: Matrix, b: Matrix, c: Matrix, scale: Number, add: bool) -> None:
    """The textbook loops. Where `b` and `c` are packed, several sums advance at once."""
    for j in range(c.columns):
        for i in range(c.rows):
            total = a[i, 0] * b[0, j]
            for k in range(1, a.columns):
                total = fma(a[i, k], b[k, j], total)
            c[i, j] = fma(scale, total, c[i, j]) if add else total


@inlined
def _along_sums(a: Matrix, b: Matrix, c: Matrix, scale: Number, add: bool) -> None:
    """Each row of `a` times each row of `b`, four terms at once."""
    (a_fours, a_rest), (b_fours, b_rest) = grouped(a, 4), grouped(b, 4)
    for i in range(c.rows):
        for j in range(c.columns):
            totals = a_fours[i, 0] * b_fours[j, 0]
            for k in range(1, a_fours.columns):
                totals = fma(a_fours[i, k], b_fours[j, k], totals)
            total = fold(fold(totals))
            for k in range(a_rest.columns):
                total = fma(a_rest[i, k], b_rest[j, k], total)
            c[i, j] = fma(scale, total, c[i, j]) if add else total
