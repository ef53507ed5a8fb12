"""The article's reported values, as medians over 100 samples."""

import numpy as np
import pytest

import backscope as bs
from backscope.examples import EXAMPLES, distance_from_reported

REPORTED = [name for name, example in EXAMPLES.items() if example.reported]


def paths(name):
    """Biases and weights at every step, as (samples, steps, neurons)."""
    runs = [bs.example(name, sample_seed=seed) for seed in range(100)]
    traces = np.array([run.trace(np.arange(run.steps + 1)) for run in runs])
    weights, biases = runs[0].start.shape.split(traces)
    return biases[0], weights[1][..., 0, :]


@pytest.mark.parametrize("name", REPORTED)
def test_end_values(name):
    distances = [distance_from_reported(name, bs.example(name, seed)) for seed in range(100)]
    assert np.median(distances) < 0.2
    assert distance_from_reported(name, bs.example(name)) < 0.065


def test_one_neurons_landmarks():
    biases, weights = (values[..., 0] for values in paths("one-neuron"))
    assert np.median((weights > 0).argmax(axis=1)) == pytest.approx(4, abs=2)
    assert np.median((weights > 1).argmax(axis=1)) == pytest.approx(16, abs=2)
    assert np.median(weights[:, 316]) == pytest.approx(1.84, abs=0.2)
    assert np.median(-biases[:, 316]) == pytest.approx(0.9, abs=0.2)


def test_two_neurons_landmarks():
    biases, _ = paths("two-neurons")
    assert np.median(biases.max(axis=1), axis=0) == pytest.approx([1.25, 0.14], abs=0.2)
    assert np.median(biases[..., 1].min(axis=1)) == pytest.approx(-2.16, abs=0.2)


def test_stuck_stays_stuck_until_the_rate_is_raised():
    stuck, raised = bs.example("stuck"), bs.example("stuck", learning_rate=0.03)
    assert stuck.network.weights[1][0, :2].sum() == pytest.approx(1.92, abs=0.2)
    assert raised.loss < 0.008 * raised.task.constant_loss < stuck.loss
    assert bs.example("four-neurons").loss < 0.008 * stuck.task.constant_loss


def test_the_xor_local_minimum():
    run = bs.example("xor-stuck")
    assert np.isclose(run.network.predict(run.data.x), 0.5, atol=1e-3).sum() == 2
