"""Named runs: those of an article on hinge networks and of a lecture, and more for a course."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np

from backscope.data.dataset import Data
from backscope.data.formula import sample
from backscope.errors import one_of
from backscope.methods.activations import as_activation
from backscope.network.building import assembled, hinge, mlp
from backscope.network.initializers import draw_parameters
from backscope.network.network import Network
from backscope.training.options import Options, checked, overridden, takes_options
from backscope.training.recording import Progress
from backscope.training.run import Run
from backscope.training.training import train
from backscope.wording import Table, number

TARGETS = {
    "A": "2*relu(x-1)",
    "B": "2*relu(x) - 4*relu(x-2)",
    "C": "2*relu(x) - relu(x-1) - 2*relu(x-2) - relu(x-3)",
}
# The article's own sample is unknown. Of 3,000 seeds, this one ends closest to its values.
CHOSEN_SAMPLE = 993

BiasesAndWeights = tuple[list[float], list[float]]


@dataclass(frozen=True)
class Example:
    summary: str
    start: Network
    target: str | Data  # a formula is sampled
    options: dict[str, Any] = field(default_factory=dict)
    reported: BiasesAndWeights | None = None
    sampling: dict[str, Any] = field(default_factory=dict)
    # Runs to set beside it, by their labels: other options, `points` or `activation`.
    variations: dict[str, dict[str, Any]] = field(default_factory=dict)
    label: str = ""  # its own, among those
    views: tuple[str, ...] = ()  # that show them best

    def data(self, seed: int = CHOSEN_SAMPLE, **sampling: Any) -> Data:
        if isinstance(self.target, Data):
            return self.target
        return sample(self.target, seed=seed, **self.sampling | sampling)

    def varied(self, label: str) -> "Example":
        options, start = dict(self.variations[label]), self.start
        sampling = dict(self.sampling)
        if "points" in options:
            sampling["points"] = options.pop("points")
        if "activation" in options:
            hidden = (as_activation(options.pop("activation")),) * len(start.shape.hidden)
            start = replace(start, shape=replace(start.shape, hidden=hidden))
        options = overridden(self.options, options)
        return replace(self, start=start, options=options, sampling=sampling)

    def beside_variations(self, run: Run, seed: int, options: Mapping[str, Any]) -> dict[str, Run]:
        """Its own `run` and those of its variations, by their labels. All share the `options`."""
        shared = replace(self, options=overridden(self.options, checked(options)))
        others = {label: shared.varied(label).run(seed, None, {}) for label in self.variations}
        return {self.label: run} | others

    def run(self, seed: int, progress: Progress | None, options: Mapping[str, Any]) -> Run:
        settings = overridden(self.options, options)
        return train(self.start, self.data(seed), progress=progress, **settings)


def _article(
    summary: str,
    target: str,
    steps: int,
    start: BiasesAndWeights,
    reported: BiasesAndWeights | None = None,
    rate: float = 0.01,
) -> Example:
    options = {"steps": steps, "learning_rate": rate, "optimizer": "sgd", "batch_size": 1}
    network = hinge(biases=start[0], weights=start[1])
    return Example(summary, network, TARGETS[target], options | {"shuffle": False}, reported)


_XOR = Data([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


def _lecture(
    summary: str, hidden: BiasesAndWeights, output: BiasesAndWeights, rate: float, steps: int
) -> Example:
    network = mlp(
        weights=[np.reshape(hidden[1], (2, 2)), [output[1]]],
        biases=[hidden[0], output[0]],
        activation="sigmoid",
        output="sigmoid",
    )
    options = {"steps": steps, "learning_rate": rate, "optimizer": "sgd", "batch_size": 4}
    return Example(summary, network, _XOR, options | {"loss": "half-squared"})


def _drawn(sizes: list[int], activation: str, output: str, init: str = "glorot") -> Network:
    """An ordinary random start, to two decimals."""
    shape = mlp(sizes, activation=activation, output=output, init=init)
    inputs = np.linspace(-2, 2, 100)[:, None].repeat(sizes[0], axis=1)
    drawn = draw_parameters(shape, inputs, np.random.default_rng(0), 1)[0].round(2)
    return assembled(replace(shape, init=None), *shape.split(drawn))


def _preset(name: str, summary: str, hidden: list[int], steps: int) -> Example:
    options = {"steps": steps, "learning_rate": 0.01, "held_out": 0.25}
    return Example(summary, _drawn([2, *hidden, 1], "tanh", "sigmoid"), name, options)


_GOOD_XOR_START = ([0.3, -0.8], [0.9, 0.7, 0.6, 0.8]), ([-0.2], [0.8, -0.9])

EXAMPLES = {
    "one-neuron": _article(
        "One neuron finds one kink.", "A", 800, ([0], [-0.6]), ([-1], [2]),
    ),
    "two-neurons": _article(
        "Two neurons start together and part.", "B", 3_601,
        ([0, -0.2], [0, 0.08]), ([0, -2], [2, -4]),
    ),
    "stuck": _article(
        "Two of four neurons coalesce, and the run sticks.", "C", 20_000,
        ([-0.002, -0.5, -1, -1.5], [0.001, 0.04, 0.07, 0.1]),
        ([0, 0, -1.22, -2.22], [1.42, 0.5, -1.33, -2.1]),
    ),
    "spread": _article(
        "The same target, with the origins spread out.", "C", 19_200,
        ([0, -0.75, -1.5, -2.24], [0, 0.02, 0.05, 0.08]),
        ([0, -1, -1.97, -2.93], [1.96, -0.99, -1.82, -1.15]),
    ),
    "extra-neuron": _article(
        "A fifth neuron makes coalescing harmless.", "C", 20_000,
        ([0, -0.4, -0.8, -1.2, -1.6], [-0.08, -0.06, -0.02, 0.02, 0.06]),
        ([0, 0, -1, -2, -2.89], [1.24, 0.72, -1.05, -1.67, -1.25]),
    ),
    "spread-extra": _article(
        "Five neurons, spread out.", "C", 12_400,
        ([0, -0.6, -1.2, -1.8, -2.4], [-0.06, -0.04, -0.02, 0.02, 0.06]),
        ([0.022, -0.04, -1.08, -1.99, -2.89], [1.43, 0.54, -1.1, -1.69, -1.16]),
    ),
    "four-neurons": _article(
        "Four neurons that start near their kinks.", "C", 7_200,
        ([0, -0.85, -1.9, -2.9], [0, 0.02, 0.05, 0.08]),
    ),
    "xor": _lecture("Two sigmoid units learn XOR.", *_GOOD_XOR_START, 2.0, 20_000),
    "xor-stuck": _lecture(
        "XOR in a true local minimum.",
        ([2.0, -0.1], [-2.0, 9.2, 4.3, 8.8]), ([-0.8], [-4.5, 5.3]), 1.0, 50_000,
    ),
    "paralysis": _lecture(
        "Large weights saturate the units.",
        ([15, -20], [45, 35, 50, 45]), ([-0.2], [0.8, -0.9]), 2.0, 20_000,
    ),
    "too-slow": _lecture("The rate is far too low.", *_GOOD_XOR_START, 0.005, 20_000),
    "too-fast": _article(
        "The rate is far too high.", "B", 3_601, ([0, -0.2], [0, 0.08]), rate=0.09,
    ),
    "dead-neuron": _article(
        "A neuron starts right of the data and never fires.", "B", 3_601,
        ([0, -4.5], [0, 0.08]),
    ),
    "xor-trapped": _lecture(
        "From an ordinary start, XOR falls into a local minimum.",
        ([0.3, -0.8], [-0.5, 0.9, -0.6, -0.6]), ([0.8], [-0.3, -0.5]), 2.0, 20_000,
    ),
    "overfitting": Example(
        "A large network learns the noise in a few rows by heart. There are four cures.",
        _drawn([1, 24, 24, 1], "tanh", "linear", init="random"), "sin(2*x)",
        {"steps": 10_000, "learning_rate": 0.01, "held_out": 0.5},
        sampling={"domain": (-2, 2), "points": 50, "noise": 0.3},
        variations={
            "stopping early": {"steps": 100},
            "weight decay": {"weight_decay": 0.003},
            "dropout": {"dropout": 0.3},
            "more rows": {"points": 1_000},
        },
        label="no cure", views=("fit", "loss"),
    ),
    "vanishing-gradient": Example(
        "Through eight sigmoid layers, hardly any gradient reaches the first.",
        _drawn([1, *[8] * 8, 1], "sigmoid", "linear"), "sin(2*x)",
        {"steps": 5_000, "optimizer": "sgd", "learning_rate": 0.03},
        sampling={"domain": (-2, 2)},
        variations={"tanh": {"activation": "tanh"}, "relu": {"activation": "relu"}},
        label="sigmoid", views=("gradients",),
    ),
    "optimizers": Example(
        "Four optimizers race along a narrow valley, with one weight and one bias to find.",
        mlp(weights=[[[-1.0]]], biases=[[-2.0]], output="sigmoid"), "sigmoid(2*x - 4)",
        {"steps": 400, "optimizer": "sgd", "learning_rate": 1.0, "batch_size": "full"},
        variations={
            "momentum": {"momentum": 0.9},
            "rmsprop": {"optimizer": "rmsprop", "learning_rate": 0.02},
            "adam": {"optimizer": "adam", "learning_rate": 0.1},
        },
        label="sgd", views=("surface", "loss"),
    ),
    "circle": _preset("circle", "Four units fence in a disc.", [4], 6_000),
    "xor-clouds": _preset("xor-clouds", "Four units part four clouds, crosswise.", [4], 2_000),
    "moons": _preset("moons", "Four units bend a border between two moons.", [4], 3_000),
    "blobs": _preset("blobs", "Two clouds need no hidden layer.", [], 2_000),
    "spirals": _preset("spirals", "Two layers wind a border between two spirals.", [16, 16], 6_000),
}  # fmt: skip


@takes_options
def example(
    name: str,
    sample_seed: int = CHOSEN_SAMPLE,
    *,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Run:
    """Train the example called `name`. `options` replace its own settings.

    sample_seed: of the points that it learns from.
    progress: called now and then with the work done and the most that there will be.

    >>> example("one-neuron").network.origins.round(1)
    array([1.])
    """
    return EXAMPLES[one_of("example", name, EXAMPLES)].run(sample_seed, progress, options)


@takes_options
def example_runs(
    name: str, sample_seed: int = CHOSEN_SAMPLE, **options: Unpack[Options]
) -> dict[str, Run]:
    """The example called `name` and its variations, by their labels, for `plot` or `animate`.

    "overfitting", "vanishing-gradient" and "optimizers" have some. `sample_seed` is as for
    `example`, and `options` replace the settings that they share.

    >>> list(example_runs("optimizers"))
    ['sgd', 'momentum', 'rmsprop', 'adam']
    """
    chosen = EXAMPLES[one_of("example", name, EXAMPLES)]
    run = chosen.run(sample_seed, None, options)
    return chosen.beside_variations(run, sample_seed, options) if chosen.variations else {name: run}


def distance_from_reported(name: str, run: Run) -> float:
    """The largest difference from the article in a bias, or in a running sum of the weights."""
    biases, weights = EXAMPLES[name].reported or ([], [])
    order = np.argsort(run.network.origins)
    sums = np.cumsum(run.network.weights[1][0][order]) - np.cumsum(weights)
    coalesced = len(biases) > 1 and abs(biases[0] - biases[1]) < 0.1  # then only their sum counts
    return float(np.abs([*(run.network.biases[0][order] - biases), *sums[int(coalesced) :]]).max())


def reported_against_computed(name: str, run: Run) -> Table | None:
    """The article's end values beside the run's."""
    reported = EXAMPLES[name].reported
    if reported is None:
        return None
    biases, weights = run.network.biases[0], run.network.weights[1][0]
    rows = [
        [str(i + 1), number(bias), f"{biases[i]:.3f}", number(weight), f"{weights[i]:.3f}"]
        for i, bias, weight in zip(range(len(biases)), *reported, strict=True)
    ]
    return Table(["neuron", "reported bias", "computed", "reported weight", "computed"], rows)
