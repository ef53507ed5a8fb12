"""What is particular to float32. Its steps are held against PyTorch's in test_methods.py."""

import numpy as np
import pytest
import twin
from needs import needs

import backscope as bs
from backscope.engine import specialising

SINGLE = {"precision": "float32"}
# As the manual states them: of the output, relative to it, and of the slope.
ACCURACY = {
    "linear": (0, 0),
    "relu": (0, 0),
    "leaky-relu": (1e-7, 1e-9),
    "sine": (1e-7, 1e-7),
    "sigmoid": (2e-7, 1e-7),
    "elu": (2e-7, 1e-7),
    "softplus": (3e-7, 1e-7),
    "tanh": (3e-7, 4e-7),
    "silu": (3e-7, 2e-6),
    "gelu": (5e-6, 3e-7),
}


@pytest.mark.parametrize("name", ACCURACY)
def test_an_activation_is_as_accurate_as_stated(name):
    torch = needs("torch")
    sizes = np.geomspace(1e-30, 80, 5_000)
    x = np.concatenate([np.linspace(-20, 20, 20_001), sizes, -sizes]).astype("f").astype(float)
    functions = torch.nn.functional
    exact = {
        "linear": torch.clone,
        "sine": torch.sin,
        "gelu": lambda net: net * torch.special.erfc(-net / 2**0.5) / 2,  # exact far to the left
    }.get(name) or getattr(functions, name.replace("-", "_"))
    net = torch.tensor(x, requires_grad=True)
    (out := exact(net)).sum().backward()
    unit, data = bs.mlp(weights=[[[1.0]]], output=name), bs.Data(x, x, classes=False)
    run = bs.train(unit, data, steps=1, batch_size="full", learning_rate=0, **SINGLE)
    layer, (of_output, of_slope) = bs.explain(run, 1).layers[0], ACCURACY[name]
    np.testing.assert_allclose(
        layer.out[:, 0], out.detach(), rtol=of_output, atol=1e-32 * bool(of_output)
    )
    np.testing.assert_allclose(layer.slope[:, 0], net.grad, rtol=0, atol=of_slope)


def test_the_start_is_rounded_and_the_loss_is_that_of_the_network_handed_back():
    start, data = twin.random_network([3, 5, 2], "tanh", "linear"), twin.random_data(70_000, 3, 2)
    run = bs.train(start, data, steps=20, frozen="biases", **SINGLE)
    np.testing.assert_array_equal(run.start.parameters, start.parameters.astype("f"))
    np.testing.assert_array_equal(run.at(0).parameters, run.start.parameters)
    np.testing.assert_array_equal(run.network.biases[0], run.start.biases[0])
    assert run.loss == pytest.approx(twin.loss(run.network, data.x, data.y, "squared"), rel=1e-12)
    assert "float32" in str(run)


def test_data_is_scaled_before_it_is_rounded():
    x = 1.7e9 + np.arange(100.0)  # float32 cannot tell these apart
    run = bs.train(bs.mlp([1, 8, 1]), bs.Data(x, 1e45 * np.abs(x - x[50])), **SINGLE)
    assert run.loss < 0.01 * run.task.constant_loss


@pytest.mark.parametrize(
    ("weight", "x", "y", "what"),
    [(1e39, 1, 1, "starting weights"), (1, -1e39, 1, "inputs"), (1, 1, 1e39, "targets")],
)
def test_numbers_that_it_cannot_hold_are_refused(weight, x, y, what):
    with pytest.raises(bs.InputError, match=f"The {what} reach 1e.39, which float32 cannot hold"):
        bs.train(bs.mlp(weights=[[[weight]]]), bs.Data([0, x], [0, y]), **SINGLE)


def test_a_diverging_run_ends_at_its_last_finite_step():
    options = {"optimizer": "sgd", "learning_rate": 5, "steps": 2_000} | SINGLE
    run = bs.train(bs.mlp([1, 8, 1], activation="relu"), bs.sample("x^2"), **options)
    assert run.ended == "diverged" and np.isfinite(run.states).all()
    assert "rate-too-high" in bs.diagnose(run).kinds


def test_constant_sizes_give_the_same_bits(monkeypatch):
    start, data = twin.random_network([2, 7, 2], "sigmoid", "tanh"), twin.random_data(20, 2, 2)
    monkeypatch.setattr(specialising, "_made", {})
    general = bs.train(start, data, steps=500, batch_size=1, **SINGLE)
    monkeypatch.setattr(specialising, "_LONG", 1)
    special = bs.train(start, data, steps=500, batch_size=1, **SINGLE)
    assert specialising._made
    np.testing.assert_array_equal(special.states, general.states)


def test_a_burst_is_placed_beyond_the_steps_that_float32_can_count():
    run = bs.train(bs.mlp([1, 2, 1]), bs.sample("x^2"), steps=1, batch_size="full", **SINGLE)
    machine, step, extremes = run.task.machine(), 2**24 + 1, np.array([[np.inf, 0, -np.inf, 0]])
    machine.restore(step, run.states[-1])
    machine.advance([step + 1], extremes=extremes)
    assert extremes[0, 1] == step
