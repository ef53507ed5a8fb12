"""A model as standard layers on raw inputs, which every export is made from."""

from typing import Any, NamedTuple

import numpy as np

from backscope.arrays import Floats
from backscope.brokenline.line import BrokenLine
from backscope.errors import InputError
from backscope.methods.activations import Activation, Linear
from backscope.network.formula import formula_of
from backscope.network.network import Network
from backscope.training.run import Run

Model = Run | Network | BrokenLine


class Layer(NamedTuple):
    weights: Floats  # W[j, i] leads from i to j
    biases: Floats
    activation: Activation  # a standard one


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
        layers.append(Layer(unit.gain * span * weights, unit.gain * shifted, unit.standard))
        low, span = unit.low, unit.high - unit.low
    if (y := network.y_scaling) or (low, span) != (0, 1):
        layers.append(Layer(np.diag(y.scale * span), y.scale * low + y.offset, Linear()))
    return layers


def to_dict(model: Model) -> dict[str, Any]:
    """The layers as plain lists, with the names of the inputs and outputs.

    "encoding" says for each of the user's columns which inputs are made from it, and how.

    model: a run, a network or a fitted line.

    >>> import backscope as bs
    >>> to_dict(bs.mlp(weights=[[[2, 3]]]))["layers"]
    [{'weights': [[2.0, 3.0]], 'biases': [0.0], 'activation': 'linear'}]
    """
    layers = [
        {"weights": weights.tolist(), "biases": biases.tolist(), "activation": str(activation)}
        for weights, biases, activation in plain_layers(model)
    ]
    return described_columns(model) | {"layers": layers}


def described_columns(model: Model) -> dict[str, Any]:
    """The names of the inputs and outputs, and how the inputs are made."""
    network = network_of(model)
    dates = [name for name, dated in zip(network.x_names, network.dates, strict=False) if dated]
    names = {"inputs": network.x_names, "outputs": network.y_names, "classes": network.classes}
    return {key: list(value) for key, value in names.items()} | {
        "days_since_1970": dates,
        "encoding": network.encoding.described() if network.encoding else [],
    }


def formula(model: Model) -> str:
    """A broken line, or a network that draws one, as an expression in x, which `sample` can read.

    model: a run, a network or a fitted line.

    >>> import backscope as bs
    >>> formula(bs.hinge(weights=[2, -4], biases=[0, -2]))
    '2*relu(x) - 4*relu(x - 2)'
    """
    return formula_of(network_of(model))
