"""What a shape or network takes from its data: names, classes, an output and scaling."""

from dataclasses import replace
from typing import Any

import numpy as np

from backscope.arrays import Flags
from backscope.data.dataset import Data, as_labels
from backscope.errors import InputError
from backscope.inputs.encoding import Encoding
from backscope.methods.activations import Activation, Linear, Sigmoid, Softmax
from backscope.methods.losses import LOSSES
from backscope.network.building import hinge, mlp
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape
from backscope.wording import counted, listed


def bind_to_data(
    net: Shape | Network, data: Data, rows: Flags | slice, scale: bool | None, loss: str | None
) -> tuple[Network, Data]:
    """`net` made ready for `data` by its training `rows`, and the data as that network encodes it.

    A shape's weights are zeros.
    """
    encoding = _encoding(net, data, rows)
    data = data.encoded_by(encoding)
    return replace(_suited(net, data, rows, scale, loss), encoding=encoding), data


def _encoding(net: Shape | Network, data: Data, rows: Flags | slice) -> Encoding:
    """A network keeps its own, unless it only knows numbers, and by other names than the data."""
    own = net.encoding if isinstance(net, Network) else None
    names = data.encoding.column_names
    if own and own.means and (not own.plain or own.column_names == names):
        return own
    if own and own.input_names != data.x_names and sorted(own.input_names) == sorted(data.x_names):
        raise InputError(
            f"The network's inputs are {listed(own.input_names)}, but the data has them in "
            f"another order: {listed(data.x_names)}."
        )
    return data.encoding.with_means_of(data.table, rows)


def _suited(
    net: Shape | Network, data: Data, rows: Flags | slice, scale: bool | None, loss: str | None
) -> Network:
    drawn = isinstance(net, Shape)
    if isinstance(net, Shape):
        maps = Scaling.none(net.sizes[0]), Scaling.none(net.sizes[-1])
        net = Network(net, np.zeros(net.count), *maps)
    else:
        net = replace(net, shape=replace(net.shape, init=None, init_size=None))
    net = _with_columns_of(data, net)
    for_probabilities = LOSSES[loss].for_probabilities if loss else None
    classes = net.classes or _classes(net.shape, data, for_probabilities)
    _check_outputs(net.shape, data, classes)
    shape = net.shape
    if shape.output is None:
        shape = replace(shape, output=_output(shape, data, classes, for_probabilities))
    net = replace(net, shape=shape, classes=classes)
    if scale is False:
        return net.unscaled()
    if not (drawn or scale) or net.x_scaling or net.y_scaling:
        return net
    if not shape.output_bias:
        net = replace(net, y_scaling=Scaling.standard(net.targets(data)[rows], centre=False))
    elif not classes and not for_probabilities and not shape.activations[-1].shares_out:
        reach = shape.activations[-1].reach
        net = replace(net, y_scaling=Scaling.within(data.targets[rows], *reach))
    standard = Scaling.standard(data.inputs[rows])
    # Stretched to a deviation of 1, a rare category's input would dwarf all the others.
    scale_of_each = np.where(data.encoding.indicators, 1.0, standard.scale)
    return replace(net, x_scaling=Scaling(standard.offset, scale_of_each))


def shape_for(data: Data, layered: bool = False) -> Shape:
    """A shape that suits `data`: a hinge network for one input, a layered one otherwise."""
    inputs, outputs = data.inputs.shape[1], data.targets.shape[1]
    if inputs == outputs == 1 and not layered and not _classes(mlp([1, 1]), data, None):
        return hinge(int(np.clip(len(np.unique(data.inputs[:10_000])) // 2, 1, 6)))
    outputs = len(data.classes) if len(data.classes) > 2 else outputs
    width = int(np.clip(max(2 * inputs, 2 * outputs), 8 if len(data) < 100 else 16, 64))
    return mlp([inputs, *[width] * (1 if len(data) < 100 or inputs > 8 else 2), outputs])


def _with_columns_of(data: Data, net: Network) -> Network:
    if net.sizes[0] != len(data.x_names):
        raise InputError(
            f"The network takes {counted(net.sizes[0], 'input')}, but the data has "
            f"{len(data.x_names)}: {listed(data.x_names)}; change the shape or choose columns."
        )
    return replace(net, y_names=data.y_names)


def _classes(shape: Shape, data: Data, for_probabilities: bool | None) -> tuple[Any, ...]:
    """The data's classes, or its whole numbers where nothing else would make sense.

    `for_probabilities` is true of the loss, and None if that is still to be chosen.
    """
    outputs = shape.sizes[-1]
    if data.classes or data.numeric or data.targets.shape[1] > 1:
        return data.classes
    if outputs == 1 and (shape.output or for_probabilities is False):
        return ()
    if (data.targets[:100] % 1).any():
        return ()
    labels = as_labels(np.unique(data.y))
    if outputs == 1:
        two = labels == (0, 1) or (for_probabilities and len(labels) == 2)
        return labels if two else ()
    if len(labels) < outputs and set(labels) <= set(range(outputs)):
        return tuple(range(outputs))
    return labels if len(labels) == outputs else ()


def _output(
    shape: Shape, data: Data, classes: tuple[Any, ...], for_probabilities: bool | None
) -> Activation:
    chances = bool(classes or for_probabilities)
    exclusive = chances and (bool(classes) or np.allclose(data.targets.sum(axis=1), 1))
    return usual_output(shape.sizes[-1], chances, exclusive)


def usual_output(outputs: int, chances: bool, exclusive: bool = True) -> Activation:
    """For values, or for `chances`: of classes that are `exclusive`, or that are not."""
    if not chances:
        return Linear()
    return Softmax() if outputs > 1 and exclusive else Sigmoid()


def _check_outputs(shape: Shape, data: Data, classes: tuple[Any, ...]) -> None:
    outputs, columns = shape.sizes[-1], len(data.y_names)
    if classes and columns == 1:
        if outputs == len(classes) or (outputs, len(classes)) == (1, 2):
            return
        has = f"{len(classes)} classes ({listed(classes)}), and needs an output for each"
    elif outputs == columns and not classes:
        return
    else:
        has = f"{counted(columns, 'target')}: {listed(data.y_names)}"
    raise InputError(f"The network has {counted(outputs, 'output')}, but the data has {has}.")
