"""No history, picture or story hides a burst of the loss. The truth is the loss at every step."""

import dataclasses

import numpy as np
import pytest
from scipy.signal import find_peaks

import backscope as bs
from backscope.training.bursts import unknown_extremes

X = np.linspace(-1, 1, 20)
EDGE = {"scale": False, "loss": "half-squared", "optimizer": "sgd", "learning_rate": 0.1}


def edge_of_stability(steps=30_000):
    data = bs.Data(X, 16 * X**5 - 20 * X**3 + 5 * X)
    return bs.train(bs.mlp([1, 32, 1], init="glorot"), data, batch_size="full", steps=steps, **EDGE)


def every_loss(run):
    machine, losses = run.task.machine(), []
    for machine.parameters[:] in run.trace(np.arange(run.steps + 1)):
        losses.append(float(run.task.loss(machine)))
    return np.array(losses)


@pytest.fixture(scope="module")
def edge():
    return edge_of_stability()


def test_each_burst_is_in_the_history_the_picture_and_the_story(edge, tmp_path):
    truth = every_loss(edge)
    tops = find_peaks(truth, prominence=0.3, distance=200)[0]
    assert len(tops) > 15 and set(tops) <= set(edge.history.steps)
    np.testing.assert_array_equal(edge.history.losses, truth[edge.history.steps])
    drawn = bs.plot(edge, tmp_path / "l.png", view="loss").axes[0].collections[0].get_segments()[0]
    assert len(find_peaks(10 ** drawn[:, 1], prominence=0.3)[0]) == len(tops)
    story = bs.story(edge)
    assert f"{len(tops)} times, as high as {truth.max():.3g} at step {truth.argmax():,}" in str(
        story
    )
    assert not any("stays near" in each.text and each.last_step > tops[0] for each in story.events)


def test_they_survive_saving_resuming_and_a_file_without_extremes(edge, tmp_path):
    bs.save(edge_of_stability(13_000), tmp_path / "run.npz")
    resumed = bs.resume(bs.resume(bs.load(tmp_path / "run.npz"), 4_321), 12_679)
    unknown = dataclasses.replace(edge, extremes=unknown_extremes(len(edge.checkpoints)))
    tops = set(edge.history.steps[edge.history.losses > 0.5])
    for run in resumed, unknown:
        assert tops <= set(run.history.steps)


def test_a_classifier_in_small_batches():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(96, 2))
    data = bs.Data(x, x[:, 0] * x[:, 1] > 0)
    run = bs.train(bs.mlp([2, 8, 1]), data, learning_rate=0.15, batch_size=32, steps=8_000)
    truth, late = every_loss(run)[500:], run.history.steps >= 500
    assert run.regular_history.losses[run.regular_history.steps >= 500].max() < 0.6 * truth.max()
    assert run.history.losses[late].max() > 0.8 * truth.max()


def test_a_calm_run_has_none_and_a_long_one_keeps_little():
    run = bs.example("xor", steps=3_000_000)
    assert run.history is run.regular_history and "burst" not in str(bs.story(run))
    assert run.extremes.nbytes < 20_000
