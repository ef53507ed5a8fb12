"""A network that draws a broken line, as an expression in x."""

from dataclasses import replace

import numpy as np

from backscope.errors import InputError
from backscope.methods.activations import Relu
from backscope.network.network import Network

_DIGITS = 12  # of a slope; and of a place or height, counted from the size of the data's spread


def formula_of(network: Network) -> str:
    """For one input, one layer of ReLU neurons and one linear output; or a straight line."""
    shape, x, y = network.shape, network.x_scaling, network.y_scaling
    if shape.sizes == (1, 1) and shape.activations[-1].linear:
        return formula_of(_as_two_neurons(network))
    if not shape.draws_broken_line:
        raise InputError(
            "Only a hinge network, or another with one input and one layer of ReLU neurons, has a "
            f"plain formula; not a {shape}."
        )
    facing, outgoing = network.weights[0][:, 0], network.weights[1][0]
    still = facing == 0
    height = network.biases[1] + outgoing[still] @ np.maximum(network.biases[0][still], 0)
    slopes = outgoing * np.abs(facing) * y.scale / x.scale
    straight, turns = list[tuple[float, float]](), dict[float, float]()
    for origin, slope, way in zip(network.origins.tolist(), slopes, facing, strict=True):
        if way < 0:  # relu(-u) = relu(u) - u
            straight.append((origin, -slope))
        if way:
            turns[origin] = turns.get(origin, 0.0) + slope

    def term(function: str, origin: float, slope: float) -> str:
        shift = _rounded(-origin, x.scale[0])
        inside = "x" if shift == "0" else f"x + {shift}"
        return f"{slope:.{_DIGITS}g}*{function}({inside})"

    constant = _rounded(float(y.to_user(height)[0]), y.scale[0])
    terms = [term("", *each) for each in straight]
    terms += [term("relu", origin, slope) for origin, slope in turns.items() if slope]
    text = " + ".join(terms if terms and constant == "0" else [constant, *terms])
    return text.replace("+ -", "- ").replace("*(x)", "*x")


def _as_two_neurons(line: Network) -> Network:
    """u = relu(u) - relu(-u)"""
    slope, height = line.parameters
    shape = replace(line.shape, sizes=(1, 2, 1), hidden=(Relu(),))
    return replace(line, shape=shape, parameters=np.array([1, -1, 0, 0, slope, -slope, height]))


def _rounded(value: float, spread: float) -> str:
    """Without the digits that are only rounding, yet with all that a timestamp needs."""
    return repr(round(value, _DIGITS - int(np.floor(np.log10(spread)))) + 0.0).removesuffix(".0")
