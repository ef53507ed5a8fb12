"""Runs with one known fault each, and data that comes with fresh rows of its kind."""

import numpy as np

import backscope as bs

WAVE = bs.sample("2*sin(2*x)", domain=(-2, 2), points=200, noise=0.15)


def noisy_classes(rows, cut=0.0, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 6))
    return bs.Data(x, (x[:, 0] + x[:, 1] + rng.normal(0, noise, rows) > cut) * 1)


def noisy_plane(rows, inputs=3, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, inputs))
    return bs.Data(x, x[:, 0] - x[:, 1] + rng.normal(0, noise, rows))


def pure_noise(rows, inputs, seed=0):
    rng = np.random.default_rng(seed)
    return bs.Data(rng.normal(size=(rows, inputs)), rng.normal(size=rows))


def squared_error(network, data):
    return np.mean((network.predict(data.x) - data.y) ** 2)


def log_loss(chances, data):
    return -np.log(np.maximum(chances[np.arange(len(data)), data.y.astype(int)], 1e-15)).mean()


def layered(sizes=(1, 8, 1), data=WAVE, shape=None, **options):
    net = bs.mlp(sizes, **{"init": "glorot"} | (shape or {}))
    usual = {"optimizer": "sgd", "learning_rate": 0.03, "steps": 5_000, "scale": False}
    return bs.train(net, data, **usual | options)


def jittering():
    return layered(optimizer="adam", learning_rate=0.15, batch_size=4, steps=20_000)


def steep_sigmoids():
    steep = {"activation": bs.sigmoid(40), "init": "pytorch"}
    return layered(shape=steep, learning_rate=0.03)


def dead_layer():
    start = layered((1, 12, 1), shape={"activation": "relu"}, steps=0).network
    parameters = start.parameters.copy()
    start.shape.split(parameters)[1][0][:] = -4
    return bs.train(start.with_parameters(parameters), WAVE, learning_rate=0.01, steps=3_000)


def by_heart():
    data = noisy_plane(80, noise=0.7)
    return layered((3, 32, 32, 1), data, optimizer="adam", learning_rate=0.01)


def untrained_network():
    """Its recipe is sound, and something else kept it from learning."""
    options = {"learning_rate": 0.02, "steps": 3_000, "batch_size": 32, "optimizer": "adam"}
    return layered(steps=0).network, WAVE, options


def wild():
    """No network follows it, and every row is exact."""
    return bs.train(bs.mlp([1, 24, 24, 1]), bs.sample("sin(3000*x)", points=60))


DEEP = (1, *[8] * 6, 1)
PATIENTS = {
    "sigmoid output": lambda: layered(shape={"output": "sigmoid"}),
    "zeros": lambda: layered(shape={"init": "zeros"}),
    "frozen layer": lambda: layered((1, 4, 1), frozen=["weights[0]", "biases[0]"]),
    "starved layer": lambda: layered((1, 4, 1), layer_rates=[1e-6, 1]),
    "years": lambda: layered(data=bs.Data(WAVE.x * 100 + 2000, WAVE.y)),
    "a little off": lambda: layered(data=bs.Data(WAVE.x + 6, WAVE.y)),
    "decay": lambda: layered(weight_decay=0.5),
    "decay on noise": lambda: layered((3, 8, 1), noisy_plane(500), weight_decay=3, steps=500),
    "dropout on noise": lambda: layered((3, 8, 1), noisy_plane(500), dropout=0.95, steps=500),
    "l1": lambda: layered(l1=0.2),
    "dropout": lambda: layered((1, 64, 1), dropout=0.95, optimizer="adam", learning_rate=0.01),
    "adam at 100,000": lambda: layered(optimizer="adam", learning_rate=1e5),
    "sgd at 100,000": lambda: layered(learning_rate=1e5),
    "jitter": jittering,
    "steep sigmoids": steep_sigmoids,
    "large weights": lambda: bs.example("paralysis"),
    "dead layer": dead_layer,
    "dead hinge": lambda: bs.example("dead-neuron"),
    "deep sigmoids": lambda: layered(DEEP, shape={"activation": "sigmoid"}),
    "tiny rate": lambda: layered(learning_rate=3e-5),
    "endless warm-up": lambda: layered(warmup=10**7),
    "few steps": lambda: layered(steps=100),
    "merged": lambda: bs.example("stuck"),
    "xor trap": lambda: bs.example("xor-stuck"),
    "one unit": lambda: layered((1, 1, 1)),
    "linear units": lambda: layered(shape={"activation": "linear"}),
    "no hidden layer": lambda: layered((1, 1)),
    "no output bias": lambda: bs.train(
        bs.hinge(1, output_bias=False), bs.sample("3 + 2*relu(x - 2)")
    ),
    "by heart": by_heart,
    "rare class": lambda: bs.train(bs.mlp([6, 1]), noisy_classes(3_000, 5, noise=3)),
    "pure noise": lambda: bs.train(bs.mlp([4, 8, 1]), pure_noise(300, 4)),
    "straight, by heart": lambda: layered(
        (30, 32, 1), noisy_plane(120, 30, 0.3), {"activation": "relu"}, optimizer="adam"
    ),
    "wide, by heart": lambda: layered(
        (3, 8, 1), noisy_plane(60, noise=0.7), optimizer="adam", learning_rate=0.01
    ),
    "sigmoids off centre": lambda: layered(
        (1, 8, 8, 8, 8, 8, 1), shape={"activation": "sigmoid"}, learning_rate=0.1, steps=10_000
    ),
    "rate, and then by heart": lambda: bs.train(
        bs.mlp([6, 8, 1]), noisy_classes(500), learning_rate=1e5, steps=2_000
    ),
    "large steps, by heart": lambda: layered(
        (3, 32, 1), noisy_plane(60, noise=0.7), optimizer="adam", learning_rate=0.01, steps=1_000
    ),
    "wild": wild,
}
