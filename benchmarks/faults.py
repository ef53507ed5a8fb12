"""Runs whose cause of failure is known, because one thing was spoilt in a set-up that works.

Runs are judged without the doctor, against the noise-free function that made their data.
"""

from dataclasses import dataclass, replace

import numpy as np

import backscope as bs


@dataclass(frozen=True)
class Setup:
    """`clean` holds fresh inputs and their noise-free targets."""

    net: object
    data: bs.Data
    clean: bs.Data
    options: dict

    def train(self):
        return bs.train(self.net, self.data, **self.options)

    def having(self, **options):
        return replace(self, options=self.options | options)

    def excess(self, network):
        """The error against the true function, over that function's variance."""
        with np.errstate(all="ignore"):
            error = np.mean((network.outputs(self.clean.inputs)[:, 0] - self.clean.y) ** 2)
        return float(np.nan_to_num(error / self.clean.y.var(), nan=np.inf))


def _target(rng):
    """The number of inputs, a function of them, and whether it gives a class's probability."""
    a, b, phase = rng.uniform(1.2, 2.2), rng.uniform(-0.8, 0.8), rng.uniform(0, 6.3)
    kinks, heights = np.linspace(-1.7, 1.7, 5) + rng.normal(0, 0.1, 5), rng.normal(size=5)
    return [
        (1, lambda x: np.sin(a * x[:, 0] + phase), False),
        (1, lambda x: np.interp(x[:, 0], kinks, heights), False),
        (1, lambda x: np.exp(-a * (x[:, 0] - b) ** 2), False),
        (2, lambda x: x[:, 0] * x[:, 1] + b * x[:, 0], False),
        (3, lambda x: np.sin(a * x[:, 0]) + np.abs(x[:, 1]) + b * x[:, 2], False),
        (5, lambda x: x[:, 0] ** 2 + b * x[:, 1] + np.tanh(x[:, 2] - x[:, 3]), False),
        (2, lambda x: 0.5 + 0.5 * np.tanh(6 * (a - (x**2).sum(axis=1))), True),
        (2, lambda x: 0.5 + 0.5 * np.tanh(8 * (x[:, 1] - np.sin(a * x[:, 0] + phase))), True),
    ][rng.integers(8)]


def sound_setup(rng, rows=None, noise=None):
    """Varied data, shape and optimizer. Most of these train well; the caller checks."""
    inputs, function, classes = _target(rng)
    rows = rows or int(rng.choice([120, 250, 500, 900]))
    noise = rng.choice([0, 0.03, 0.1, 0.3]) if noise is None else noise
    x, fresh = rng.uniform(-1.7, 1.7, (rows, inputs)), rng.uniform(-1.65, 1.65, (1_000, inputs))
    truth, clean = function(x), function(fresh)
    if classes:
        y = (rng.uniform(size=rows) < truth + rng.normal(0, noise, rows) * (noise > 0.3)) * 1.0
    else:
        y, clean = ((each - clean.mean()) / clean.std() for each in (truth, clean))
        y = y + rng.normal(0, noise, rows)
    if inputs == 1 and rng.uniform() < 0.5:
        net = bs.hinge(int(rng.integers(6, 11)), init="spread")
    else:
        hidden = [int(rng.integers(8, 25))] * int(rng.integers(1, 3))
        activation = rng.choice(["tanh", "relu", "sigmoid", "leaky-relu"])
        output = "sigmoid" if classes else "linear"
        net = bs.mlp([inputs, *hidden, 1], activation=activation, output=output, init="glorot")
    optimizer = [
        {"optimizer": "adam", "learning_rate": rng.choice([0.003, 0.01]), "batch_size": 32},
        {"optimizer": "sgd", "learning_rate": 0.01, "momentum": 0.9, "batch_size": 32},
        {"optimizer": "sgd", "learning_rate": 0.03, "batch_size": 8},
        {"optimizer": "sgd", "learning_rate": 0.005, "batch_size": 1},
    ][rng.integers(4)]
    steps = int(rng.choice([3_000, 6_000]) * (32 / optimizer["batch_size"]) ** 0.6)
    options = {**optimizer, "steps": steps, "scale": False, "seed": int(rng.integers(2**31))}
    return Setup(net, bs.Data(x, y, classes=False), bs.Data(fresh, clean), options)


def _reshaped(setup, **changes):
    return replace(setup, net=replace(setup.net, **changes))


def _with_weights(setup, edit):
    start = setup.having(steps=0).train().network
    parameters = start.parameters.copy()
    edit(*start.shape.split(parameters))
    return replace(setup, net=start.with_parameters(parameters))


def _units(setup, *names):
    return not setup.net.hinge and setup.net.hidden[0].name in names


def rate_too_high(setup, rng):
    factor = rng.choice(
        [100, 300, 1000] if setup.options["optimizer"] == "adam" else [30, 100, 1000]
    )
    return setup.having(learning_rate=setup.options["learning_rate"] * factor)


def rate_too_low(setup, rng):
    return setup.having(learning_rate=setup.options["learning_rate"] / rng.choice([100, 300, 3000]))


def unfinished(setup, rng):
    return setup.having(steps=int(setup.options["steps"] / rng.choice([50, 150, 400])))


def dead_neurons(setup, rng):
    def kill(weights, biases):
        biases[0][rng.integers(0, 2) :] = -20.0

    return _with_weights(setup, kill) if setup.net.hidden[0].name == "relu" else None


def paralysis(setup, rng):
    def swell(weights, biases):
        weights[0] *= rng.uniform(50, 200)
        biases[0] += rng.normal(0, 3 * weights[0].std(), biases[0].shape)

    return _with_weights(setup, swell) if _units(setup, "sigmoid", "tanh") else None


def vanishing_gradient(setup, rng):
    if setup.net.hinge or setup.options["optimizer"] != "sgd":
        return None
    sizes = (setup.net.sizes[0], *[8] * rng.integers(5, 9), 1)
    return replace(
        setup, net=bs.mlp(sizes, activation="sigmoid", output=setup.net.output, init="glorot")
    )


def symmetric_start(setup, rng):
    def level(weights, biases):
        for layer in weights[setup.net.hinge :] + biases:
            layer[:] = value

    value = rng.choice([0.0, 0.1, 0.3])
    return _with_weights(setup, level)


def unscaled_data(setup, rng):
    offset, size = [(0, 300), (2000, 20), (50, 1), (0, 1e-3), (1e5, 1e4)][rng.integers(5)]
    data, clean = (
        bs.Data(each.x * size + offset, each.y, classes=False) for each in (setup.data, setup.clean)
    )
    return replace(setup, data=data, clean=clean)


def unreachable_targets(setup, rng):
    if setup.net.hinge or setup.net.output.name != "linear":
        return None
    output = bs.mlp([1, 1], output=rng.choice(["sigmoid", "relu", "tanh"])).output
    return _reshaped(setup, output=output)


def too_small(setup, rng):
    if setup.net.hinge or rng.uniform() < 0.5:
        return replace(setup, net=setup.net.resized(1, 1))
    return _reshaped(setup, hidden=bs.mlp(setup.net.sizes, activation="linear").hidden)


def overfitting(setup, rng):
    noisy = sound_setup(rng, rows=int(rng.integers(50, 90)), noise=0.5)
    if noisy.net.hinge:
        return None
    options = {"optimizer": "adam", "learning_rate": 0.01, "momentum": None, "batch_size": 32}
    roomy = replace(noisy, net=noisy.net.resized(24, 2)).having(**options, steps=10_000)
    roomy = roomy.having(held_out=rng.choice([0, 0.3]))
    run = roomy.train()  # the fault is real only if an earlier step was much better
    early = min(roomy.excess(run.at(step)) for step in (50, 100, 200, 400, 800))
    return roomy if roomy.excess(run.network) > 3 * early else None


def _stuck_hinge(rng, origins, slopes, gap_is_right):
    """A hinge network that could draw its target exactly, and that fifty times the steps do not
    help. Its origins end inside the data, the closest two as far apart as is asked.
    """
    kinks = np.linspace(0, 3, len(origins)) + rng.normal(0, 0.08, len(origins))
    target = bs.hinge(weights=slopes, biases=-kinks)
    x, fresh = rng.uniform(0, 4, (2, 400, 1))
    data = bs.Data(x, target.predict(x) + rng.normal(0, rng.choice([0, 0.03]), 400))
    start = bs.hinge(weights=rng.uniform(0, 0.1, len(origins)), biases=-np.sort(origins))
    options = {"optimizer": "sgd", "learning_rate": 0.005, "batch_size": 1, "steps": 60_000}
    setup = Setup(start, data, bs.Data(fresh, target.predict(fresh)), options)
    network = setup.train().network
    ends, excess = np.sort(network.origins), setup.excess(network)
    if excess < 0.05 or ends[0] < -0.1 or ends[-1] > 3.9 or not gap_is_right(np.diff(ends).min()):
        return None
    longer = setup.having(steps=3_000_000).train().network
    return setup if setup.excess(longer) > 0.6 * excess else None


def _first_stuck(rng, right_end, gap_is_right):
    while True:
        slopes = np.array([3, -4, 4, -4]) * rng.uniform(0.5, 1, 4) * rng.choice([-1, 1])
        if setup := _stuck_hinge(rng, rng.uniform(0, right_end, 4), slopes, gap_is_right):
            return setup


def coalesced_neurons(setup, rng):
    return _first_stuck(rng, 1.5, lambda gap: gap < 0.06)


def local_minimum(setup, rng):
    return _first_stuck(rng, 3.5, lambda gap: gap > 0.3)


FAULTS = {
    fault.__name__.replace("_", "-"): fault
    for fault in (
        *(rate_too_high, rate_too_low, unfinished, dead_neurons, paralysis, vanishing_gradient),
        *(symmetric_start, unscaled_data, unreachable_targets, too_small, overfitting),
        *(coalesced_neurons, local_minimum),
    )
}


def healthy(seed):
    """A set-up and its run, which ends within 1% of the true function (5% for a classifier)."""
    rng = np.random.default_rng(seed)
    while True:
        setup = sound_setup(rng)
        run = setup.train()
        if setup.excess(run.network) < (0.05 if run.recipe.loss == "cross-entropy" else 0.01):
            return setup, run


def faulty(kind, seed):
    """A spoilt set-up and its run, which ends five times worse and at least 5% off."""
    rng = np.random.default_rng([seed, list(FAULTS).index(kind)])
    while True:
        sound, good = healthy(rng.integers(2**62))
        if setup := FAULTS[kind](sound, rng):
            run = setup.train()
            if setup.excess(run.network) > max(0.05, 5 * sound.excess(good.network)):
                return setup, run
