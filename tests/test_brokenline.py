"""What users of `fit` see: units, dates, awkward data, the choice of size and intervals."""

import numpy as np
import pandas as pd
import pytest

import backscope as bs


def noisy(seed=0, n=120, noise=0.1):
    """Kinks at 3 and 7, with slopes 1, -0.5 and 2."""
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, n)
    return x, np.interp(x, [0, 3, 7, 10], [0, 3, 1, 7]) + random.normal(0, noise, n)


def test_exact_kinks_between_points_are_recovered_and_no_more():
    x, y = noisy(n=400, noise=0)
    line = bs.fit(x, y, kinks=5, effort=0)
    assert line.kinks == pytest.approx([3, 7])
    assert line.slopes == pytest.approx([1, -0.5, 2])
    assert line.proved
    assert line.predict([-1, 11]) == pytest.approx([-1, 9])
    assert line.predict(3) == pytest.approx(3)


def test_the_order_of_rows_changes_no_bit():
    x, y = noisy()
    x, order = x.round(), np.random.default_rng(1).permutation(len(x))
    one, other = bs.fit(x, y, 4, effort=0), bs.fit(bs.Data(x[order], y[order]), kinks=4, effort=0)
    assert (one.sse, one.formula) == (other.sse, other.formula)


@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (1e9, 0), (1e-60, 0), (0.3, 1e6)])
def test_units_change_nothing(scale, shift):
    x, y = noisy()
    plain = bs.fit(x, y, 6, effort=0)
    moved = bs.fit(x * scale + shift, y * scale - shift, 6, effort=0)
    assert (moved.kinks - shift) / scale == pytest.approx(plain.kinks, rel=1e-6)
    assert moved.sse / scale**2 == pytest.approx(plain.sse, rel=1e-6)


@pytest.mark.parametrize("kind", ["int64", "uint64", "datetime64[ns]"])
def test_nanoseconds_keep_their_last_digit(kind):
    ticks = np.arange(100)
    x = (1_700_000_000_000_000_001 + ticks).astype(kind)
    line = bs.fit(x, np.abs(ticks - 40.5), 1)
    assert line.predict(x) == pytest.approx(np.abs(ticks - 40.5))


def test_a_tight_cluster_far_from_the_rest_is_still_resolved():
    x = np.append(np.arange(20) * 1e-9, [1e3, 2e3])
    line = bs.fit(x, np.append(np.abs(np.arange(20) - 7.5), [11.5, 11.5]), 2)
    assert line.kinks == pytest.approx([7.5e-9, 19e-9], rel=1e-6, abs=0)


def test_dates_give_dates_and_slopes_per_day():
    days = pd.Series(pd.date_range("2024-01-01", periods=120), name="day")
    line = bs.fit(days, 2.0 * np.abs(np.arange(120) - 31), 1, through=("2024-01-01", 62))
    assert line.kinks == np.datetime64("2024-02-01")
    assert line.slopes == pytest.approx([-2, 2])
    assert line.predict("2024-02-03") == pytest.approx(4)
    assert "at 2024-02-01:" in str(line)
    assert line.network.predict(days) == pytest.approx(line.predict(days), abs=1e-9)
    assert line.intervals(resamples=20).kinks.dtype.kind == "M"


def test_a_weight_counts_like_repeated_rows():
    x, y = noisy()
    w = np.random.default_rng(2).integers(0, 4, len(x))
    weighted, repeated = bs.fit(x, y, 3, sample_weight=w), bs.fit(x.repeat(w), y.repeat(w), 3)
    assert weighted.sse == pytest.approx(repeated.sse)
    assert weighted.kinks == pytest.approx(repeated.kinks)


def test_vanishing_weights_count_as_zero():
    x, y = noisy()
    faint = bs.fit(x, y, 3, sample_weight=np.where(x < 5, 1e-250, 1), monotone=True)
    assert faint.sse == pytest.approx(bs.fit(x[x >= 5], y[x >= 5], 3, monotone=True).sse)


@pytest.mark.parametrize("kinks", [None, 3])
@pytest.mark.parametrize(("slope", "x0", "y0"), [(0.3, 0, 1), (0, 0, 5), (3, 1e9, 0), (1, 0, 1e10)])
def test_straight_data_gets_no_kinks(kinks, slope, x0, y0):
    x = np.arange(50) / 7
    line = bs.fit(x + x0, slope * x + y0, kinks)
    assert line.slopes == pytest.approx([slope], rel=1e-5)
    assert line.proved


@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        ([2, 2, 2], [1, 2, 3], {}, "Every x is 2"),
        ([1, 2, 3, 3], [1, 2, 3, 4], {"kinks": 2}, "at most 1 kink,"),
        ([1, 2, 3], [1, np.nan, 3], {}, r"y\[1\] is missing"),
        ([[1, 2], [3, 4]], [1, 2], {}, "one x"),
        ([1, 2, 3], None, {}, "Give x and y"),
        ([1, 2, 3], [1, 2, 3], {"kinks": -1}, "whole number"),
        ([1, 2, 3], [1, 2, 3], {"sample_weight": [1, -1, 1]}, "negative"),
        ([1, 2, 3], [1, 2, 3], {"sample_weight": [0, 0, 0]}, "zero"),
        ([1, 2, 3], [1, 2, 3], {"sample_weight": [1, 1]}, "2 weights for 3 rows"),
        ([1, 2, 3], [1, 2, 3], {"min_points": 4}, "there are 3 rows"),
        (range(10), range(10), {"min_points": 5, "kinks": 2}, "5 rows a segment"),
        ([1, 2, 3], [1, 2, 3], {"through": 0}, "a point"),
        ([1, 2, 3], [1, 2, 3], {"monotone": "up"}, "increasing"),
        ([1, 2, 3], [1e200, 0, 3], {}, "rescale"),
    ],
)
def test_bad_input_names_its_cause(x, y, options, cause):
    with pytest.raises(bs.InputError, match=cause):
        bs.fit(x, y, **options)


def test_a_constraint_that_binds_is_not_called_proved():
    x, y = noisy()
    line = bs.fit(x, -y, 2, monotone=True)
    assert (line.slopes <= 0).all()
    assert not line.proved
    assert "Not proved" in str(line)
    assert bs.fit(x, y + x, 2, monotone="increasing").proved


def test_many_points_get_a_close_and_true_bound():
    x, y = noisy(n=20_000)
    line = bs.fit(x, y, 2, effort=0.01)
    truth = np.sum((y - np.interp(x, [0, 3, 7, 10], [0, 3, 1, 7])) ** 2)
    assert 0.95 * truth < line.lower_bound <= line.sse <= truth


def test_the_formula_and_the_network_draw_the_same_line():
    x, y = noisy()
    line = bs.fit(x * 1e4 - 2e4, y * 1e-3, 2)
    drawn = bs.sample(line.formula, domain=tuple(line.corners[[0, -1]]), points=50)
    assert drawn.y == pytest.approx(line.predict(drawn.x))
    assert line.network.predict(drawn.x) == pytest.approx(line.predict(drawn.x))
    assert line.network.origins[1:] == pytest.approx(line.kinks)
    assert np.abs(line.network.parameters).max() < 10


@pytest.mark.parametrize("seed", range(4))
def test_the_number_of_kinks_is_chosen(seed):
    x, y = noisy(seed)
    assert bs.fit(x, y, max_kinks=4).kinks == pytest.approx([3, 7], abs=0.2)
    assert len(bs.fit(x, x + np.random.default_rng(seed).normal(size=120)).kinks) == 0


@pytest.mark.parametrize("place", [0, 60, 119])
def test_an_outlier_gets_no_kinks(place):
    x, y = noisy()
    row = int(np.argsort(x)[place])
    y[row] -= 20
    line = bs.fit(x, y)
    assert line.choice.outliers == (row,)
    assert line.kinks == pytest.approx([3, 7], abs=0.5)
    assert line.sse == pytest.approx(np.sum(line.residuals**2))
    assert line.lower_bound <= bs.fit(x, y, 2).sse <= line.sse


@pytest.mark.parametrize(
    ("shape", "slopes"),
    [
        (lambda x: np.where(x < 70, 0.5 * x, 100 - 0.5 * x), [0.5, -0.5]),
        (lambda x: 5.0 * (x > 69), [0, 0]),
        (lambda x: 0.1 * x - 5 * (x > 69) + np.abs(x - 25), [-0.9, 1.1, 1.1]),
    ],
)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_jump_is_told_first_and_all_figures_are_of_one_line(shape, slopes, noise):
    x = np.arange(100)
    y = shape(x) + np.random.default_rng(0).normal(0, noise, 100)
    line = bs.fit(x, y)
    assert str(line).startswith("The data jumps: it has 1 jump (just before x = 70)")
    assert line.choice.jumps == (70,)
    assert np.delete(line.slopes, -2) == pytest.approx(slopes, abs=0.01)
    drawn = eval(line.formula, {"x": x, "relu": lambda u: np.maximum(u, 0)})
    assert line.sse == pytest.approx(np.sum((y - drawn) ** 2), abs=1e-12)
    assert line.choice.sizes[line.choice.recommended].sse == line.sse


@pytest.mark.parametrize(("slopes", "kinks"), [([1, -0.5, 2], 2), ([-2], 0), ([0, 3], 1)])
def test_the_formula_and_the_network_go_on_beyond_the_data(slopes, kinks):
    x = np.arange(20.0, 50)
    y = slopes[0] * x + np.maximum(x[:, None] - [30, 40][:kinks], 0) @ np.diff(slopes)
    line, far = bs.fit(x, y, kinks, flat_first=slopes[0] == 0), np.array([-1e4, 0, 25, 1e4])
    true = slopes[0] * far + np.maximum(far[:, None] - [30, 40][:kinks], 0) @ np.diff(slopes)
    drawn = eval(line.formula, {"x": far, "relu": lambda u: np.maximum(u, 0)})
    for values in line.predict(far), line.network.predict(far), drawn:
        assert values == pytest.approx(true, abs=1e-6)


def test_a_compact_date_is_a_day_and_not_a_year():
    days = np.arange("2020-01-01", "2020-01-11", dtype="datetime64[D]")
    line = bs.fit(days, np.arange(10.0), kinks=0)
    assert line.predict(["20200103", "2020-01-03"]) == pytest.approx([2, 2])
    with pytest.raises(bs.InputError, match="2024-01-31"):
        bs.fit(days, np.arange(10.0), kinks=0, through=("01/02/2020", 1))


@pytest.mark.parametrize("seed", range(6))
def test_a_row_beside_a_jump_is_no_outlier(seed):
    x = np.arange(60)
    line = bs.fit(
        x, np.where(x < 30, x / 2, 40 - x / 2) + np.random.default_rng(seed).normal(0, 0.3, 60)
    )
    assert (line.outliers, line.choice.jumps) == ((), (30,))
