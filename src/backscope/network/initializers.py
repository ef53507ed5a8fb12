"""Random starting weights, many sets at a time."""

import numpy as np

from backscope.arrays import Floats
from backscope.network.shape import Shape

LIBRARIES = "pytorch", "scikit-learn"  # these draw a layer's biases as they draw its weights
SIZED = "normal", "uniform"  # these take an `init_size`


def draw_parameters(shape: Shape, x: Floats, rng: np.random.Generator, count: int) -> Floats:
    """(count, parameters) by `shape.init`, for inputs `x` in training units."""
    parameters = np.zeros((count, shape.count))
    weights, biases = shape.split(parameters)
    if shape.hinge:
        weights[0][:] = 1.0
        biases[0][:] = _hinge_biases(shape, x, rng, count)
    for layer in range(shape.hinge, len(weights)):
        weights[layer][:] = _weights(shape, layer, rng, weights[layer].shape)
    if not shape.hinge and shape.init in LIBRARIES:
        for layer, each in enumerate(biases):
            each[:] = _weights(shape, layer, rng, each.shape)
    if not shape.hinge and shape.hidden and shape.init in ("spread", "random"):
        # Each first-layer unit turns at one of the rows, so that none starts outside the data.
        anchors = x[rng.integers(len(x), size=biases[0].shape)]
        biases[0][:] = -(weights[0] * anchors).sum(axis=-1)
    return parameters


def _weights(shape: Shape, layer: int, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
    inputs, units = shape.sizes[layer : layer + 2]
    activation = shape.activations[layer]
    if shape.init == "zeros":
        return np.zeros(size)
    if shape.init == "normal":
        return rng.normal(0, 0.1 if shape.init_size is None else shape.init_size, size)
    if shape.init == "he":
        return rng.normal(0, np.sqrt(2 / inputs), size)
    if shape.init == "uniform":
        bound = 0.5 if shape.init_size is None else shape.init_size
    elif shape.init == "glorot":
        bound = np.sqrt(6 / (inputs + units))
    elif shape.init == "pytorch":
        bound = np.sqrt(1 / inputs)
    elif shape.init == "scikit-learn":  # its hidden activation decides for the last layer too
        logistic = any(each.sklearn == "logistic" for each in shape.hidden)
        bound = np.sqrt((2 if logistic else 6) / (inputs + units))
    elif shape.hinge:
        bound = 0.1
    elif layer == len(shape.hidden):
        bound = np.sqrt(1 / inputs)
    else:  # enough to keep the signal's size from layer to layer
        bound = activation.init_gain * np.sqrt(3 / inputs)
    return rng.uniform(-bound, bound, size)


def _hinge_biases(shape: Shape, x: Floats, rng: np.random.Generator, count: int) -> Floats:
    neurons, low, high = shape.sizes[1], x.min(), x.max()
    if shape.init == "zeros":
        return np.zeros((count, neurons))
    if shape.init == "spread":
        return np.tile(-np.linspace(low, high, neurons, endpoint=False), (count, 1))
    return -np.sort(rng.uniform(low, high, (count, neurons)))
