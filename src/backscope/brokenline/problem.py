"""The data and constraints of a fit, as the kernels see them.

Rows with equal x become one point, and each point is thought of as two halves. A kink is a
*cut* between halves: cut 2i+1 is on point i, and cut 2i is somewhere in the gap before it.
A segment is the halves from one cut to the next.

Sums over a segment are merged from centred parts and never subtracted, so clustered x and
nearly exact fits lose nothing to cancellation.
"""

from typing import NamedTuple

from backscope.arrays import Floats, Ints
from backscope.compiler.compiling import inlined, kernel

# Of some points: weight, mean x, mean y, sum of w (x - mean x)^2, their line's slope, its error.
Sums = tuple[float, float, float, float, float, float]
NOTHING: Sums = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class Rules(NamedTuple):
    min_points: int
    flat_first: bool
    flat_last: bool
    direction: float  # 1 to rise, -1 to fall, 0 for either
    pin: int  # the point that the line must pass through, or -1
    pin_x: float
    pin_y: float


class Problem(NamedTuple):
    x: Floats  # (n,) increasing
    tree: Floats  # (2n, 6) Sums: row n + i is point i, and row i merges rows 2i and 2i + 1
    rows: Ints  # (n + 1,) how many rows come before each point
    rules: Rules


@inlined
def merged(a: Sums, b: Sums) -> Sums:
    """The sums of two sets of points together. One of them may be NOTHING."""
    weight = a[0] + b[0]
    share = b[0] / weight
    dx, dy, between = b[1] - a[1], b[2] - a[2], a[0] * share
    spread = a[3] + b[3] + between * dx * dx
    slope = (a[3] * a[4] + b[3] * b[4] + between * dx * dy) / spread if spread > 0 else 0.0
    off_a, off_b, off = a[4] - slope, b[4] - slope, dy - slope * dx
    error = a[5] + b[5] + a[3] * off_a * off_a + b[3] * off_b * off_b + between * off * off
    return weight, a[1] + share * dx, a[2] + share * dy, spread, slope, error


@inlined
def load(table: Floats, i: int) -> Sums:
    return table[i, 0], table[i, 1], table[i, 2], table[i, 3], table[i, 4], table[i, 5]


@inlined
def store(table: Floats, i: int, sums: Sums) -> None:
    for column in range(6):
        table[i, column] = sums[column]


@inlined
def half(tree: Floats, index: int) -> Sums:
    """The half point between cuts `index` and `index + 1`."""
    leaf = (len(tree) + index) >> 1
    return 0.5 * tree[leaf, 0], tree[leaf, 1], tree[leaf, 2], 0.0, 0.0, 0.0


@inlined
def between(tree: Floats, start: int, end: int) -> Sums:
    """The sums from one cut to a later one, in O(log n)."""
    sums = half(tree, start) if start & 1 else NOTHING
    if end & 1:
        sums = merged(sums, half(tree, end - 1))
    low, high = (len(tree) + start + 1) >> 1, (len(tree) + end) >> 1
    while low < high:
        if low & 1:
            sums = merged(sums, load(tree, low))
        if high & 1:
            sums = merged(sums, load(tree, high - 1))
        low, high = (low + 1) >> 1, high >> 1
    return sums


@kernel
def fill_tree(tree: Floats) -> None:
    """Overwrite the inner rows from the leaves."""
    for i in range(len(tree) // 2 - 1, 0, -1):
        store(tree, i, merged(load(tree, 2 * i), load(tree, 2 * i + 1)))


@kernel
def fill_sums(tree: Floats, starts: Ints, ends: Ints, sums: Floats) -> None:
    """Overwrite each row of `sums` with those between a start and its end."""
    for i in range(len(starts)):
        store(sums, i, between(tree, starts[i], ends[i]))
