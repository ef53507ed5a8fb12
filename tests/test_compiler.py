"""Our extensions of Numba, each by itself. If a release of Numba breaks one, this says which."""

import itertools

import llvmlite
import numba
import numpy as np
import pytest

from backscope.compiler import (
    atomics,
    cache,
    compiling,
    elementwise,
    lanes,
    matrix,
    products,
    tiles,
    transposing,
)
from backscope.compiler.compiling import kernel
from backscope.compiler.registers import Registers
from backscope.engine import layout
from backscope.methods.arithmetic import exp

RNG = np.random.default_rng(0)


def in_lanes(array):
    return array.view([("lanes", float, array.shape[-1:])])[..., 0]


def check_lanes():
    @numba.njit
    def work(numbers):
        m = matrix.whole(numbers)
        m[0, 0] = lanes.where(m[0, 0] > 0.0, lanes.fma(m[0, 0], m[1, 0], 1.0), m[1, 0] / 2.0)

    values = RNG.normal(size=(2, 16))
    expected = np.where(values[0] > 0, values[0] * values[1] + 1, values[1] / 2)
    work(in_lanes(values))
    np.testing.assert_allclose(values[0], expected)


def check_elementwise():
    formulas = elementwise.elementwise(lambda x, k: [x * k], lambda x, k: [exp(x) + k])

    @numba.njit
    def work(numbers, which):
        m = matrix.whole(numbers)
        formulas(which, (m,), (3.0,), (m,))

    values = RNG.normal(size=23)
    expected = np.exp(values) + 3
    work(values, 1)
    np.testing.assert_allclose(values, expected)


def check_products():
    assert len(products_of([(3, 3, 3)], np.float64)) == 1


def check_transposing():
    @numba.njit
    def work(table, places, into):
        transposing.pick_rows(matrix.whole(table), matrix.whole(places), 1, matrix.whole(into))

    for rows, columns in itertools.product([1, 3, 4, 7, 8, 13, 16, 37], repeat=2):
        table, places = RNG.normal(size=(50, rows)), RNG.permutation(50)[None]
        into = np.zeros((rows, columns), np.float32)
        work(table, places, into)
        np.testing.assert_array_equal(into, table[places[0, 1 : columns + 1]].T.astype("f"))


def check_atomics():
    @numba.njit
    def work(board):
        atomics.write(board, 1, 5)
        atomics.pause()
        return atomics.raise_to(board, 1, 5), atomics.raise_to(board, 1, 7), atomics.read(board, 1)

    assert work(np.zeros(2, np.int64)) == (False, True, 7)


def check_compiling():
    def tripled(x):
        return 3 * x

    for _ in "compiled", "read from disk":
        helper = compiling.inlined(tripled)
        assert numba.njit(lambda x: helper(x) + 1)(2) == 7  # noqa: B023


def products_of(sizes, precision):
    """For each (rows, terms, columns): a @ b, and then twice as much added to it."""

    @numba.njit
    def work(c, a, b, b_turned, spare, two):
        c, a, spare = matrix.whole(c), matrix.whole(a), matrix.whole(spare)
        products.set_product(c, a, matrix.whole(b))
        products.add_product(c, a, matrix.whole(b_turned).T, matrix.whole(two)[0, 0], True, spare)

    rng, results = np.random.default_rng(1), []
    for rows, terms, columns in sizes:
        a, b = (rng.normal(size=s).astype(precision) for s in ((rows, terms), (terms, columns)))
        fenced = np.full((rows + 2, columns), 7, precision)
        spare = np.zeros(terms * (columns + products.SPARE_COLUMNS), precision)
        work(fenced[1:-1], a, b, b.T.copy(), spare, np.array([2], precision))
        np.testing.assert_allclose(fenced[1:-1], 3 * a @ b, atol=3e3 * np.finfo(precision).eps)
        assert (fenced[[0, -1]] == 7).all()
        results.append(fenced.tobytes())
    return results


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_products_have_the_same_bits_with_any_registers(precision, monkeypatch):
    """LLVM makes a vector of any width from the registers that this processor has."""
    sizes = list(itertools.product([1, 2, 5, 7, 23, 53], [1, 7, 9, 131], [1, 3, 6, 31, 127, 161]))
    results = []
    for each in Registers(128, 32), Registers(256, 16), Registers(512, 32):
        for module in matrix, tiles:
            monkeypatch.setattr(module, "registers", lambda each=each: each)
        results.append(products_of(sizes, precision))
    assert results[0] == results[1] == results[2]


def check_layout():
    @numba.njit
    def note(layer, seen):
        seen[0] = 100 * seen[0] + layer.units

    each = layout.each_layer(note, backwards=True)
    table, seen = np.arange(2 * len(layout.Layer._fields)).reshape(2, -1), np.zeros(1)
    numba.njit(lambda table, seen: each(table, (seen,)))(table, seen)
    assert seen[0] == 100 * table[1, 1] + table[0, 1]


def doubled(x):
    return 2 * x


def check_cache():
    first, second = kernel(doubled), kernel(doubled)
    assert first(2) == second(2) == 4 and second.stats.cache_hits


@pytest.mark.parametrize(
    ("module", "check"),
    [
        (lanes, check_lanes),
        (elementwise, check_elementwise),
        (products, check_products),
        (transposing, check_transposing),
        (atomics, check_atomics),
        (compiling, check_compiling),
        (layout, check_layout),
        (cache, check_cache),
    ],
    ids=lambda each: each.__name__,
)
def test_this_numba_runs_our_extension(module, check):
    try:
        check()
    except Exception as error:
        raise AssertionError(
            f"{module.__name__} does not work with Numba {numba.__version__} and llvmlite "
            f"{llvmlite.__version__}. Mend it, or exclude that release in pyproject.toml."
        ) from error
