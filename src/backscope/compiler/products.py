"""The matrix product, which is nearly all of the work.

The order of each sum depends on the shapes alone, never on the width of a number. That is why a
member of a sweep, trained again by itself, gets the same bits.
"""

from backscope.compiler.blas import gemm
from backscope.compiler.compiling import inlined, pasted
from backscope.compiler.lanes import Number, fma, fold
from backscope.compiler.matrix import Matrix, adjacent, grouped, packed


@pasted
def set_product(c: Matrix, a: Matrix, b: Matrix, wide: int) -> None:
    """c = a @ b. A `wide` product goes to BLAS."""
    add_product(c, a[0, 0], a, b, False, wide)  # the scale is not used


@inlined
def add_product(c: Matrix, scale: Number, a: Matrix, b: Matrix, add: bool, wide: int) -> None:
    """c += scale * a @ b if `add`, and otherwise c = a @ b."""
    if wide and add:
        gemm(a, b, c, scale, 1.0)
    elif wide:
        gemm(a, b, c, 1.0, 0.0)
    elif a.columns >= 8 and adjacent(a) and adjacent(b.T):
        _along_sums(a, b.T, c, scale, add)
    else:
        if c.columns == 1:  # lay the long side along the vector registers
            a, b, c = b.T, a.T, c.T
        if adjacent(b):
            (b_packs, b), (c_packs, c) = packed(b, 16), packed(c, 16)
            done = _four_rows(a, b_packs, c_packs, scale, add)
            _across_sums(a, b_packs, c_packs, scale, add, done)
            (b_fours, b), (c_fours, c) = packed(b, 4), packed(c, 4)
            _across_sums(a, b_fours, c_fours, scale, add, 0)
        _across_sums(a, b, c, scale, add, 0)


@inlined
def transposed(m: Matrix, spare: Matrix, uses: int) -> Matrix:
    """`m.T`: copied into `spare` if whole packs, each used `uses` times, will repay the copy."""
    if m.rows < 16 or m.columns == 1 or uses < 10:
        return m.T
    for i in range(m.columns):
        for j in range(m.rows):
            spare[i, j] = m[j, i]
    return spare


@inlined
def _across_sums(a: Matrix, b: Matrix, c: Matrix, scale: Number, add: bool, first: int) -> None:
    """The textbook loops. Where `b` and `c` are packed, several sums advance at once."""
    for j in range(c.columns):
        for i in range(first, c.rows):
            total = a[i, 0] * b[0, j]
            for k in range(1, a.columns):
                total = fma(a[i, k], b[k, j], total)
            c[i, j] = fma(scale, total, c[i, j]) if add else total


@inlined
def _four_rows(a: Matrix, b: Matrix, c: Matrix, scale: Number, add: bool) -> int:
    """The same for four rows at once, which share each load of `b`. Returns the rows done."""
    rows: int = c.rows - c.rows % 4
    for j in range(c.columns):
        for i in range(0, rows, 4):
            x = b[0, j]
            p, q, r, s = a[i, 0] * x, a[i + 1, 0] * x, a[i + 2, 0] * x, a[i + 3, 0] * x
            for k in range(1, a.columns):
                x = b[k, j]
                p, q = fma(a[i, k], x, p), fma(a[i + 1, k], x, q)
                r, s = fma(a[i + 2, k], x, r), fma(a[i + 3, k], x, s)
            if add:
                p, q = fma(scale, p, c[i, j]), fma(scale, q, c[i + 1, j])
                r, s = fma(scale, r, c[i + 2, j]), fma(scale, s, c[i + 3, j])
            c[i, j], c[i + 1, j], c[i + 2, j], c[i + 3, j] = p, q, r, s
    return rows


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
