"""A model as standard layers on raw inputs, which every export is made from."""

from typing import Any, NamedTuple

import numpy as np

from backscope.arrays import Floats
from backscope.brokenline.line import BrokenLine
from backscope.errors import InputError
from backscope.network.network import Network
from backscope.training.run import Run

Model = Run | Network | BrokenLine


class Layer(NamedTuple):
    weights: Floats  # W[j, i] leads from i to j
    biases: Floats
    activation: str  # a sigmoid here is the standard one


def network_of(model: Model) -> Network:
    if not isinstance(model, Model):
        raise InputError(f"Expected a run, network or fitted line, not a {type(model).__name__}.")
    return model if isinstance(model, Network) else model.network


def plain_layers(model: Model) -> list[Layer]:
    """Scaling and each sigmoid's gain and range are folded into the weights.

    What follows a non-linear output cannot be folded, and becomes one more linear layer.
    """
    network = network_of(model).unscaled()
    layers, low, span = [], 0.0, 1.0
    for weights, biases, unit in zip(
        network.weights, network.biases, network.shape.activations, strict=True
    ):
        shifted = biases + low * weights.sum(axis=1)
        layers.append(Layer(unit.gain * span * weights, unit.gain * shifted, unit.name))
        low, span = unit.low, unit.high - unit.low
    if (y := network.y_scaling) or (low, span) != (0, 1):
        layers.append(Layer(np.diag(y.scale * span), y.scale * low + y.offset, "linear"))
    if isinstance(model, BrokenLine) and model.slopes[0]:
        # A line goes on to the left, where a hinge network is flat: one more neuron faces left.
        (inputs, shifts, _), (slopes, constant, _) = layers
        hidden = Layer(np.vstack([inputs, [[-1.0]]]), np.append(shifts, -shifts[0]), "relu")
        layers = [hidden, Layer(np.hstack([slopes, -slopes[:, :1]]), constant, "linear")]
    return layers


def to_dict(model: Model) -> dict[str, Any]:
    """The layers as plain lists, with the names of the inputs and outputs.

    >>> import backscope as bs
    >>> to_dict(bs.mlp(weights=[[[2, 3]]]))["layers"]
    [{'weights': [[2.0, 3.0]], 'biases': [0.0], 'activation': 'linear'}]
    """
    network = network_of(model)
    layers = [
        {"weights": weights.tolist(), "biases": biases.tolist(), "activation": name}
        for weights, biases, name in plain_layers(model)
    ]
    dates = [name for name, dated in zip(network.x_names, network.dates, strict=False) if dated]
    names = {"inputs": network.x_names, "outputs": network.y_names, "classes": network.classes}
    return {key: list(value) for key, value in names.items()} | {
        "days_since_1970": dates,
        "layers": layers,
    }


def formula(model: Model) -> str:
    """A hinge network or broken line as an expression in x, which `sample` can read.

    >>> import backscope as bs
    >>> formula(bs.hinge(weights=[2, -4], biases=[0, -2]))
    '2.0*relu(x + 0.0) - 4.0*relu(x - 2.0)'
    """
    if isinstance(model, BrokenLine):
        return model.formula
    network = network_of(model)
    if not network.shape.hinge:
        raise InputError(f"Only a hinge network has a plain formula, not a {network.shape}.")
    (_, shifts, _), (slopes, constant, _) = plain_layers(network)
    pairs = zip(slopes[0].tolist(), shifts.tolist(), strict=True)
    terms = [f"{slope!r}*relu(x + {shift + 0.0!r})" for slope, shift in pairs]
    return " + ".join([repr(float(constant[0]))] * bool(constant[0]) + terms).replace("+ -", "- ")
