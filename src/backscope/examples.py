"""Named runs from the two sources: an article on hinge networks, and a lecture."""

from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from backscope.data.dataset import Data
from backscope.data.formula import sample
from backscope.errors import one_of
from backscope.network.building import hinge, mlp
from backscope.network.network import Network
from backscope.training.options import Options, overridden, takes_options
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

    def data(self, seed: int = CHOSEN_SAMPLE) -> Data:
        return sample(self.target, seed=seed) if isinstance(self.target, str) else self.target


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
    chosen = EXAMPLES[one_of("example", name, EXAMPLES)]
    settings = overridden(chosen.options, options)
    return train(chosen.start, chosen.data(sample_seed), progress=progress, **settings)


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
