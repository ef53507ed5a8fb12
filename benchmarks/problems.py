"""Tables to learn from, each with fresh rows of the same kind, and the peers' losses on those."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FRESH = 5_000


class Problem(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    fresh_x: np.ndarray
    fresh_y: np.ndarray
    classes: bool

    def loss(self, predicted):
        """On the fresh rows: the squared error of values, or the log loss of probabilities."""
        if not self.classes:
            return float(np.mean((predicted - self.fresh_y) ** 2))
        own = predicted[np.arange(len(predicted)), self.fresh_y]
        return float(-np.log(np.maximum(own, 1e-15)).mean())


def _dense(x):
    return x @ np.cos(np.arange(x.shape[1])) / np.sqrt(x.shape[1] / 2)


def _friedman(x):
    u = 0.5 + x / 3.5
    return (10 * np.sin(np.pi * u[:, 0] * u[:, 1]) + 20 * (u[:, 2] - 0.5) ** 2) / 5 + 2 * u[:, 3]


FUNCTIONS = {
    "straight": _dense,
    "sparse": lambda x: x[:, 0] - x[:, 1] + 0.5 * x[:, 2],
    "nothing": lambda x: 0 * x[:, 0],
    "wave": lambda x: np.sin(3 * x[:, 0]),
    "bend": lambda x: np.abs(x[:, 0] - 0.3),
    "product": lambda x: x[:, 0] * x[:, 1] + np.sin(2 * x[:, 0]),
    "bowl": lambda x: x[:, 0] ** 2 + x[:, 1] ** 2 - 2,
    "friedman": _friedman,
    "sum": lambda x: x[:, 0] + x[:, 1],
}
# The function, rows, inputs and noise; and for classes, the values at which they change.
GENERATED = [
    ("straight", 20, 1, 0.5, None),
    ("straight", 20, 3, 0.5, None),
    ("straight", 30, 3, 1.0, None),
    ("straight", 60, 10, 0.5, None),
    ("straight", 300, 5, 0.02, None),
    ("straight", 500, 40, 1.0, None),
    ("straight", 200, 500, 0.5, None),
    ("straight", 5_000, 200, 0.3, None),
    ("straight", 100_000, 12, 0.5, None),
    ("sparse", 100, 50, 0.5, None),
    ("sparse", 300, 2_000, 0.5, None),
    ("nothing", 50, 4, 1.0, None),
    ("nothing", 300, 2_000, 1.0, None),
    ("wave", 40, 1, 0.3, None),
    ("wave", 300, 1, 0.1, None),
    ("wave", 20_000, 1, 0.1, None),
    ("bend", 25, 1, 0.2, None),
    ("bend", 1_000, 8, 0.3, None),
    ("product", 60, 2, 0.3, None),
    ("product", 500, 4, 0.5, None),
    ("product", 5_000, 30, 0.3, None),
    ("friedman", 150, 10, 0.2, None),
    ("friedman", 2_000, 10, 0.2, None),
    ("friedman", 100_000, 12, 0.2, None),
    ("sum", 40, 2, 1.0, [0]),
    ("sum", 200, 6, 1.0, [0]),
    ("sum", 1_000, 6, 1.0, [0]),
    ("sum", 600, 6, 1.0, [2.5]),
    ("sum", 4_100, 6, 1.0, [3.3]),
    ("sum", 30_000, 6, 1.0, [3.3]),
    ("sum", 400, 300, 0.5, [0]),
    ("straight", 800, 20, 0.3, [-1, 0, 1]),
    ("bowl", 100, 2, 0.5, [0]),
    ("bowl", 3_000, 5, 0.3, [2]),
    ("product", 800, 3, 0.05, [0]),
    ("product", 20_000, 10, 0.3, [-1, -0.3, 0.3, 1]),
]
REAL = ["diabetes", "iris", "wine", "breast_cancer", "digits"]


def generated(function, rows, inputs, noise, cuts, seed):
    rng = np.random.default_rng([seed, rows, inputs])
    x = rng.normal(size=(rows + FRESH, inputs))
    y = FUNCTIONS[function](x) + rng.normal(0, noise, len(x))
    y = 40 + 7 * y if cuts is None else np.digitize(y, cuts)
    x = x * rng.uniform(0.1, 30, inputs) + rng.normal(0, 50, inputs)  # in units, as tables come
    return [Problem(x[:rows], y[:rows], x[rows:], y[rows:], cuts is not None)]


def real(name, seed):
    """Three splits, so that every row is fresh once."""
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    parts = np.random.default_rng(seed).permutation(len(x)) % 3
    outs = [parts == part for part in range(3)]
    return [Problem(x[~out], y[~out], x[out], y[out], name != "diabetes") for out in outs]


def problems(seed):
    """Each problem's name and its splits."""
    for function, rows, inputs, noise, cuts in GENERATED:
        target = "values" if cuts is None else f"classes cut at {'/'.join(map(str, cuts))}"
        name = f"{function}, {rows:,} x {inputs:,}, noise {noise:g}, {target}"
        yield name, generated(function, rows, inputs, noise, cuts, seed)
    for name in REAL:
        yield name, real(name, seed)


def peers(problem):
    """The fresh losses of a linear model whose penalty is cross-validated, and of a scaled MLP."""
    if problem.classes:
        models = LogisticRegressionCV(scoring="neg_log_loss"), MLPClassifier(random_state=0)
    else:
        network = TransformedTargetRegressor(
            MLPRegressor(random_state=0), transformer=StandardScaler()
        )
        models = RidgeCV(np.logspace(-3, 5, 25)), network
    with warnings.catch_warnings(action="ignore"):
        fitted = [make_pipeline(StandardScaler(), each).fit(*problem[:2]) for each in models]
    answer = "predict_proba" if problem.classes else "predict"
    return [problem.loss(getattr(each, answer)(problem.fresh_x)) for each in fitted]
