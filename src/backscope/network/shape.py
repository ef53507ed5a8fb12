"""A network before it has weights."""

import itertools
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from backscope import limits
from backscope.arrays import Flags, Ints, Values, sealed
from backscope.engine.planning import Wiring, count_parameters
from backscope.errors import InputError, whole
from backscope.methods.activations import Activation, Linear, Relu


@dataclass(frozen=True, repr=False)
class Shape:
    """Layer sizes and activations, and how to draw a start. Made by `hinge` and `mlp`.

    sizes: the inputs first.
    hidden, output: each hidden layer's activation, and the last one; None is chosen by the data.
    hinge, output_bias: whether the input weights are fixed at 1, and whether the output has a bias.
    init, init_size: as `mlp` takes them.
    count: of its weights and biases.

    >>> import backscope as bs
    >>> bs.mlp([2, 8, 1]).count
    33
    """

    sizes: tuple[int, ...]
    hidden: tuple[Activation, ...]
    output: Activation | None = None
    hinge: bool = False
    output_bias: bool = True
    init: str | None = None
    init_size: float | None = None

    def __post_init__(self) -> None:
        for count, most, noun in (
            (len(self.sizes) - 1, limits.LAYERS, "layers"),
            (self.count, limits.PARAMETERS, "weights and biases"),
        ):
            if count > most:
                raise InputError(f"The network has {count:,} {noun}, and the limit is {most:,}.")
        if any(activation.shares_out for activation in self.hidden):
            raise InputError("softmax is for the output layer only; try tanh or relu.")
        if self.output and self.output.shares_out and self.sizes[-1] < 2:
            raise InputError("softmax needs two or more outputs; for one, use sigmoid.")

    def __str__(self) -> str:
        if self.hinge:
            return f"{self.sizes[1]}-neuron hinge network"
        names = dict.fromkeys(activation.name for activation in self.hidden)
        return f"{'-'.join(map(str, self.sizes))} {'/'.join(names) or 'one-layer'} network"

    def __repr__(self) -> str:
        return f"Shape({self})"

    @property
    def count(self) -> int:
        """Weights and biases, the fixed ones included."""
        return count_parameters(self.sizes)

    @property
    def activations(self) -> tuple[Activation, ...]:
        return (*self.hidden, self.output or Linear())

    @property
    def draws_broken_line(self) -> bool:
        """Whether it is one layer of ReLU neurons, between one input and one linear output."""
        return self.sizes[::2] == (1, 1) and self.activations == (Relu(), Linear())

    @property
    def starts_fitted(self) -> bool:
        """Whether its start is taken from the best broken line."""
        return self.hinge and self.init == "fitted"

    def predict(self, x: Any) -> NoReturn:
        raise InputError("A shape has no weights yet; use bs.train(shape, data).network.predict.")

    def resized(self, width: int | None = None, depth: int | None = None) -> "Shape":
        """The same kind of network with `depth` hidden layers of `width` units."""
        if self.hinge and depth not in (None, 1):
            raise InputError("A hinge network has one hidden layer; vary the depth of an mlp.")
        if not self.hidden:
            raise InputError(f"A {self} has no hidden layer to widen or repeat.")
        count = len(self.hidden) if depth is None else whole("depth", depth, 1, limits.LAYERS)
        layers = [min(layer, len(self.hidden) - 1) for layer in range(count)]
        widths = [self.sizes[i + 1] if width is None else whole("width", width, 1) for i in layers]
        sizes = (self.sizes[0], *widths, self.sizes[-1])
        return replace(self, sizes=sizes, hidden=tuple(self.hidden[i] for i in layers))

    @cached_property
    def wiring(self) -> Wiring:
        return Wiring(self.sizes, self.activations)

    def split(self, parameters: Values) -> tuple[list[Any], list[Any]]:
        """Views of flat parameters (the last axis) as each layer's W[j, i] and b[j]."""
        weights, biases, at = [], [], 0
        for inputs, units in itertools.pairwise(self.sizes):
            layer = parameters[..., at : at + (inputs + 1) * units]
            layer = layer.reshape(*parameters.shape[:-1], inputs + 1, units)
            weights.append(layer[..., :-1, :].swapaxes(-1, -2))
            biases.append(layer[..., -1, :])
            at += (inputs + 1) * units
        return weights, biases

    @cached_property
    def trainable(self) -> Flags:
        """Which of the flat parameters this kind of network may change."""
        free = np.ones(self.count, bool)
        weights, biases = self.split(free)
        weights[0][:] = not self.hinge
        biases[-1][:] = self.output_bias
        return sealed(free)

    def select(self, name: str) -> Ints:
        """The flat places of "biases", "weights[0]", "biases[0][2]", "weights[1][0, 3]"..."""
        match = re.fullmatch(r"(weights|biases)((\[\d+(,\d+)?\])*)", str(name).replace(" ", ""))
        if not match:
            raise InputError(
                f"{name!r} names no parameters; write weights, biases, weights[layer], "
                "biases[layer][unit] or weights[layer][unit, input], counting from 0."
            )
        layers = self.split(np.arange(self.count))[match[1] == "biases"]
        index = [int(digits) for digits in re.findall(r"\d+", match[2])]
        if not index:
            return np.concatenate([layer.ravel() for layer in layers])
        try:
            return np.ravel(layers[index[0]][tuple(index[1:])])
        except (IndexError, OverflowError) as error:
            shapes = ", ".join(str(layer.shape) for layer in layers)
            raise InputError(f"There is no {name}: the {match[1]} have shapes {shapes}.") from error
