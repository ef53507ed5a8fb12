"""Runs: replay, endings, defaults and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
import twin

import backscope as bs

CURVE = bs.sample("sin(2*x)", points=50)
XOR = bs.Data([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
SETTINGS = [
    {},
    {"optimizer": "sgd", "momentum": 0.5, "batch_size": 7, "held_out": 0.2},
    {"learning_rate": 0.01, "batch_size": 1, "weight_decay": 0.01, "shuffle": False},
]


@pytest.mark.parametrize("options", SETTINGS, ids=str)
@pytest.mark.parametrize("width", [3, 900])
def test_any_step_is_what_a_shorter_run_ends_on(options, width):
    shape = bs.mlp([1, width, 1])
    run = bs.train(shape, CURVE, steps=1_000, **options)
    for step in (0, 1, 33, 777, 1_000):
        shorter = bs.train(shape, CURVE, steps=step, **options)
        assert shorter.steps == step
        np.testing.assert_array_equal(run.at(step).parameters, shorter.network.parameters)
        np.testing.assert_array_equal(
            run.trace([0, step, 1_000][step == 0 : 3 - step // 1_000])[int(step > 0)],
            shorter.network.parameters,
        )


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_resuming_is_the_same_as_never_stopping(options, tmp_path):
    shape = bs.mlp([1, 5, 1])
    bs.save(bs.train(shape, CURVE, steps=333, **options), tmp_path / "run.npz")
    resumed = bs.resume(bs.load(tmp_path / "run.npz"), steps=667)
    unbroken = bs.train(shape, CURVE, steps=1_000, **options)
    np.testing.assert_array_equal(resumed.states[-1], unbroken.states[-1])
    np.testing.assert_array_equal(resumed.history, unbroken.history)


def test_the_seed_decides_the_run():
    a, b, c = (bs.train(bs.mlp([1, 4, 1]), CURVE, steps=50, seed=seed) for seed in (1, 1, 2))
    assert a.loss == b.loss != c.loss


def test_each_pass_takes_every_row_once_in_a_new_order():
    run = bs.train(bs.hinge(2), CURVE, passes=2, batch_size=16)
    batches = [bs.explain(run, step).rows for step in range(1, run.steps + 1)]
    assert list(map(len, batches)) == [16, 16, 16, 2] * 2
    first, second = np.concatenate(batches).reshape(2, 50).tolist()
    assert sorted(first) == sorted(second) == list(range(50))
    assert first != second


def test_a_long_run_keeps_few_checkpoints():
    run = bs.example("stuck", steps=20_000_000)
    assert len(run.checkpoints) < 400
    assert run.loss > 0.01 * run.task.constant_loss  # the article's run is still stuck


def test_losses_are_in_the_users_units():
    rng = np.random.default_rng(0)
    x, y = rng.normal(5, 3, (40, 2)), rng.normal(size=(40, 2)) * [1e3, 1e-2]
    for loss, cost in ("squared", np.square), ("absolute", np.abs):
        run = bs.train(bs.mlp([2, 3, 2]), bs.Data(x, y), steps=20, held_out=0.25, loss=loss)
        costs, held = cost(run.network.predict(x) - y).sum(axis=1), run.task.held
        assert held.sum() == 10
        assert run.loss == pytest.approx(costs[~held].mean())
        assert run.held_out_loss == pytest.approx(costs[held].mean())
        np.testing.assert_allclose(run.network.x_scaling.offset, x[~held].mean(axis=0))


def test_frozen_parameters_stay():
    start = twin.random_network([1, 3, 1], "tanh", "linear")
    run = bs.train(start, CURVE, steps=30, frozen=["weights[0]", "biases[0][1]"], weight_decay=0.1)
    moved = run.network.with_parameters(run.network.parameters != start.parameters)
    assert not moved.weights[0].any()
    assert moved.biases[0].tolist() == [1, 0, 1]
    assert moved.weights[1].all()


def test_until_ends_the_run():
    run = bs.train(bs.mlp([2, 4, 1]), XOR, steps=10**6, until=0.01)
    assert run.ended == "converged"
    assert run.loss <= 0.01 < run.history[-3]


def test_divergence_keeps_what_came_before():
    data, options = bs.Data(range(200), range(0, 400, 2)), {"optimizer": "sgd", "batch_size": 1}
    start = bs.mlp(weights=[[[0.1]]])
    run = bs.train(start, data, steps=10**12, learning_rate=0.001, **options)
    assert run.ended == "diverged"
    assert np.isfinite(run.history).all()
    assert run.loss == pytest.approx(np.mean((run.network.predict(data.x) - data.y) ** 2))
    shorter = bs.train(start, data, steps=run.steps, learning_rate=0.001, **options)
    assert (shorter.ended, shorter.loss) == ("out of steps", run.loss)
    with pytest.raises(bs.InputError, match="diverged"):
        bs.resume(run, 10)


def test_ctrl_c_hands_back_the_steps_so_far():
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(bs.Interrupted) as caught:
        bs.train(bs.mlp([1, 30, 30, 1]), CURVE, steps=10**9, progress=interrupt)
    run = caught.value.run
    assert run.ended == "interrupted"
    assert run.loss == bs.train(bs.mlp([1, 30, 30, 1]), CURVE, steps=run.steps).loss


@pytest.mark.parametrize("shape", [bs.hinge(6), bs.mlp([1, 12, 1])], ids=str)
@pytest.mark.parametrize(("offset", "size"), [(0, 1), (1e9, 1e-6), (-3e4, 1e12)])
def test_defaults_fit_in_any_units(shape, offset, size):
    data = bs.sample("sin(2*x) + 5", points=200)
    run = bs.train(shape, bs.Data(data.x + offset, data.y * size))
    assert (
        np.mean((run.network.predict(data.x + offset) / size - data.y) ** 2) < 0.01 * data.y.var()
    )


@pytest.mark.parametrize("labels", [["cat", "dog"], [0, 1], [3, 5, 9], ["a", "b", "c", "d"]])
def test_defaults_classify(labels):
    x = np.random.default_rng(0).normal(size=(600, 2))
    turn = (np.arctan2(*x.T) / np.pi + 1) / 2
    y = np.array(labels)[(turn * len(labels)).astype(int)]
    outputs = len(labels) if len(labels) > 2 else 1
    network = bs.train(bs.mlp([2, 8, outputs]), bs.Data(x[:400], y[:400])).network
    assert np.mean(network.predict(x[400:]) == y[400:]) > 0.93
    chances = network.probabilities(x)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_array_equal(np.array(labels)[chances.argmax(axis=1)], network.predict(x))


@pytest.mark.parametrize("neurons", [30, 31, 100])
def test_more_hinge_neurons_never_fit_worse_from_a_fitted_start(neurons):
    run = bs.train(bs.hinge(neurons, init="fitted"), bs.sample("sin(20*x)"))
    assert run.loss < 0.012 * run.task.constant_loss


def test_defaults_do_not_learn_noise_by_heart():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1_200, 6))
    y = x[:, 0] + rng.normal(size=1_200)
    run = bs.train(bs.mlp([6, 32, 1]), bs.Data(x[:200], y[:200]))
    assert run.ended == "stopped early"
    assert np.mean((run.network.predict(x[200:]) - y[200:]) ** 2) < 1.3


def test_a_trained_network_keeps_its_scaling_and_can_shed_it():
    data = bs.Data(CURVE.x * 50 + 1e3, CURVE.y * 7 + 3)
    for shape in bs.hinge(3), bs.mlp([1, 3, 1]):
        network = bs.train(shape, data, steps=100).network
        for scale in None, False:
            again = bs.train(network, data.take(np.arange(9)), steps=0, scale=scale).network
            np.testing.assert_allclose(again.predict(data.x), network.predict(data.x))
            assert bool(again.x_scaling) == (scale is None)


def test_a_frames_columns_are_matched_by_name():
    frame = pd.DataFrame({"a": [0.0, 1, 2], "b": [5.0, 3, 9], "y": [1.0, 2, 4]})
    network = bs.train(bs.mlp([2, 2, 1]), bs.Data(frame[["a", "b"]], frame["y"]), steps=5).network
    np.testing.assert_array_equal(
        network.predict(frame[["y", "b", "a"]]), network.predict(frame.values[:, :2])
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bs.Data([1, np.nan], [1, 2]), r"x\[1\] is missing"),
        (lambda: bs.Data([1, 2], [1, np.inf]), r"y\[1\] is infinite"),
        (lambda: bs.Data([1, 2], ["a", None]), r"y\[1\] is missing"),
        (lambda: bs.Data([1, 2, 3], ["a", np.nan, "b"]), r"y\[1\] is missing"),
        (lambda: bs.Data([1, 2], [1.5, "2.5"]), "mixes numbers with text"),
        (lambda: bs.Data(np.ma.masked_less([1, 2], 2), [1, 2]), "masked"),
        (lambda: bs.story(bs.hinge(2)), "takes a run"),
        (lambda: bs.Data([1, 2], [1]), "2 rows, but y has 1"),
        (lambda: bs.Data([], []), "no rows"),
        (lambda: bs.Data([[1, 2], [3]], [1, 2]), "differ in length"),
        (lambda: bs.Data(["a", "b"], [1, 2]), "must hold numbers"),
        (lambda: bs.hinge(0), "1 or more"),
        (lambda: bs.hinge(weights=[1, 2], biases=[1]), "2 weights and 1 biases"),
        (lambda: bs.mlp([2, 3, 1], activation="rleu"), "did you mean 'relu'"),
        (lambda: bs.mlp([10**6, 10**6]), "limit"),
        (lambda: bs.mlp(weights=[np.ones((3, 2)), np.ones((1, 2))]), r"weights\[1\] has shape"),
        (lambda: bs.train(bs.hinge(2), XOR), "takes 1 input, but the data has 2"),
        (lambda: bs.train(bs.mlp([1, 3]), CURVE), "3 outputs"),
        (lambda: bs.train(bs.hinge(2), CURVE, learning_rate=-1), "learning rate"),
        (lambda: bs.train(bs.hinge(2), CURVE, learningrate=1), "did you mean 'learning_rate'"),
        (lambda: bs.train(bs.hinge(2), CURVE, steps=1, passes=1), "not both"),
        (lambda: bs.train(bs.hinge(2), CURVE, steps=2.5), "whole number"),
        (lambda: bs.train(bs.hinge(2), CURVE, loss="cross-entropy"), "softmax output or a sigmoid"),
        (lambda: bs.train(bs.hinge(2), CURVE, optimizer="adam", momentum=0.9), "momentum"),
        (lambda: bs.train(bs.hinge(2), CURVE, frozen="biases[0][7]"), "no biases"),
        (lambda: bs.train(bs.hinge(2), CURVE, held_out=0.999), "leaves none"),
        (lambda: bs.example("one-neuron").at(801), "0 to 800"),
        (lambda: bs.example("stukc"), "did you mean 'stuck'"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(bs.InputError, match=message):
        call()


def test_replays_of_long_data_do_not_disturb_each_other():
    data = bs.sample("x", points=25_000)
    runs = [bs.train(bs.mlp([1, 1]), data, passes=3, batch_size=99, seed=seed) for seed in (0, 1)]
    machines = [run.descent_at(step).machine for run in runs for step in (5, 400)]
    for step in 450, 700:
        for index, machine in enumerate(machines):
            machine.advance([step])
            np.testing.assert_array_equal(machine.parameters, runs[index // 2].at(step).parameters)


def test_a_pickled_run_replays_to_the_same_bits():
    run = bs.train(bs.mlp([1, 3, 1]), CURVE, optimizer="sgd", steps=100)
    copy = pickle.loads(pickle.dumps(run))
    np.testing.assert_array_equal(copy.at(37).parameters, run.at(37).parameters)
