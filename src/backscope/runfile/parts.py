"""What the readers of all formats share: putting a run together from parts that may be damaged."""

from typing import Any

import numpy as np

from backscope.arrays import Floats, Values
from backscope.data.dataset import Data
from backscope.errors import whole
from backscope.inputs.encoding import Encoding
from backscope.methods.activations import as_activation
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape
from backscope.training.recipe import Recipe
from backscope.training.run import Run
from backscope.training.stopping import ENDINGS
from backscope.training.task import Task

Header = dict[str, Any]
Arrays = dict[str, Values]


def labelled(x: Any, y: Values, told: Header) -> Data:
    """The rows with their targets' names and classes, their notes and their source."""
    numeric, classes = told["numeric"], tuple(told["classes"])
    data = Data(x, y, y_names=told["y_names"], classes=False if numeric else None)
    data = data.with_classes(classes) if classes else data
    return data.replacing(notes=tuple(told["notes"]), source=told["source"])


def run_of(
    header: Header, arrays: Arrays, data: Data, encoding: Encoding, recipe: Recipe, extremes: Floats
) -> Run:
    shape = _shape(header["shape"])
    checkpoints, states = arrays["checkpoints"].astype(np.int64), arrays["states"].astype(float)
    maps = Scaling(*arrays["x_scaling"]), Scaling(*arrays["y_scaling"])
    classes = tuple(header["classes"])
    start = Network(shape, states[0, : shape.count], *maps, classes, encoding, data.y_names)
    task = Task.of(start, data.encoded_by(encoding), arrays["held"].astype(bool), recipe)
    # The kernels trust these sizes, so they are checked here.
    outputs = len(classes) if shape.sizes[-1] > 1 and classes else data.targets.shape[1]
    if (
        states.shape != (len(checkpoints), task.state_size)
        or extremes.shape != (len(checkpoints), 4)
        or checkpoints[0] != 0
        or (np.diff(checkpoints) <= 0).any()
        or (task.training.x.shape[1], outputs) != (shape.sizes[0], shape.sizes[-1])
        or task.recipe.batch_size > len(task.training)
    ):
        raise ValueError("its parts do not fit together")
    ended = ENDINGS[ENDINGS.index(header["ended"])]
    return Run(task, checkpoints, states, extremes, ended, float(header["loss"]))


def _shape(told: Header) -> Shape:
    if len(told["hidden"]) != len(told["sizes"]) - 2:
        raise ValueError("its layers do not fit together")
    return Shape(
        sizes=tuple(whole("A layer's size", size, 1) for size in told["sizes"]),
        hidden=tuple(map(as_activation, told["hidden"])),
        output=as_activation(told["output"]),
        hinge=told["hinge"],
        output_bias=told["output_bias"],
        init=told["init"],
        init_size=told["init_size"],
    )
