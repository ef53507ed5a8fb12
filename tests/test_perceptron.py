"""Threshold units, against brute force and published counts."""

import itertools
import json
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

import backscope as bs
from backscope.cli import main
from backscope.threshold.counting import regions

CUBE = np.array(list(itertools.product((0, 1), repeat=3)))


def check(unit, x, y):
    """The answer is its own proof, whichever way it goes."""
    x, y = np.asarray(x, float), np.asarray(y, bool)
    if unit.separable:
        np.testing.assert_array_equal(x @ unit.weights > unit.threshold, y)
        np.testing.assert_array_equal(unit.predict(x), y)
        return
    assert 2 <= len(unit.conflict) <= x.shape[1] + 2
    assert min(unit.conflict.values()) > 0
    signed = {row: times if y[row] else -times for row, times in unit.conflict.items()}
    for column in *x.T.tolist(), [1] * len(x):
        assert sum(times * Fraction(str(column[row])) for row, times in signed.items()) == 0


def test_every_three_input_function_agrees_with_a_search_over_weights():
    small = itertools.product(range(-2, 3), repeat=3)
    found = {tuple(CUBE @ w > t) for w in small for t in np.arange(-6.5, 7)}
    assert len(found) == 104
    for outputs in itertools.product((False, True), repeat=8):
        unit = bs.perceptron(outputs)
        assert unit.separable == (outputs in found)
        check(unit, CUBE, outputs)


@pytest.mark.parametrize("seed", range(12))
def test_any_rows_get_weights_or_a_proof(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rng.choice([9, 900]), rng.integers(1, 6)))
    y = x @ rng.normal(size=x.shape[1]) + rng.normal(0, seed % 2, len(x)) > 0.2
    x = (x.round(1) if seed % 3 == 0 else x) * 10.0 ** (seed - 6) + seed % 4 * 10.0 ** (seed - 3)
    unit = bs.perceptron(x, y)
    assert unit.separable or seed % 2 or seed % 3 == 0
    check(unit, x, y)


def test_sixteen_inputs():
    x = (np.arange(2**16)[:, None] >> np.arange(16)[::-1]) & 1
    larger = np.arange(2**16) >> 8 > np.arange(2**16) % 256  # needs weights from 1 to 128
    for y, separable in (larger, True), (x.sum(axis=1) % 2, False), (x.sum(axis=1) == 15, False):
        unit = bs.perceptron(y)
        assert unit.separable == separable
        check(unit, x, y)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a or b and not c", lambda a, b, c: a or (b and not c)),
        ("!(c | a) ^ b && 1", lambda a, b, c: (not (c or a)) != b),
        ("a -> b -> c", lambda a, b, c: not a or not b or c),
        ("x10 NAND x2 <-> x1", lambda x1, x2, x10: (not (x10 and x2)) == x1),
        ("a*b + ~c", lambda a, b, c: (a and b) or not c),
    ],
)
def test_expressions(text, meaning):
    assert bs.perceptron(text).truth.fires.tolist() == [bool(meaning(*row)) for row in CUBE]


def test_every_way_of_giving_a_table():
    rows, nand = CUBE[:4, 1:], [1, 1, 1, 0]
    ways = ["nand"], ["1 1 1 0"], [nand], [rows, nand], [np.c_[rows, nand]], [bs.Data(rows, nand)]
    for way in *ways, [dict(zip(map(tuple, rows), nand, strict=True))]:
        unit = bs.perceptron(*way)
        assert (unit.weights.tolist(), unit.threshold) == ([-1, -1], -1.5)
    assert "it gives yes when" in str(bs.perceptron([1, 2], ["no", "yes"]))
    assert dict(bs.perceptron([3, 1, 3], [0, 0, 1]).conflict) == {0: 1, 2: 1}
    check(bs.perceptron(rows, [0] * 4), rows, [0] * 4)
    assert bs.perceptron("1").threshold < 0 < bs.perceptron("false").threshold


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a and", "ends where an input"),
        ("a b", "has 'b' where an operator"),
        ("(a or b", r"or '\)'"),
        ("open('made', 'w')", "has '\\(' where an operator"),
        ("", "ends where an input"),
        ("011", "3 values"),
        ([0, 1, 2, 1], "each 0 or 1"),
        ([[0, 0], [1, 1], [2, 2]], "3 values"),
        ("(" * 900 + "a" + ")" * 900, "nested too deeply"),
        (" or ".join(f"x{i}" for i in range(40)), "limit is 16"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_tables_are_refused(table, cause):
    with pytest.raises(bs.InputError, match=cause):
        bs.perceptron(table)


def test_counts_are_the_published_ones():
    census = bs.threshold_functions(5)
    assert census.counts == (2, 4, 14, 104, 1_882, 94_572)  # OEIS A000609
    assert census.bounds[:4] == (2, 4, 14, 128)
    assert (regions(7, 4), regions(7, 3), regions(9, 2)) == (84, 44, 18)


@pytest.mark.parametrize("repeat", [False, True])
def test_training_is_the_textbook_algorithm(repeat):
    unit = bs.perceptron("a and (b or not c)")
    vectors = np.c_[CUBE, -np.ones(8)] * np.where(unit.truth.fires, 1, -1)[:, None]
    trail, made = [np.array([-20.0, 3, 9, 1])], []
    while (vectors @ trail[-1] <= 0).any():
        for vector in vectors:
            before = len(trail)
            while trail[-1] @ vector <= 0 and (repeat or len(trail) == before):
                trail.append(trail[-1] + vector)
            made += [len(trail) - before] * (len(trail) > before)
    learning = unit.train(repeat=repeat, start=trail[0])
    assert learning.ended == "converged"
    np.testing.assert_array_equal(learning.weights, trail)
    assert learning.repeats.tolist() == made
    assert (list(learning.predicted) == made) == repeat
    assert unit.train(repeat=repeat, start=trail[0], steps=3).ended == "out of steps"


def test_predicted_repeats_survive_decimal_ties():
    learning = bs.perceptron([[0.1], [-0.7]], [1, 0]).train(repeat=True, start=[-30.3, 0])
    assert learning.predicted[0] == 4  # three additions bring W . X to exactly 0
    assert learning.repeats.tolist() == list(learning.predicted)


def test_training_stops_on_inseparable_rows():
    learning = bs.perceptron("xor").train()
    assert (learning.ended, learning.steps) == ("cycled", 4)
    rng = np.random.default_rng(0)
    noisy = bs.perceptron(rng.normal(size=(60, 2)), rng.random(60) > 0.5).train(repeat=True)
    assert noisy.ended == "inseparable"
    assert "not separable" in str(noisy)


def test_xor_three_ways():
    found = bs.xor(seed=5)
    assert found.hidden.tolist() == [[0, 0], [0, 1], [1, 0], [0, 0]]
    w1, w2, theta = found.run.network.parameters
    for outputs in found.layered, found.sine, np.sin(CUBE[:4, 1:] @ [w1, w2] + theta):
        np.testing.assert_allclose(outputs, [0, 1, 1, 0], atol=0.1)


def test_the_drawn_boundary_is_the_units():
    from backscope.views.figures import panels

    learning = bs.perceptron("a and not b").train(start=[-3, 2.5, 1])
    for step in 0, 13, learning.steps:
        line, (w1, w2, theta) = panels(learning, step=step)[0].marks[1], learning.weights[step]
        np.testing.assert_allclose(w1 * line.x + w2 * line.y, theta, atol=1e-12)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["perceptron", "a or b", "--train", "--count", "3", "--out", ".", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["threshold"], facts["counts"][-1], facts["bounds"][-1]) == (0.5, 104, 128)
    assert facts["repeating"]["predicted"] == facts["repeating"]["repeats"]
    with Image.open("once.gif") as film:
        assert film.n_frames == facts["once"]["steps"] + 1
    (tmp_path / "gate.csv").write_text("p,q,out\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    assert main(["perceptron", "gate.csv", "--xor"]) == 0
    assert "4 rows conflict" in capsys.readouterr().out
    assert main(["perceptron"]) == 2
