"""Sweeps: each member is an ordinary run, however and wherever it was trained."""

import numpy as np
import pytest

import backscope as bs

CURVE = bs.sample("sin(2*x)", points=70)
LABELS = bs.Data(np.c_[CURVE.x, CURVE.y], (CURVE.x * 0.74).astype(int), classes=True)
GIVEN = bs.hinge(weights=[0.1, -0.1], biases=[0, -1])
SGD = {"optimizer": "sgd", "batch_size": 1}
CASES = {
    "hinge": (bs.hinge(4), CURVE, {"steps": 300, **SGD}),
    "orders": (GIVEN, CURVE, {"steps": 300, "batch_size": 3, "jitter": 0.1}),
    "momenta": (bs.mlp([1, 3, 1]), CURVE, {"steps": 200, "momentum": [0, 0.5], **SGD}),
    "wider": (bs.mlp([1, 17, 9, 1], activation="sigmoid"), CURVE, {"steps": 200, **SGD}),
    "softmax": (bs.mlp([2, 9, 3], activation="sine"), LABELS, {"steps": 40, "batch_size": "full"}),
    "blas": (bs.mlp([2, 500, 410, 3], activation="relu"), LABELS, {"steps": 3}),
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
