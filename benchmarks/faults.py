"""Runs whose cause of failure is known, because one or two things were spoilt in a set-up.

They are graded without the doctor, on fresh rows. No run is thrown away for its grade.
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
    noise: float = 0.0  # its variance in the targets

    def train(self):
        return bs.train(self.net, self.data, **self.options)

    def having(self, **options):
        return replace(self, options=self.options | options)

    def excess(self, network):
        """The error against the true function, over that function's variance."""
        with np.errstate(all="ignore"):
            error = np.mean((network.outputs(self.clean.inputs)[:, 0] - self.clean.y) ** 2)
        return float(np.nan_to_num(error / self.clean.y.var(), nan=np.inf))

    def fresh_error(self, network):
        """On fresh rows with their noise, over a constant answer's."""
        signal = self.clean.y.var()
        return (self.excess(network) * signal + self.noise) / (signal + self.noise)

    def best_error(self, run):
        """The lowest that `run` had on fresh rows at any time, or that the defaults reach."""
        networks = [run.at(step) for step in np.unique(np.geomspace(1, run.steps, 25).astype(int))]
        numbers = bs.Data(self.data.x, self.data.y)
        return min(map(self.fresh_error, [*networks, bs.train(None, numbers).network]))

    def grade(self, network, best):
        """Clearly good, clearly bad, or in between."""
        error, classes = self.fresh_error(network), np.isin(self.data.y, (0, 1)).all()
        if error <= 1.1 * best + (0.03 if classes else 0.01):
            return "good"
        return "bad" if error >= 1.5 * best + (0.1 if classes else 0.05) else "between"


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
    rows = rows or int(rng.choice([40, 70, 120, 250, 500, 900, 4_000]))
    noise = rng.choice([0, 0.03, 0.1, 0.3, 0.7]) if noise is None else noise
    x, fresh = rng.uniform(-1.7, 1.7, (rows, inputs)), rng.uniform(-1.65, 1.65, (1_000, inputs))
    truth, clean = function(x), function(fresh)
    if classes:
        truth, clean = (each + noise / 2 * (0.5 - each) for each in (truth, clean))  # wrong labels
        y, variance = (rng.uniform(size=rows) < truth) * 1.0, np.mean(clean * (1 - clean))
    else:
        y, clean = ((each - clean.mean()) / clean.std() for each in (truth, clean))
        y, variance = y + rng.normal(0, noise, rows), noise**2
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
    return Setup(net, bs.Data(x, y, classes=False), bs.Data(fresh, clean), options, variance)


def _shape(setup):
    return getattr(setup.net, "shape", setup.net)


def _reshaped(setup, **changes):
    return replace(setup, net=replace(setup.net, **changes))


def _with_weights(setup, edit):
    start = setup.having(steps=0).train().network
    parameters = start.parameters.copy()
    edit(*start.shape.split(parameters))
    return replace(setup, net=start.with_parameters(parameters))


def _units(setup, *names):
    return not _shape(setup).hinge and _shape(setup).hidden[0].name in names


def _among(rng, mild, gentle, severe):
    choices = gentle if mild else severe
    return choices[rng.integers(len(choices))]


def _is_drawn(setup):
    return isinstance(setup.net, bs.Shape)


def rate_too_high(setup, rng, mild):
    factor = _among(rng, mild, [10, 20], [30, 100, 1_000])
    factor *= 3 if setup.options["optimizer"] == "adam" else 1
    return setup.having(learning_rate=setup.options["learning_rate"] * factor)


def rate_too_low(setup, rng, mild):
    divisor = _among(rng, mild, [20, 40], [100, 300, 3_000])
    return setup.having(learning_rate=setup.options["learning_rate"] / divisor)


def unfinished(setup, rng, mild):
    return setup.having(steps=setup.options["steps"] // _among(rng, mild, [10, 20], [50, 150, 400]))


def dead_neurons(setup, rng, mild):
    def kill(weights, biases):
        biases[0][_among(rng, mild, [2, 3], [0, 1]) :] = -20.0

    return _with_weights(setup, kill) if _shape(setup).hidden[0].name == "relu" else None


def paralysis(setup, rng, mild):
    def swell(weights, biases):
        weights[0] *= _among(rng, mild, [15, 25], [50, 100, 200])
        biases[0] += rng.normal(0, 3 * weights[0].std(), biases[0].shape)

    return _with_weights(setup, swell) if _units(setup, "sigmoid", "tanh") else None


def vanishing_gradient(setup, rng, mild):
    if not _is_drawn(setup) or setup.net.hinge or setup.options["optimizer"] != "sgd":
        return None
    sizes = (setup.net.sizes[0], *[8] * _among(rng, mild, [4], [5, 6, 7, 8]), 1)
    deep = bs.mlp(sizes, activation="sigmoid", output=setup.net.output, init="glorot")
    return replace(setup, net=deep)


def symmetric_start(setup, rng, mild):
    def level(weights, biases):
        for layer in weights[_shape(setup).hinge :] + biases:
            layer[:] = value

    value = _among(rng, mild, [0.1, 0.3], [0.0])
    return _with_weights(setup, level)


def unscaled_data(setup, rng, mild):
    offset, size = _among(
        rng,
        mild,
        [(5, 1), (0, 6), (0, 0.1), (10, 3), (0, 15)],
        [(0, 300), (2000, 20), (50, 1), (0, 1e-3), (1e5, 1e4)],
    )
    data, clean = (
        bs.Data(each.x * size + offset, each.y, classes=False) for each in (setup.data, setup.clean)
    )
    return replace(setup, data=data, clean=clean)


def unreachable_targets(setup, rng, mild):
    if not _is_drawn(setup) or setup.net.hinge or setup.net.output.name != "linear":
        return None
    output = _among(rng, mild, ["tanh"], ["sigmoid", "relu"])
    return _reshaped(setup, output=bs.mlp([1, 1], output=output).output)


def too_small(setup, rng, mild):
    if not _is_drawn(setup):
        return None
    if mild or setup.net.hinge or rng.uniform() < 0.5:
        return replace(setup, net=setup.net.resized(1 + mild, 1))
    return _reshaped(setup, hidden=bs.mlp(setup.net.sizes, activation="linear").hidden)


def over_regularised(setup, rng, mild):
    gentle = [{"weight_decay": 0.05}, {"l1": 0.02}, {"dropout": 0.6}]
    severe = [{"weight_decay": 1.0}, {"l1": 0.2}, {"dropout": 0.9}]
    return setup.having(**_among(rng, mild, gentle, severe))


def untrained_parameters(setup, rng, mild):
    slowed = {"layer_rates": [1e-5] + [1] * len(_shape(setup).hidden)}
    last = {"frozen": ["weights[0]", "biases[0]", f"weights[{len(_shape(setup).hidden)}]"]}
    return setup.having(
        **_among(rng, mild, [{"frozen": ["weights[0]", "biases[0]"]}, slowed], [last])
    )


def overfitting(setup, rng, mild):
    noisy = sound_setup(rng, rows=int(rng.integers(50, 90)) * (1 + mild), noise=0.5)
    if noisy.net.hinge:
        return None
    options = {"optimizer": "adam", "learning_rate": 0.01, "momentum": None, "batch_size": 32}
    roomy = replace(noisy, net=noisy.net.resized(24, 2)).having(**options, steps=10_000)
    return roomy.having(held_out=rng.choice([0, 0.3]))


def _stuck_hinge(rng, origins, slopes, gap_is_right):
    """A hinge network that could draw its target exactly, and that fifty times the steps do not
    help. Its origins end inside the data, the closest two as far apart as is asked.
    """
    kinks = np.linspace(0, 3, len(origins)) + rng.normal(0, 0.08, len(origins))
    target = bs.hinge(weights=slopes, biases=-kinks)
    x, fresh = rng.uniform(0, 4, (2, 400, 1))
    noise = rng.choice([0, 0.03])
    data = bs.Data(x, target.predict(x) + rng.normal(0, noise, 400))
    start = bs.hinge(weights=rng.uniform(0, 0.1, len(origins)), biases=-np.sort(origins))
    options = {"optimizer": "sgd", "learning_rate": 0.005, "batch_size": 1, "steps": 60_000}
    setup = Setup(start, data, bs.Data(fresh, target.predict(fresh)), options, noise**2)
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


def coalesced_neurons(setup, rng, mild):
    return _first_stuck(rng, 1.5, lambda gap: gap < 0.06)


def local_minimum(setup, rng, mild):
    return _first_stuck(rng, 3.5, lambda gap: gap > 0.3)


def _kind(fault):
    return fault.__name__.replace("_", "-")


# These make set-ups of their own, whose best error is known without a sound run.
_BY_THEMSELVES = overfitting, coalesced_neurons, local_minimum
_IN_THE_SET_UP = (
    *(vanishing_gradient, too_small, unreachable_targets, dead_neurons, paralysis, symmetric_start),
    *(unscaled_data, over_regularised, untrained_parameters),
    *(rate_too_high, rate_too_low, unfinished),
)
FAULTS = {_kind(fault): fault for fault in (*_IN_THE_SET_UP, *_BY_THEMSELVES)}
_OF_THE_START = {"dead-neurons", "paralysis", "symmetric-start", "too-small", "vanishing-gradient"}
_OF_THE_PACE = {"rate-too-high", "rate-too-low", "unfinished"}


@dataclass(frozen=True)
class Patient:
    setup: Setup
    run: bs.Run
    best: float  # the error on fresh rows that is known to be within reach
    causes: frozenset  # any of which is rightly named first

    def grade(self, network):
        return self.setup.grade(network, self.best)


def two_faults(rng):
    """Not two that undo or hide each other."""
    while True:
        pair = {_kind(each) for each in rng.choice(_IN_THE_SET_UP, 2, replace=False)}
        if not (pair <= _OF_THE_START or pair <= _OF_THE_PACE):
            return [kind for kind in FAULTS if kind in pair]


def patient(kinds, mild, rng):
    """A set-up with these faults. Only one that cannot have them at all is drawn again."""
    setup = None
    while setup is None:
        setup = sound = sound_setup(rng)
        for kind in kinds:
            setup = setup and FAULTS[kind](setup, rng, mild)
    run = setup.train()
    if not kinds or FAULTS[kinds[0]] in _BY_THEMSELVES:
        return Patient(setup, run, setup.best_error(run), frozenset(kinds))
    control = sound.train()
    best = sound.best_error(control)
    # If the run was bad before it was spoilt, no one knows which cause comes first.
    known = sound.grade(control.network, best) != "bad"
    return Patient(setup, run, best, frozenset(kinds if known else ()))
