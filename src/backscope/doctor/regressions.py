"""Two models that owe nothing to backpropagation. Each answers once for each of its settings."""

from collections.abc import Iterator

import numpy as np

from backscope.arrays import Floats, fixed_sample

_PENALTIES = 10.0 ** np.arange(-6, 3, 0.5)  # for each row, on standardised inputs
_LARGEST_SYSTEM = 1_000  # equations; past it on both sides, fewer rows are used
_NEIGHBOURS = 1, 2, 4, 8, 16, 32, 64
_MOST_NEIGHBOURS = 2_000  # rows among which they are sought


def ridge(x: Floats, y: Floats, asked: Floats) -> Iterator[Floats]:
    if min(x.shape) > _LARGEST_SYSTEM:
        rows = fixed_sample(len(x), _LARGEST_SYSTEM)
        x, y = x[rows], y[rows]
    centre, height = x.mean(axis=0), y.mean(axis=0)
    x, y, asked = x - centre, y - height, asked - centre
    if len(x) < x.shape[1]:  # the same answer, from the smaller system
        sizes, axes = np.linalg.eigh(x @ x.T)
        along, pulls = asked @ x.T @ axes, axes.T @ y
    else:
        sizes, axes = np.linalg.eigh(x.T @ x)
        along, pulls = asked @ axes, axes.T @ (x.T @ y)
    for penalty in _PENALTIES:
        yield height + (along / (np.abs(sizes) + penalty * len(x))) @ pulls


def nearest_neighbours(x: Floats, y: Floats, asked: Floats) -> Iterator[Floats]:
    rows = fixed_sample(len(x), _MOST_NEIGHBOURS)
    x, y, most = x[rows], y[rows], min(_NEIGHBOURS[-1], len(rows))
    distances = (x**2).sum(axis=1) - 2 * asked @ x.T  # but for a constant in each row
    near = np.argpartition(distances, most - 1, axis=1)[:, :most]
    order = np.argsort(np.take_along_axis(distances, near, axis=1), axis=1)
    nearest, total = np.take_along_axis(near, order, axis=1), np.zeros((len(asked), y.shape[1]))
    for count in range(1, _NEIGHBOURS[-1] + 1):
        total += y[nearest[:, min(count, most) - 1]]
        if count in _NEIGHBOURS:
            yield total / count
