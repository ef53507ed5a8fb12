"""Sweeps: each member is an ordinary run, however and wherever it was trained."""

import numpy as np
import polars
import pytest
from needs import needs
from scipy.stats import binomtest

import backscope as bs

CURVE = bs.sample("sin(2*x)", points=70)
LABELS = bs.Data(np.c_[CURVE.x, CURVE.y], (CURVE.x * 0.74).astype(int), classes=True)
GIVEN = bs.hinge(weights=[0.1, -0.1], biases=[0, -1])
SGD = {"optimizer": "sgd", "batch_size": 1}
CASES = {
    "hinge": (bs.hinge(4), CURVE, {"steps": 300, **SGD}),
    "orders": (GIVEN, CURVE, {"steps": 300, "batch_size": 3, "jitter": 0.1}),
    "momenta": (bs.mlp([1, 3, 1]), CURVE, {"steps": 200, "momentum": [0, 0.5], **SGD}),
    "batched momenta": (bs.hinge(3), CURVE, {"steps": 99, "momentum": [0, 0.5], "batch_size": 9}),
    "depths": (
        bs.mlp([1, 3, 1]),
        CURVE,
        {"steps": 50, "depth": [1, 3], "learning_rate": [0.1, 0.01]},
    ),
    "wider": (bs.mlp([1, 17, 9, 1], activation="sigmoid"), CURVE, {"steps": 200, **SGD}),
    "softmax": (bs.mlp([2, 9, 3], activation="sine"), LABELS, {"steps": 40, "batch_size": "full"}),
    "blas": (bs.mlp([2, 500, 410, 3], activation="relu"), LABELS, {"steps": 3}),
    "halves": (
        bs.mlp([1, 30, 28, 1]),
        bs.sample("x", points=3_300),
        {"steps": 2, "batch_size": "full"},
    ),
    "until": (bs.mlp([1, 4, 1]), CURVE, {"until": 0.05, "steps": 900, "weight_decay": 1e-3}),
    "when done": (bs.hinge(2), CURVE, {"held_out": 0.3, "sample": 2, "width": [1, 3]}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_member_replays_to_the_last_bit(case):
    net, data, options = CASES[case]
    grid = bs.sweep(net, data, starts=37, **options)
    assert len(set(grid.losses)) > 30
    for member in 0, 17, 36, -1:
        run = grid.run(member)
        assert (run.loss, run.ended) == (grid.losses[member], grid.ended[member])
        assert run.steps == grid.columns()["steps"][member]


def test_results_depend_on_neither_workers_nor_company():
    many = bs.sweep(bs.hinge(3), CURVE, starts=600, steps=50, workers=3)
    few = bs.sweep(bs.hinge(3), CURVE, starts=3, steps=50, workers=1)
    np.testing.assert_array_equal(many.losses[:3], few.losses)


def test_divergence_touches_no_other_member():
    shape, options = bs.mlp([1, 3, 1], activation="linear"), {"steps": 300, "starts": 10, **SGD}
    mixed = bs.sweep(shape, CURVE, learning_rate=[5.0, 0.01], **options)
    alone = bs.sweep(shape, CURVE, learning_rate=0.01, **options)
    assert set(mixed.ended[:10]) == {"diverged"} == {mixed.run(3).ended}
    assert np.isinf(mixed.losses[:10]).all()
    np.testing.assert_array_equal(mixed.losses[10:], alone.losses)


def test_given_weights_stay_unless_varied():
    grid = bs.sweep(GIVEN, CURVE, starts=2, steps=9, vary={"biases[0][1]": [-1, -2, -3]})
    assert grid.dimensions == (3, 2)
    assert grid.run(5).start.biases[0].tolist() == [0, -3]
    assert grid.run(0).loss == bs.train(GIVEN, CURVE, steps=9).loss != grid.run(1).loss


def test_intervals_of_independent_runs_are_wilsons():
    grid = bs.sweep(bs.hinge(2), CURVE, starts=80, steps=30, learning_rate=[0.1, 0.05])
    bar = np.median(grid.losses)
    members, rates = grid.columns(bar), grid.rates("learning_rate", good_enough=bar)
    for row, rate in enumerate(rates["learning_rate"]):
        wins = int((grid.losses[members["learning_rate"] == rate] <= bar).sum())
        expected = wins / 80, *binomtest(wins, 80).proportion_ci(method="wilson")
        assert [rates[n][row] for n in ("success_rate", "low", "high")] == pytest.approx(expected)


def test_tables_read_back_exactly(tmp_path, monkeypatch):
    needs("pandas")
    monkeypatch.setattr("backscope.sweeps.grid._CSV_ROWS", 5)
    vary = {"weights[1][0, 1]": [0.1, 1 / 3], "learning_rate": [0.01, 9.0]}
    grid = bs.sweep(GIVEN, CURVE, starts=3, steps=300, vary=vary, **SGD)
    for table, choice in (grid, {}), (grid, {"rates": True}), (bs.endings(grid), {}):
        table.to_csv(tmp_path / "t.csv", **choice)
        read = polars.read_csv(tmp_path / "t.csv").to_dict(as_series=False)
        assert read == table.frame(**choice).to_dict("list")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vary": {"widht": [1]}}, "did you mean 'width'"),
        ({"vary": {"start": [1]}}, "no setting to vary"),
        ({"vary": {"weights": [1]}}, "fixed in this"),
        ({"vary": {"biases[0]": [1], "biases[0][1]": [2]}}, "overlaps"),
        ({"vary": {"biases[0][2]": [1]}, "width": [3, 2, 4]}, "There is no biases"),
        ({"vary": {"momentum": [0.1]}, "momentum": 0.5}, "given twice"),
        ({"learning_rate": []}, "must be a list"),
        ({"starts": 10**9}, "the limit is"),
        ({"executor": 4}, "must be a concurrent"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(bs.InputError, match=cause):
        bs.sweep(bs.hinge(3), CURVE, **options)


def test_another_sample_never_trains_on_a_held_out_row():
    table = bs.Data(CURVE.x, CURVE.y)
    grid = bs.sweep(bs.hinge(2), table, steps=1, held_out=0.3, sample=3)
    for run in map(grid.run, range(3)):
        seen, unseen = (set(run.data.x[rows]) for rows in (~run.task.held, run.task.held))
        assert len(seen) < 49
        assert len(unseen) == 21
        assert not seen & unseen


def test_a_truth_table_is_not_resampled():
    with pytest.raises(bs.InputError, match="truth table"):
        bs.sweep(bs.mlp([2, 2, 1]), bs.example("xor", steps=0).data, sample=2)
