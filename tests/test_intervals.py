"""A fit's confidence intervals: against a search by brute force, and against the truth."""

import itertools

import numpy as np
import pytest
from scipy import stats

import backscope as bs
from backscope.brokenline import intervals


def ramps(x, kinks):
    return np.column_stack([np.ones_like(x), x, *(np.maximum(x - kink, 0) for kink in kinks)])


def table(rng, rows, kinks, slopes, noise):
    x = np.linspace(0, 10, rows)
    return x, ramps(x, kinks) @ [0, *np.diff(slopes, prepend=0)] + noise(rng, x)


def normal(rng, x):
    return rng.normal(0, 0.5, len(x))


def heavy(rng, x):
    return 0.35 * rng.standard_t(4, len(x))


def growing(rng, x):
    return rng.normal(0, 0.2 + 0.06 * x)


@pytest.mark.parametrize(
    ("rows", "kinks", "slopes", "noise"),
    [
        (8, [5.3], [0.2, 1.7], normal),
        (12, [5.3], [0.2, 1.7], normal),
        (20, [4.0], [1.0, -1.0], heavy),
        (60, [6.5], [1.2, 0.0], growing),
        (16, [3.0, 7.0], [1.5, -1.0, 2.0], normal),
    ],
)
def test_they_hold_the_truth_95_times_in_100(rows, kinks, slopes, noise):
    rng, held = np.random.default_rng(1), []
    for _ in range(700):
        line = bs.fit(*table(rng, rows, kinks, slopes, noise), len(kinks), effort=0)
        spans = line.intervals()
        low, high = np.vstack([spans.kinks, spans.slopes]).T
        held.append((low <= kinks + slopes) & (high >= kinks + slopes))
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize(("kinks", "slopes"), [([5.3], [0.2, 1]), ([3, 7], [1.5, -1, 2])])
@pytest.mark.parametrize("seed", range(3))
def test_the_ends_are_those_of_every_line_within_the_allowance(kinks, slopes, seed, monkeypatch):
    monkeypatch.setattr(intervals, "allowances", lambda *_: np.full(2 * len(kinks) + 1, 1.0))
    x, y = table(np.random.default_rng(seed), 25, kinks, slopes, normal)
    line, ends = bs.fit(x, y, len(kinks)), []
    sums = np.tril(np.ones(len(slopes)))  # of the ramps' weights, which are the slopes
    for places in itertools.combinations(
        np.linspace(0.5, 9.5, 2_000 // len(kinks) ** 4), len(kinks)
    ):
        if np.diff(places, prepend=0).min() > 0.45:
            design = ramps(x, places)
            weights, (sse,), *_ = np.linalg.lstsq(design, y)
            if (spare := line.sse + 1 - sse) > 0:
                variances = np.diag(sums @ np.linalg.inv(design.T @ design)[1:, 1:] @ sums.T)
                play = np.sqrt(spare * variances)
                ends += [[*places, *(sums @ weights[1:] + way * play)] for way in (-1, 1)]
    spans = line.intervals(seed=seed)
    found, searched = (
        np.vstack([spans.kinks, spans.slopes]),
        np.percentile(ends, [0, 100], axis=0).T,
    )
    assert (np.abs(found - searched) < 0.1 * np.diff(found)).all()


def test_a_straight_lines_is_students():
    x, y = table(np.random.default_rng(0), 3_000, [], [2.0], normal)
    theirs = stats.linregress(x, y)
    low, high = bs.fit(x, y, 0).intervals(0.9).slopes[0]
    assert (low + high) / 2 == pytest.approx(theirs.slope)
    assert high - low == pytest.approx(2 * 1.645 * theirs.stderr, rel=0.05)


def test_beside_an_outlier_they_are_of_the_printed_line():
    x = np.arange(60.0)
    y = (
        np.minimum(x, 20)
        - 0.5 * np.maximum(x - 40, 0)
        + np.random.default_rng(0).normal(0, 0.3, 60)
    )
    y[-1] = -30
    line = bs.fit(x, y)
    spans = line.intervals()
    low, high = np.vstack([spans.kinks, spans.slopes]).T
    printed = np.append(line.kinks, line.slopes)
    assert ((low < printed) & (printed < high)).all()
    assert low == pytest.approx([20, 40, 1, 0, -0.5], abs=1.5, rel=0)
    assert line.slopes == pytest.approx([1, 0, -0.5], abs=0.04)
    assert f"{line.sse:.5g}" in next(row for row in str(line).split("\n") if "recommended" in row)


def test_constraints_hold_within_them():
    x, y = table(np.random.default_rng(0), 40, [4, 7], [0, 1, 0.02], normal)
    line = bs.fit(x, y, 2, flat_first=True, through=(0, 0), monotone="increasing", min_points=12)
    spans = line.intervals()
    assert spans.slopes[0].tolist() == [0, 0] and spans.slopes.min() == 0
    assert x[11] <= spans.kinks[0, 0] < line.kinks[0] and spans.kinks[1, 1] <= x[-12]


def test_exact_data_gives_narrow_ones_and_too_few_rows_none():
    x = np.arange(30.0)
    spans = bs.fit(x, np.abs(x - 10.5), 1).intervals()
    assert np.vstack([spans.kinks, spans.slopes]) == pytest.approx(np.outer([10.5, -1, 1], [1, 1]))
    with pytest.raises(bs.InputError, match="leaves no noise"):
        bs.fit(x[:4], [0, 1, 1.5, 0], 1).intervals()


def test_the_figure_shows_them(tmp_path):
    line = bs.fit(*table(np.random.default_rng(0), 20, [5.3], [0.2, 1.7], normal), 1)
    axes = bs.plot(line, tmp_path / "fit.png", intervals=True).axes[0]
    lines = [each.get_segments() for each in axes.collections if hasattr(each, "get_segments")]
    slopes, bars = np.array(lines[0]), np.array(lines[1])
    spans, (runs, rises) = line.intervals(), np.diff(slopes, axis=1)[:, 0].T
    assert bars[..., 0] == pytest.approx(spans.kinks)
    assert rises / runs == pytest.approx(spans.slopes.ravel())


def test_a_keyword_that_fit_lacks_is_bad_input():
    with pytest.raises(bs.InputError, match="did you mean 'kinks'"):
        bs.fit([0, 1, 2], [0, 1, 0], kink=1)
    with pytest.raises(bs.InputError, match="no option 'view'"):
        bs.plot(bs.fit([0, 1, 2], [0, 1, 0]), view="loss")
