"""Explanations and stories."""

import re

import numpy as np
import pytest
import twin

import backscope as bs
from backscope.examples import EXAMPLES

SLOPE_AND_ORIGIN = {0: (0, 0), 1: (1, -1), 2: (1, 1), 3: (-1, 1), 4: (-1, -1)}


@pytest.mark.parametrize("seed", range(12))
def test_the_four_rules_predict_every_plain_update(seed):
    rng = np.random.default_rng(seed)
    weights, biases = rng.normal(size=5), rng.uniform(-4, 1, 5)
    start = bs.hinge(weights=weights, biases=biases, output_bias=[None, 0.3][seed % 2])
    data = bs.sample("sin(3*x)", points=30, seed=seed)
    options = {"optimizer": "sgd", "learning_rate": 0.003, "batch_size": 1, "scale": seed > 7}
    run = bs.train(start, data, steps=40, seed=seed, **options)
    for step in range(1, 41):
        told, before, after = bs.explain(run, step), run.at(step - 1), run.at(step)
        x, y = data.x[told.rows[0]], data.y[told.rows[0]]
        low, slopes = before.predict(x) < y, before.weights[1][0]
        expected = np.where(x > before.origins, np.where(low, 1, 3) + (slopes < 0), 0)
        np.testing.assert_array_equal(told.rules[0], expected)
        moved = np.sign([after.weights[1][0] - slopes, after.origins - before.origins]).T
        assert moved.tolist() == [list(SLOPE_AND_ORIGIN[rule]) for rule in expected]
        np.testing.assert_allclose(told.origin_moves, after.origins - before.origins, atol=1e-12)


def test_a_hinge_step_worked_by_hand():
    start = bs.hinge(weights=[0.5, 0.0, 2.0], biases=[-1.0, 0.0, -5.0])
    run = bs.train(start, bs.Data([3.0], [4.0]), steps=1, optimizer="sgd", learning_rate=0.1)
    told = bs.explain(run, 1)
    assert told.residuals.tolist() == [[3.0]]
    assert told.rules.tolist() == [[1, 0, 0]]
    np.testing.assert_allclose(told.slope_changes, [1.2, 1.8, 0])
    np.testing.assert_allclose(told.origin_moves, [-0.3, 0, 0])
    for words in "the residual is 3", "0.3 left", "at w = 0", "6 × 2 = +12":
        assert words in str(told)


@pytest.mark.parametrize("batch", [1, 5, 150])
def test_pulls_add_up_to_the_step(batch):
    start, data = twin.random_network([3, 4, 2], "tanh", "sigmoid"), twin.random_data(200, 3, 2)
    options = {"optimizer": "sgd", "learning_rate": 0.3, "halving": 4, "held_out": 0.2}
    run = bs.train(start, data, steps=9, batch_size=batch, **options)
    told = bs.explain(run, 7)
    np.testing.assert_array_equal(told.inputs, data.x[told.rows])
    np.testing.assert_allclose(told.layers[-1].out, twin.forward(run.at(6), told.inputs))
    np.testing.assert_array_equal(told.after.parameters, run.at(7).parameters)
    np.testing.assert_allclose(told.change, told.rate * told.pull, atol=1e-15)


def test_the_written_arithmetic_is_right():
    start, data = twin.random_network([2, 3, 2], "sigmoid", "tanh"), twin.random_data(4, 2, 2)
    text = str(bs.explain(bs.train(start, data, steps=3, batch_size=1), 2))
    rows = [re.split("  +", line) for line in text.splitlines() if re.search(r"\d\)? × ", line)]
    sums = [cell.split(" = ") for row in rows for cell in row if " = " in cell]
    sums += [row[1:] for row in rows if len(row) == 3]
    assert len(sums) == 5 + 12 + 5  # net inputs, pulls and deltas
    for working, result in sums:
        assert eval(working.replace("×", "*")) == pytest.approx(float(result), rel=2e-3, abs=1e-4)
    assert "Adam keeps running means" in text


def events(name, kind, **options):
    return [event for event in bs.story(bs.example(name, **options)).events if event.kind == kind]


def test_one_neuron_goes_right_then_left_then_settles():
    right, left, back, slow = events("one-neuron", "phase")
    assert "right" in right.text
    assert right.rules == (2,)
    assert "left" in left.text
    assert "(rule 1" in left.text
    assert back.rules == (1, 3)
    assert slow.step == pytest.approx(316, abs=60)
    assert events("one-neuron", "sign-change")[0].step == pytest.approx(4, abs=2)


def test_two_neurons_go_left_together_and_then_part():
    together, apart, *_, last = events("two-neurons", "phase")
    assert "neurons 1 and 2 go left" in together.text
    assert re.search("neuron 1 goes left.*neuron 2 goes right", apart.text)
    assert "settle" in last.text
    assert events("two-neurons", "parting")[0].reasons[0] == "b"


@pytest.mark.parametrize("sample_seed", [993, 1, 2, 3])
def test_stuck_coalesces_and_spread_does_not(sample_seed):
    (meeting,) = events("stuck", "coalescing", sample_seed=sample_seed)
    assert (meeting.neurons, meeting.rules) == ((0, 1), (1, 3))
    assert not events("spread", "coalescing", sample_seed=sample_seed)
    assert 1 in events("spread", "sign-change", sample_seed=sample_seed)[0].neurons


def test_spreads_second_neuron_avoids_the_first():
    assert "neuron 2 goes right, so it never meets neuron 1" in str(bs.story(bs.example("spread")))


def test_leaving_the_data_is_told():
    assert [event.neurons for event in events("dead-neuron", "leaving")] == [(1,), (0,)]


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("options", [{}, {"steps": 1}, {"learning_rate": 1e4}], ids=str)
def test_every_run_has_a_story_within_its_steps(name, options):
    run = bs.example(name, **options)
    story = bs.story(run)
    assert story.phases
    assert all(0 <= event.step <= event.last_step <= run.steps for event in story.events)
    assert "nan" not in str(story)


def test_a_story_says_only_what_happened():
    stuck = bs.example("stuck")
    third = stuck.network.origins_of(stuck.trace(np.arange(stuck.steps + 1)))[:, 2]
    assert f"neuron 3 goes right to {third.max():.1f} and then back" in str(bs.story(stuck))
    dead = bs.example("dead-neuron")
    weight, told = dead.network.weights[1][0, 0], str(bs.story(dead))
    assert dead.network.origins[1] == dead.start.origins[1]
    assert "neuron 1 settles" in told and "Neuron 2 never moves" in told
    assert f"it adds {weight:.3g} to the slope" in told and "slopes of" not in told
