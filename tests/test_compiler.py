"""Our extensions of Numba, each by itself. If a release of Numba breaks one, this says which."""

import llvmlite
import numba
import numpy as np
import pytest

from backscope.compiler import blas, cache, elementwise, lanes, matrix
from backscope.compiler.compiling import kernel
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


def check_blas():
    @numba.njit
    def work(numbers):
        m = matrix.whole(numbers)
        a, b, c = matrix.block(m, 0, 3, 3), matrix.block(m, 9, 3, 3), matrix.block(m, 18, 3, 3)
        blas.gemm(a, b.T, c, 1.0, 0.0)

    values = RNG.normal(size=(3, 3, 3))
    work(values.reshape(-1))
    np.testing.assert_allclose(values[2], values[0] @ values[1].T)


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
        (blas, check_blas),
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
