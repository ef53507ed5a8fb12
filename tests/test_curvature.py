"""`curvature` against PyTorch's Hessian, and `settle` on points whose kind is known."""

import numpy as np
import pytest
import twin
from needs import needs
from test_methods import Case, pytorch_loss, pytorch_program

import backscope as bs
from backscope.training import curvature

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
NOISY = bs.Data(X, X @ [1, 2, 3] + RNG.normal(size=200))
SEPARABLE = bs.Data(X, X[:, 0] > 0, classes=True)
DESCENT = {"optimizer": "sgd", "batch_size": "full"}


def pytorch_spectrum(case, network):
    torch, program = needs("torch"), pytorch_program(case)
    parameters = list(program.model.parameters())
    ours = [part for layer in zip(network.weights, network.biases, strict=True) for part in layer]
    for theirs, values in zip(parameters, ours, strict=True):
        theirs.data = torch.tensor(np.array(values))
    free = [each for each in parameters if each.requires_grad]

    def slopes(value):
        parts = torch.autograd.grad(value, free, create_graph=True, materialize_grads=True)
        return torch.cat([each.ravel() for each in parts])

    gradient = slopes(pytorch_loss(program, case, slice(None), []))
    hessian = torch.stack([slopes(each) for each in gradient]).detach()
    return np.linalg.eigvalsh(hessian)[::-1]


@pytest.mark.parametrize(
    "case",
    [
        *(Case(name) for name in ("tanh", "relu", "leaky-relu(0.3)", "gelu", "sine", "elu")),
        Case("sigmoid", 2, class_weight=[1, 4]),
        Case("relu", 3, optimizer="adam", dropout=0.3, weight_decay=0.1, precision="float32"),
        Case(loss="absolute"),
        Case(loss="huber", frozen="biases[1]"),
    ],
    ids=str,
)
def test_the_spectrum_is_pytorchs(case, monkeypatch):
    run = bs.train(case.start, case.data, **case.options)
    expected = pytorch_spectrum(case, run.at(7))
    close = {"rtol": 0, "atol": 1e-5 * expected[0]}
    np.testing.assert_allclose(bs.curvature(run, 7).eigenvalues, expected, **close)
    monkeypatch.setattr(curvature, "_MOST_FOR_ALL", 0)
    large = bs.curvature(run, step=7)
    assert not large.complete and large.sharpness == pytest.approx(expected[0], rel=1e-5)
    ends = np.delete(expected, slice(5, -5))
    np.testing.assert_allclose(large.eigenvalues, ends, rtol=0, atol=1e-3 * expected[0])


def test_units_that_are_exactly_at_their_corner_bend_as_in_pytorch():
    case = Case("relu")
    case.data = bs.Data(case.data.x * (np.arange(150) % 3 > 0)[:, None], case.data.y)
    run = bs.train(bs.mlp(weights=case.start.weights, activation="relu"), case.data, steps=0)
    expected = pytorch_spectrum(case, run.network)
    np.testing.assert_allclose(bs.curvature(run).eigenvalues, expected, atol=1e-5 * expected[0])
    assert bs.curvature(run).sharpness == pytest.approx(expected[0], rel=1e-5)  # by Lanczos


@pytest.mark.parametrize("options", [{}, {"momentum": 0.6}, {"momentum": 0.6, "nesterov": True}])
def test_the_limit_is_where_training_really_begins_to_diverge(options):
    def run(rate):
        return bs.train(
            bs.mlp([3, 1]), NOISY, learning_rate=rate, steps=3_000, **DESCENT, **options
        )

    bent = bs.curvature(run(0.1))
    highest = 0.1 * bent.stable_below / bent.sharpness
    assert run(0.98 * highest).loss < 2 < 1e6 < run(1.02 * highest).loss
    assert bs.curvature(bs.train(bs.mlp([3, 1]), NOISY, steps=1)).stable_below is None


def test_the_picture_shows_the_edge_of_stability():
    x = np.linspace(-1, 1, 20)
    data, options = (
        bs.Data(x, 16 * x**5 - 20 * x**3 + 5 * x),
        {"scale": False, "learning_rate": 0.1},
    )
    net = bs.mlp([1, 32, 1], init="glorot")
    run = bs.train(net, data, steps=30_000, loss="half-squared", **DESCENT, **options)
    sharpness, limit = bs.plot(run, view="sharpness").axes[0].collections[:2]
    values = sharpness.get_segments()[0][:, 1]
    assert values[0] < 4 and (abs(values[-8:] - 20) < 3).all()
    assert (limit.get_segments()[0][:, 1] == 20).all()


def test_a_linear_model_settles_at_least_squares_and_with_decay_at_ridge():
    inputs = np.c_[X, np.ones(len(X))]
    for decay in 0, 0.5:
        run = bs.train(bs.mlp([3, 1]), NOISY, steps=3, scale=False, weight_decay=decay)
        system = inputs.T @ inputs + decay * len(X) / 2 * np.eye(4)
        expected, settled = np.linalg.solve(system, inputs.T @ NOISY.y), bs.settle(run)
        np.testing.assert_allclose(settled.network.parameters, expected, atol=1e-6)
        assert settled.kind == "minimum" and not settled.on_a_corner
        assert settled.loss == pytest.approx(
            twin.loss(settled.network, X, NOISY.targets, "squared")
        )


def test_an_absolute_loss_settles_on_the_corner_that_a_linear_program_finds():
    model = needs("sklearn.linear_model").QuantileRegressor(alpha=0).fit(X, NOISY.y)
    settled = bs.settle(bs.train(bs.mlp([3, 1]), NOISY, steps=3, loss="absolute"))
    assert settled.loss == pytest.approx(np.abs(model.predict(X) - NOISY.y).mean(), rel=1e-5)
    assert (settled.kind, settled.on_a_corner) == ("minimum", True) and "corner" in str(settled)


TWINS = bs.mlp(weights=[[[0.5], [0.5]], [[0.3, 0.3]]], biases=[[0, 0], [0]])
WAVE = bs.sample("sin(2*x) + x/2", noise=0.05)


@pytest.mark.parametrize(
    ("kind", "net", "data", "options"),
    [
        ("minimum", bs.mlp([3, 1]), SEPARABLE, {"weight_decay": 0.01}),
        ("flat minimum", bs.mlp([3, 2, 1], activation="linear"), NOISY, {}),
        ("flat minimum", bs.mlp([3, 20, 1]), bs.Data(X[:8], X[:8, 0] ** 2), {}),
        (
            "flat minimum",
            bs.mlp([1, 1, 1], activation="relu"),
            bs.sample("relu(x)"),
            {"steps": 900},
        ),
        ("saddle", TWINS, WAVE, {"optimizer": "sgd", "learning_rate": 0.01}),
        ("saddle", bs.mlp([1, 2, 2, 1], init="zeros"), bs.sample("sin(x)"), {}),
        ("runaway", bs.mlp([3, 4, 1]), SEPARABLE, {}),
        ("runaway", bs.mlp([3, 4, 1], activation="relu"), SEPARABLE, {}),
        ("runaway", bs.mlp(weights=[[[1e5, 0, 0]]], output="sigmoid"), SEPARABLE, {}),
    ],
)
def test_it_names_the_kind_of_point(kind, net, data, options):
    assert bs.settle(bs.train(net, data, **{"steps": 100} | options)).kind == kind


@pytest.mark.parametrize("name", ["stuck", "spread", "xor-stuck"])
def test_it_ends_where_a_very_long_descent_does(name):
    run = bs.example(name)
    rate = 2.0 if name == "xor-stuck" else 0.01
    long = bs.train(
        run.network, run.data, steps=500_000, learning_rate=rate, loss=run.recipe.loss, **DESCENT
    )
    assert bs.settle(run).loss == pytest.approx(long.loss, rel=0.02, abs=1e-6)


def test_it_says_when_it_has_not_settled_and_leaves_frozen_weights_alone(monkeypatch):
    monkeypatch.setattr("backscope.training.settling._GRADIENTS", 5)
    run = bs.train(bs.mlp([1, 6, 1]), WAVE, steps=5, frozen="biases[0]")
    settled = bs.settle(run)
    assert settled.kind == "not settled" and settled.loss < run.loss
    np.testing.assert_array_equal(settled.network.biases[0], run.start.biases[0])


def test_a_diverged_run_is_refused_and_its_diagnosis_names_the_highest_rate():
    run = bs.train(bs.mlp([3, 1]), NOISY, learning_rate=1.5, steps=3_000, **DESCENT)
    with pytest.raises(bs.InputError, match="heading nowhere"):
        bs.settle(run)
    inputs = np.c_[(X - X.mean(axis=0)) / X.std(axis=0), np.ones(len(X))]
    highest = 2 / np.linalg.eigvalsh(2 * inputs.T @ inputs / len(X))[-1]
    assert f"above 2 / sharpness = {highest:.2g}." in bs.diagnose(run).findings[0].explanation


def test_a_local_minimum_is_diagnosed_with_its_kind():
    (found,) = (
        e for e in bs.diagnose(bs.example("xor-stuck")).findings if e.kind == "local-minimum"
    )
    assert "only as the weights run away" in found.explanation
    assert found.evidence["settled_loss"] == pytest.approx(1 / 16, rel=1e-3)


def test_the_sharpness_survives_enormous_weights():
    run = bs.train(bs.mlp([3, 1]), NOISY, learning_rate=50, steps=12, **DESCENT)
    assert np.abs(run.network.parameters).max() > 1e20
    assert bs.curvature(run).sharpness == pytest.approx(bs.curvature(run, 0).sharpness)


@pytest.mark.parametrize("rate", [1e-6, 1e-9, 1e-13])
def test_a_run_that_has_hardly_moved_is_not_at_a_local_minimum(rate):
    data, options = bs.sample("sin(2*x)", points=40), {"optimizer": "sgd", "learning_rate": rate}
    assert (
        bs.diagnose(bs.train(bs.mlp([1, 4, 1]), data, steps=200, **options)).kinds[0]
        == "rate-too-low"
    )


def test_a_saddle_is_one_however_little_lies_below_it():
    noise = bs.Data(
        X[:, 0], X[:, 1] + 0.05 * X[:, 0] - np.polyfit(X[:, 0], X[:, 1], 1)[0] * X[:, 0]
    )
    run = bs.train(bs.mlp([1, 1, 1], activation="linear", init="zeros"), noise, steps=0)
    assert np.corrcoef(noise.x.ravel(), noise.y)[0, 1] ** 2 < 0.01
    assert bs.settle(run).kind == "saddle"
