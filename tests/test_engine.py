"""The engine against finite differences, PyTorch and published numbers."""

import os
import subprocess
import sys

import numpy as np
import pytest
import twin
from needs import needs
from threadpoolctl import threadpool_info, threadpool_limits

import backscope as bs
from backscope.engine import specialising
from backscope.threads import in_threads

STRETCHED = bs.sigmoid(gain=1.7, low=-0.5, high=2.0)
HIDDEN = ["relu", "leaky-relu", "sigmoid", STRETCHED, "tanh", "sine", "linear"]
ENDS = [
    *((output, "squared") for output in [*HIDDEN, "softmax"]),
    ("sigmoid", "half-squared"),
    ("linear", "absolute"),
    ("softmax", "absolute"),
    ("sigmoid", "cross-entropy"),
    (bs.sigmoid(gain=2.5), "cross-entropy"),
    ("softmax", "cross-entropy"),
]
OPTIMIZERS = [
    {"optimizer": "sgd"},
    {"optimizer": "sgd", "momentum": 0.8, "weight_decay": 0.01},
    {"optimizer": "adam", "weight_decay": 0.01},
]


@pytest.mark.parametrize("hidden", HIDDEN, ids=str)
@pytest.mark.parametrize(("output", "loss"), ENDS, ids=str)
def test_a_step_follows_the_finite_difference_gradient(hidden, output, loss):
    start, data = twin.random_network([3, 5, 4, 3], hidden, output), twin.random_data(11, 3, 3)
    run = bs.train(start, data, steps=1, optimizer="sgd", learning_rate=1.0, loss=loss)

    def at(nudge):
        return twin.loss(start.with_parameters(start.parameters + nudge), data.x, data.y, loss)

    slopes = [(at(nudge) - at(-nudge)) / 2e-6 for nudge in 1e-6 * np.eye(start.shape.count)]
    np.testing.assert_allclose(start.parameters - run.network.parameters, slopes, atol=1e-7)
    assert run.history[0] == pytest.approx(at(0), rel=1e-12)


def pytorch_steps(start, data, steps, batch, loss, optimizer, **settings):
    torch = needs("torch")
    weights = [torch.tensor(np.array(w), requires_grad=True) for w in start.weights]
    biases = [torch.tensor(np.array(b), requires_grad=True) for b in start.biases]
    kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[optimizer]
    stepper = kind(weights + biases, lr=0.02, **settings)
    functions = {
        "relu": torch.relu,
        "leaky-relu": torch.nn.functional.leaky_relu,
        "tanh": torch.tanh,
        "sine": torch.sin,
        "linear": lambda net: net,
        "softmax": lambda net: net.softmax(dim=1),
    }
    batches = list(zip(*(torch.tensor(a).split(batch) for a in (data.x, data.y)), strict=True))
    for step in range(steps):
        out, y = batches[step % len(batches)]
        for w, b, f in zip(weights, biases, start.shape.activations, strict=True):
            net = out @ w.T + b
            logistic = f.low + (f.high - f.low) * torch.sigmoid(f.gain * net)
            out = logistic if f.name == "sigmoid" else functions[f.name](net)
        if loss == "cross-entropy" and f.name == "softmax":
            total = torch.nn.functional.cross_entropy(net, y, reduction="sum")
        elif loss == "cross-entropy":
            total = torch.nn.functional.binary_cross_entropy(out, y, reduction="sum")
        elif loss == "absolute":
            total = (out - y).abs().sum()
        else:
            total = (out - y).square().sum() / (2 if loss == "half-squared" else 1)
        stepper.zero_grad()
        (total / len(y)).backward()
        stepper.step()
        yield [value.detach().numpy() for value in weights + biases]


def check_against_pytorch(start, data, batch, loss, settings, steps=9):
    options = {"steps": steps, "batch_size": batch, "learning_rate": 0.02, "shuffle": False}
    run = bs.train(start, data, loss=loss, **options, **settings)
    for step, theirs in enumerate(pytorch_steps(start, data, steps, batch, loss, **settings), 1):
        network = run.at(step)
        for ours, expected in zip(network.weights + network.biases, theirs, strict=True):
            np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("settings", OPTIMIZERS, ids=str)
@pytest.mark.parametrize("hidden", HIDDEN, ids=str)
@pytest.mark.parametrize(("output", "loss"), ENDS[-7:], ids=str)
def test_every_step_matches_pytorch(settings, hidden, output, loss):
    start = twin.random_network([3, 5, 3], hidden, output)
    check_against_pytorch(start, twin.random_data(11, 3, 3), 4, loss, settings)


@pytest.mark.parametrize("settings", OPTIMIZERS, ids=str)
@pytest.mark.parametrize("batch", [1, 3, 16, 70, 300])
@pytest.mark.parametrize(
    "sizes",
    [[1, 1], [2, 21, 9, 1], [40, 37, 33, 7], [1, 1100, 1], [9, 1, 17], [3, 500, 410, 2]],
    ids=str,
)
def test_every_kind_of_product_matches_pytorch(settings, batch, sizes):
    start, data = (
        twin.random_network(sizes, "tanh", "linear"),
        twin.random_data(301, *sizes[:: len(sizes) - 1]),
    )
    check_against_pytorch(start, data, batch, "half-squared", settings, steps=3)


def test_mazurs_worked_example():
    start = bs.mlp(
        weights=[[[0.15, 0.20], [0.25, 0.30]], [[0.40, 0.45], [0.50, 0.55]]],
        biases=[[0.35, 0.35], [0.60, 0.60]],
        activation="sigmoid",
        output="sigmoid",
    )
    data = bs.Data([[0.05, 0.10]], [[0.01, 0.99]])
    options = {"optimizer": "sgd", "learning_rate": 0.5, "loss": "half-squared"}
    run = bs.train(start, data, steps=1, frozen="biases", **options)
    close = {"rtol": 0, "atol": 5e-9}
    np.testing.assert_allclose(start.predict(data.x), [[0.75136507, 0.772928465]], **close)
    np.testing.assert_allclose(run.history, [0.298371109, 0.291027774], **close)
    hidden, output = run.network.weights
    np.testing.assert_allclose(
        hidden.ravel(), [0.149780716, 0.19956143, 0.24975114, 0.29950229], **close
    )
    np.testing.assert_allclose(
        output.ravel(), [0.35891648, 0.408666186, 0.511301270, 0.561370121], **close
    )
    np.testing.assert_array_equal(run.network.biases, start.biases)


@pytest.mark.parametrize(("name", "exact"), [("tanh", np.tanh), ("sigmoid", None)])
def test_the_polynomial_exponential_keeps_its_digits(name, exact):
    x = np.concatenate([np.linspace(-690, 690, 5001), np.geomspace(1e-200, 20, 3000), [1e300]])
    expected = exact(x) if exact else 1 / (1 + np.exp(-x))
    unit = bs.mlp(weights=[[[1.0]]], output=name)
    np.testing.assert_allclose(unit.predict(x), expected, rtol=2e-15)


def test_cross_entropy_survives_saturation():
    unit = bs.mlp(weights=[[[1.0]]], output="sigmoid")
    run = bs.train(unit, bs.Data([2000.0, -50.0], [0, 0]), steps=0, loss="cross-entropy")
    assert run.loss == pytest.approx(1000)


def test_relu_has_no_slope_at_zero():
    run = bs.train(bs.hinge(weights=[1.0], biases=[-1.0]), bs.Data([1.0], [5.0]), steps=1)
    np.testing.assert_array_equal(run.network.parameters, run.start.parameters)


@pytest.mark.parametrize(
    "options", [{"optimizer": "sgd", "batch_size": 1}, {"batch_size": 9}], ids=str
)
def test_constant_sizes_give_the_same_bits(options, monkeypatch):
    start, data = twin.random_network([2, 9, 2], "sigmoid", "tanh"), twin.random_data(20, 2, 2)
    monkeypatch.setattr(specialising, "_made", {})
    general = bs.train(start, data, steps=500, **options)
    monkeypatch.setattr(specialising, "_LONG", 1)
    special = bs.train(start, data, steps=500, **options)
    assert specialising._made
    np.testing.assert_array_equal(special.states, general.states)


@pytest.mark.skipif(bool(os.environ.get("NUMBA_CPU_NAME")), reason="this is that run")
def test_the_kernels_pass_on_a_plain_processor():
    chosen = "finite_difference or mazur or exponential or same_bits or last_bit"
    folder = os.path.dirname(__file__)  # noqa: PTH120
    files = [__file__, f"{folder}/test_sweep.py"]
    result = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-n0",
            "-p",
            "no:cacheprovider",
            "-k",
            chosen,
            *files,
        ],
        env={**os.environ, "NUMBA_CPU_NAME": "generic"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout


def test_blas_keeps_to_one_thread_beside_ours_and_gets_its_threads_back(monkeypatch):
    def threads(_=None):
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    monkeypatch.setattr("backscope.threads.cores", lambda: 2)
    with threadpool_limits(2, "blas"):
        assert [*in_threads(threads, [0]), threads()] == [{1}, {2}]
