"""Networks that people reported would not train, rebuilt: each maps a seed to a run."""

import numpy as np

import backscope as bs

XOR = bs.Data([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
RELU = {"activation": "relu", "output": "sigmoid"}


def trained(shape, data, seed, optimizer, rate, steps, batch="full", **more):
    options = {"optimizer": optimizer, "learning_rate": rate, "steps": steps, "batch_size": batch}
    return bs.train(shape, data, scale=False, seed=seed, **options, **more)


def tiny_start(seed):
    shape = bs.mlp([2, 2, 2, 1], **RELU, init="normal", init_size=0.02)
    return trained(shape, XOR, seed, "adam", 0.005, 256, loss="squared")


def noisy_corners(seed):
    x = np.repeat(XOR.x, 25, axis=0) + np.random.default_rng(seed).normal(0, 0.1, (100, 2))
    data = bs.Data(x, np.repeat(XOR.y, 25))
    return trained(bs.mlp([2, 4, 1], **RELU, init="glorot"), data, seed, "sgd", 0.5, 500)


def too_narrow(seed):
    return trained(bs.mlp([2, 2, 1], **RELU, init="glorot"), XOR, seed, "adam", 0.01, 1_500)


def plateau(seed):
    shape = bs.mlp(
        [2, 10, 10, 1], activation="sigmoid", output="sigmoid", init="uniform", init_size=0.1
    )
    return trained(shape, XOR, seed, "sgd", 0.1, 80_000, 1, loss="half-squared")


def all_zeros(seed):
    return trained(bs.mlp([2, 10, 1], **RELU, init="zeros"), XOR, seed, "sgd", 0.5, 1_000)


def straight_line(seed):
    x = np.arange(200)
    return trained(bs.mlp([1, 1], init="glorot"), bs.Data(x, 2 * x), seed, "sgd", 0.001, 2_000, 1)


def fourth_power(seed):
    x, shape = (
        np.arange(-100, 100, 0.5),
        bs.mlp([1, 50, 50, 1], activation=["sigmoid", "relu"], init="glorot"),
    )
    return trained(shape, bs.Data(x, x**4), seed, "adam", 0.001, 1_000)


def pinned_output(seed):
    x, shape = (
        np.arange(-10, 11),
        bs.mlp([1, 5, 1], activation="sigmoid", output="sigmoid", init="glorot"),
    )
    return trained(shape, bs.Data(x, x**2 + 3), seed, "sgd", 0.01, 1_000)


CAUSES = {
    tiny_start: {"dead-neurons", "vanishing-gradient"},
    noisy_corners: {"dead-neurons"},
    too_narrow: {"dead-neurons", "local-minimum"},
    plateau: {"unfinished", "vanishing-gradient"},
    all_zeros: {"symmetric-start"},
    straight_line: {"rate-too-high", "unscaled-data"},
    fourth_power: {"unscaled-data", "paralysis"},
    pinned_output: {"unreachable-targets"},
}


def failed(run):
    """Judged without the doctor: a wrong class, or a tenth of the variance left."""
    predicted, y = run.network.predict(run.data.x), run.data.y
    if set(y) == {0, 1}:
        return bool(np.mean(np.abs(predicted - y) < 0.45) < 0.9)
    return bool(np.mean((predicted - y) ** 2) > 0.1 * y.var())
