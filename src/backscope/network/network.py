"""A network with its weights, and what it computes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from backscope.arrays import Floats, Ints, Values, one_hot, sealed
from backscope.data.dataset import Data
from backscope.engine.machine import Machine
from backscope.engine.planning import Method
from backscope.errors import InputError
from backscope.inputs.encoding import Encoding
from backscope.network.new_rows import encoded_rows
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape
from backscope.wording import listed

_OUTPUTS_AT_ONCE = 2_000_000


class Framework(Protocol):
    """Another library, from which a network came."""

    @property
    def name(self) -> str:
        """As its makers write it."""

    @property
    def options(self) -> dict[str, Any]:
        """How the network was trained there, as far as that is known, in `train`'s words."""

    def options_for(self, rows: int) -> dict[str, Any]:
        """`options`, with those whose meaning depends on the number of training rows."""

    @property
    def own_loop(self) -> bool:
        """Whether its users write the training loop themselves."""

    @property
    def init(self) -> str:
        """Our name for the way in which that library draws a start by default."""

    @property
    def absent(self) -> tuple[str, ...]:
        """The parameters that the model does not have. Here they are frozen at zero."""

    @property
    def left_out(self) -> tuple[str, ...]:
        """Each thing about its training that `options` cannot follow or was not told, in words."""

    def worded(self, changes: Mapping[str, Any], rows: int) -> str | None:
        """What to do there to train on `rows` rows as `options` with these changes would here.

        None if that library has no such thing.
        """


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A shape with weights, which can `predict`. Weights are in training units. Inputs,
    predictions and origins are in the user's.

    shape, sizes: its layers.
    weights, biases: for each layer; weights[layer][j, i] leads from i to j.
    parameters: the same, flat, as the engine holds them.
    x_scaling, y_scaling: from your units to training units.
    x_names, y_names, classes: its inputs, its targets, and a classifier's labels.
    encoding: how your columns become inputs; known once it has met data.
    origins: with one input, where each first-layer neuron turns.
    framework: where it was trained, if not here.

    >>> import backscope as bs
    >>> bs.hinge(weights=[2], biases=[-1]).predict([0, 3]).tolist()
    [0.0, 4.0]
    """

    shape: Shape
    parameters: Floats
    x_scaling: Scaling
    y_scaling: Scaling
    classes: tuple[Any, ...] = ()
    encoding: Encoding | None = None
    y_names: tuple[str, ...] = ()
    framework: Framework | None = None

    def __post_init__(self) -> None:
        vars(self)["parameters"] = sealed(np.array(self.parameters, np.float64))

    def __repr__(self) -> str:
        return f"Network({self.shape})"

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.shape.sizes

    @property
    def x_names(self) -> tuple[str, ...]:
        """For each input, such as "age" or "port = Cherbourg"."""
        return self.encoding.input_names if self.encoding else ()

    @property
    def output_names(self) -> tuple[str, ...]:
        """For each output: its target, or its class."""
        target = self.y_names or ("y",) * self.sizes[-1]
        labels = self.classes[-self.sizes[-1] :]
        own = (each if isinstance(each, str) else f"{target[0]} = {each}" for each in labels)
        return tuple(own) or target

    @property
    def dates(self) -> tuple[bool, ...]:
        """For each input."""
        return self.encoding.dates if self.encoding else ()

    @property
    def weights(self) -> tuple[Floats, ...]:
        """One array a layer. W[j, i] leads from unit i to unit j."""
        return tuple(self.shape.split(self.parameters)[0])

    @property
    def biases(self) -> tuple[Floats, ...]:
        return tuple(self.shape.split(self.parameters)[1])

    @property
    def origins(self) -> Floats:
        """For one input: where each first-layer unit's net input is zero. A date is in days."""
        return self.origins_of(self.parameters)

    def origins_of(self, parameters: Floats) -> Floats:
        """`origins` for other values of the parameters, or for rows of them."""
        if self.sizes[0] != 1:
            raise InputError(f"Origins exist for one input, and this network has {self.sizes[0]}.")
        weights, biases = self.shape.split(parameters)
        with np.errstate(all="ignore"):
            return self.x_scaling.to_user(0.0 - biases[0] / weights[0][..., 0])

    def slopes_of(self, parameters: Floats) -> Floats:
        """For a hinge network: what each neuron adds to the slope, in the user's units."""
        slopes: Floats = self.shape.split(parameters)[0][1][..., 0, :]
        return slopes * (self.y_scaling.scale / self.x_scaling.scale)

    def with_parameters(self, parameters: Floats) -> "Network":
        return replace(self, parameters=parameters)

    def predict(self, x: Any) -> Values:
        """Values, or labels for a classifier: (rows,) for one output, else (rows, outputs)."""
        inputs = self.inputs(x)
        if self.classes:
            predictions = np.array(self.classes)[self.decisions(inputs)[0]]
        else:
            outputs = self.outputs(inputs)
            predictions = outputs[:, 0] if self.sizes[-1] == 1 else outputs
        return predictions if hasattr(x, "__len__") else predictions[0]

    def probabilities(self, x: Any) -> Floats:
        """(rows, classes), in the order of `classes`. One sigmoid output gives (1 - p, p)."""
        output = self.shape.activations[-1]
        if not output.gives_probabilities or self.y_scaling:
            raise InputError(
                "Probabilities need a classifier with a sigmoid or softmax output, and this "
                f"network predicts values with a {output} one; use predict."
            )
        return self.as_probabilities(self.outputs(self.inputs(x)))

    def as_probabilities(self, outputs: Floats) -> Floats:
        if self.sizes[-1] == 1:
            return np.hstack([1.0 - outputs, outputs])
        return outputs / outputs.sum(axis=1, keepdims=True) if self.classes else outputs

    def decisions(self, inputs: Floats) -> tuple[Values, Floats]:
        """Each row's place in `classes`, and its share of the outputs. Only a few rows' outputs
        are held at a time, since there may be a thousand classes.
        """
        rows = max(1, _OUTPUTS_AT_ONCE // self.sizes[-1])
        places, shares = [], []
        for first in range(0, len(inputs), rows):
            outputs = self.outputs(inputs[first : first + rows])
            places.append(self.decide(outputs))
            with np.errstate(all="ignore"):
                shares.append(self.as_probabilities(outputs).max(axis=1))
        return np.concatenate(places), np.concatenate(shares)

    def decide(self, outputs: Floats) -> Values:
        """Each row's class, as its place in `classes`."""
        return (outputs[..., 0] > 0.5).astype(int) if self.sizes[-1] == 1 else outputs.argmax(-1)

    def outputs(self, inputs: Floats) -> Floats:
        """The last layer's values in the user's units, for a checked matrix of inputs."""
        values = self.machine().forward(self.x_scaling.to_training(inputs), [-1])[0]
        return self.y_scaling.to_user(values)

    def activity(self, inputs: Floats, field: str = "out") -> list[Floats]:
        """Each layer's "net", "out" or "slope" as (rows, units), in training units."""
        layers = range(len(self.sizes) - 1)
        return self.machine().forward(self.x_scaling.to_training(inputs), layers, field)

    def machine(self) -> Machine:
        machine = Machine(self.shape.wiring, Method(batch=256, plain=True))
        machine.parameters[:] = self.parameters
        return machine

    def targets(self, data: Data) -> Floats:
        """What the outputs should be, in the user's units: labels become ones and zeros."""
        return one_hot(self.class_places(data), self.sizes[-1]) if self.classes else data.targets

    def class_places(self, data: Data) -> Ints:
        """Each row's label, as its place in `classes`."""
        labels, places = np.unique(data.y.ravel(), return_inverse=True)
        if strange := [label for label in labels.tolist() if label not in self.classes]:
            raise InputError(
                f"The data has the label {strange[0]!r}, but the network's classes are "
                f"{listed(self.classes)}."
            )
        return np.array([self.classes.index(label) for label in labels.tolist()])[places]

    def unscaled(self) -> "Network":
        """The same function with its scaling folded into the weights.

        The map after a non-linear output cannot be folded, and stays.
        """
        parameters, x, y = self.parameters.copy(), self.x_scaling, self.y_scaling
        weights, biases = self.shape.split(parameters)
        if self.shape.hinge:
            biases[0][:] = -self.origins
            weights[1] /= x.scale
        else:
            weights[0] /= x.scale
            biases[0] -= weights[0] @ x.offset
        if self.shape.activations[-1].linear:
            weights[-1] *= y.scale[:, None]
            biases[-1][:] = y.to_user(biases[-1])
            y = Scaling.none(self.sizes[-1])
        plain = Scaling.none(self.sizes[0])
        return replace(self, parameters=parameters, x_scaling=plain, y_scaling=y)

    def inputs(self, x: Any) -> Floats:
        """(rows, inputs) for whatever `predict` takes: a value, a row, rows, a frame or a Data."""
        return encoded_rows(x, self.encoding, self.sizes[0])
