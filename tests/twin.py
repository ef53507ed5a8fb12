"""Slow, plain NumPy versions of what the engine does, to test it against."""

import numpy as np

import backscope as bs

FUNCTIONS = {
    "linear": lambda net: net,
    "relu": lambda net: np.maximum(net, 0),
    "leaky-relu": lambda net: np.where(net > 0, net, 0.01 * net),
    "tanh": np.tanh,
    "sine": np.sin,
    "softmax": lambda net: np.exp(net) / np.exp(net).sum(axis=1, keepdims=True),
}


def forward(network, x):
    layers = zip(network.weights, network.biases, network.shape.activations, strict=True)
    for weights, biases, f in layers:
        net = x @ weights.T + biases
        if f.name == "sigmoid":
            x = f.low + (f.high - f.low) / (1 + np.exp(-f.gain * net))
        else:
            x = FUNCTIONS[f.name](net)
    return x


def loss(network, x, y, name):
    out = forward(network, x)
    if name == "cross-entropy":
        terms = -y * np.log(out)
        if network.shape.activations[-1].name == "sigmoid":
            terms -= (1 - y) * np.log(1 - out)
    else:
        terms = np.abs(y - out) if name == "absolute" else (y - out) ** 2
    return terms.sum(axis=1).mean() / (2 if name == "half-squared" else 1)


def random_network(sizes, activation, output, seed=0):
    rng = np.random.default_rng(seed)
    shapes = list(zip(sizes[1:], sizes, strict=False))
    return bs.mlp(
        weights=[rng.normal(0, shape[1] ** -0.5, shape) for shape in shapes],
        biases=[rng.normal(0, 0.3, shape[0]) for shape in shapes],
        activation=activation,
        output=output,
    )


def random_data(rows, inputs, outputs, seed=1):
    """Targets that suit every loss: each row is positive and adds up to 1."""
    rng = np.random.default_rng(seed)
    y = rng.dirichlet(np.ones(max(outputs, 2)), rows)[:, :outputs]
    return bs.Data(rng.normal(size=(rows, inputs)), y)
