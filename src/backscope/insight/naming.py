"""How neurons and places are named in words. People count from 1."""

from collections.abc import Iterable

import numpy as np

from backscope.inputs.values import as_dates
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.wording import listed, number, plural


def neurons(indices: Iterable[int]) -> str:
    numbers = [int(index) + 1 for index in indices]
    if len(numbers) > 8:
        return f"{len(numbers):,} neurons"
    return f"neuron{plural(len(numbers))} {listed(numbers)}"


def units_of(shape: Shape, layer: int, indices: Iterable[int]) -> str:
    """Such as "neurons 1 and 3", with the layer where there are several."""
    where = f" of {layer_name(shape, layer)}" if len(shape.hidden) != 1 or layer else ""
    return neurons(indices) + where


def layer_name(shape: Shape, layer: int) -> str:
    return "the output layer" if layer == len(shape.hidden) else f"layer {layer + 1}"


def unit_name(shape: Shape, layer: int, unit: int) -> str:
    if layer == len(shape.hidden):
        return f"output {unit + 1}" if shape.sizes[-1] > 1 else "output"
    return f"h{unit + 1}" if len(shape.hidden) == 1 else f"h{layer + 1}.{unit + 1}"


def place(network: Network, x: float, digits: int = 3) -> str:
    """A value of the one input, as a date or with the digits that the data's spread needs."""
    spread = float(network.x_scaling.scale[0])
    if network.dates and network.dates[0] and abs(x) < 2e6:
        return str(np.datetime_as_string(as_dates(x), "D" if spread > 20 else "s"))
    extra = int(np.log10(abs(x) / spread)) if network.x_scaling and abs(x) > spread else 0
    return number(x, min(digits + extra, 15))
