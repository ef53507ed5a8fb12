"""`hinge` and `mlp`: a shape from sizes, or a network from given weights."""

from collections.abc import Iterable, Sequence
from typing import Any, overload

import numpy as np

from backscope.arrays import Floats
from backscope.errors import InputError, checks_keywords, one_of, real, whole
from backscope.methods.activations import Activation, Linear, Relu, as_activation
from backscope.network.initializers import LIBRARIES, SIZED
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape
from backscope.wording import counted

_RULES = "glorot", "he", "normal", "uniform", "zeros"
INITS = ("searched", "fitted", "spread", "random", *_RULES, *LIBRARIES)
Named = Activation | str


@overload
def hinge(
    neurons: int, *, output_bias: bool = ..., init: str | None = ..., init_size: float | None = ...
) -> Shape: ...
@overload
def hinge(*, weights: Any, biases: Any, output_bias: bool | float | None = ...) -> Network: ...
@checks_keywords
def hinge(
    neurons: int | None = None,
    *,
    weights: Any = None,
    biases: Any = None,
    output_bias: bool | float | None = None,
    init: str | None = None,
    init_size: float | None = None,
) -> Shape | Network:
    """y = sum_i weights[i] * relu(x + biases[i]) + output bias.

    `hinge(4)` is a shape with an output bias. Given weights have none, unless its value is given.

    neurons: how many, for a shape; or give `weights` and `biases`, one of each a neuron.
    output_bias: True or False for a shape, and a number beside given weights.
    init: how a shape's start is drawn: "searched", "fitted", "spread", "random", "glorot", "he",
        "normal", "uniform", "zeros", "pytorch" or "scikit-learn".
    init_size: the deviation for "normal", or the bound for "uniform".

    >>> hinge(weights=[2, -4], biases=[0, -2]).predict([1, 3])
    array([2., 2.])
    """
    relu, linear = (Relu(),), Linear()
    if weights is None and biases is None:
        sizes = (1, whole("The number of neurons", neurons, 1), 1)
        if not isinstance(output_bias, bool | None):
            raise InputError("A shape's output_bias is True or False; a value needs weights too.")
        return Shape(sizes, relu, linear, True, output_bias is not False, *_init(init, init_size))
    _refuse_init(init, init_size)
    slopes, shifts = _numbers("weights", weights, 1), _numbers("biases", biases, 1)
    if len(slopes) != len(shifts) or neurons not in (None, len(slopes)):
        raise InputError(
            f"Each neuron needs one weight and one bias, but there are {neurons or len(slopes)} "
            f"neurons, {len(slopes)} weights and {len(shifts)} biases."
        )
    constant = 0.0 if isinstance(output_bias, bool | None) else real("output_bias", output_bias)
    biased = output_bias is not None and output_bias is not False
    shape = Shape((1, len(slopes), 1), relu, linear, hinge=True, output_bias=biased)
    return assembled(shape, [1.0, slopes], [shifts, constant])


@overload
def mlp(
    sizes: Sequence[int],
    *,
    activation: Named | Sequence[Named] = ...,
    output: Named | None = ...,
    init: str | None = ...,
    init_size: float | None = ...,
) -> Shape: ...
@overload
def mlp(
    *,
    weights: Any,
    biases: Any = ...,
    activation: Named | Sequence[Named] = ...,
    output: Named | None = ...,
) -> Network: ...
@checks_keywords
def mlp(
    sizes: Sequence[int] | None = None,
    *,
    weights: Any = None,
    biases: Any = None,
    activation: Named | Sequence[Named] = "tanh",
    output: Named | None = None,
    init: str | None = None,
    init_size: float | None = None,
) -> Shape | Network:
    """A fully connected network, from its `sizes` (inputs first) or its `weights` and `biases`.

    `activation` is one name, or one a hidden layer. Unless `output` is given, a shape gets the
    one that suits its data, and given weights get a linear one. W[j, i] leads from i to j.

    init: how a shape's start is drawn: "searched", "fitted", "spread", "random", "glorot", "he",
        "normal", "uniform", "zeros", "pytorch" or "scikit-learn".
    init_size: the deviation for "normal", or the bound for "uniform".

    >>> mlp([2, 8, 1], activation="relu")
    Shape(2-8-1 relu network)
    """
    if weights is None and biases is None:
        if sizes is None or isinstance(sizes, str) or np.ndim(sizes) != 1 or len(sizes) < 2:
            raise InputError(f"sizes lists the layers, inputs first, like [2, 8, 1]; not {sizes}.")
        counts = tuple(whole("A layer's size", size, 1) for size in sizes)
        hidden, last = _activations(activation, output, len(counts) - 2)
        return Shape(counts, hidden, last, False, True, *_init(init, init_size))
    _refuse_init(init, init_size)
    matrices, vectors = _layers(weights, biases)
    counts = (matrices[0].shape[1], *map(len, matrices))
    if sizes is not None and tuple(sizes) != counts:
        raise InputError(f"sizes is {list(sizes)}, but the weights make {list(counts)}.")
    hidden, last = _activations(activation, output, len(counts) - 2)
    return assembled(Shape(counts, hidden, last or Linear()), matrices, vectors)


def assembled(shape: Shape, weights: Sequence[Any], biases: Sequence[Any]) -> Network:
    """The unscaled network of `shape` with these values in its layers."""
    parameters = np.empty(shape.count)
    weight_views, bias_views = shape.split(parameters)
    for view, values in zip(weight_views + bias_views, [*weights, *biases], strict=True):
        view[:] = values
    return Network(shape, parameters, Scaling.none(shape.sizes[0]), Scaling.none(shape.sizes[-1]))


def _layers(weights: Any, biases: Any) -> tuple[list[Floats], list[Floats]]:
    if not hasattr(weights, "__len__") or not len(weights):
        raise InputError("weights lists one matrix W[j, i] a layer, but there is none.")
    matrices = [_numbers(f"weights[{i}]", layer, 2) for i, layer in enumerate(weights)]
    if biases is None:
        biases = [np.zeros(len(matrix)) for matrix in matrices]
    if not hasattr(biases, "__len__") or len(biases) != len(matrices):
        raise InputError(f"biases must list {counted(len(matrices), 'layer')}, as weights does.")
    vectors = [_numbers(f"biases[{i}]", layer, 1) for i, layer in enumerate(biases)]
    for i, (matrix, vector) in enumerate(zip(matrices, vectors, strict=True)):
        wanted = (len(vector), len(matrices[i - 1]) if i else matrix.shape[1])
        if matrix.shape != wanted:
            raise InputError(
                f"weights[{i}] has shape {matrix.shape}, but its biases and the layer below need "
                f"{wanted}: one row a unit, one column an input."
            )
    return matrices, vectors


def _numbers(what: str, values: Any, dimensions: int) -> Floats:
    wanted = "a list of numbers" if dimensions == 1 else "a matrix of numbers"
    try:
        array = np.array(values, np.float64, ndmin=dimensions)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be {wanted} ({error}).") from error
    if values is None or array.ndim != dimensions or not array.size:
        raise InputError(f"{what} must be {wanted}, but it is {values!r}.")
    if not np.isfinite(array).all():
        raise InputError(f"{what} holds NaN or infinity.")
    return array


def _activations(
    activation: Named | Sequence[Named], output: Named | None, layers: int
) -> tuple[tuple[Activation, ...], Activation | None]:
    several = isinstance(activation, Iterable) and not isinstance(activation, str)
    names: list[Any] = list(activation) if several else [activation] * layers  # type: ignore[arg-type]
    if len(names) == layers + 1 and output is None:
        output = names.pop()
    if len(names) != layers:
        raise InputError(
            f"The network has {counted(layers, 'hidden layer')}, but activation lists {len(names)}."
        )
    return tuple(map(as_activation, names)), None if output is None else as_activation(output)


def _init(init: str | None, size: float | None) -> tuple[str | None, float | None]:
    if size is not None and init not in SIZED:
        raise InputError(f'init_size goes with init "normal" or "uniform", not with {init!r}.')
    return (
        None if init is None else one_of("init", init, INITS),
        None if size is None else real("init_size", size, 0),
    )


def _refuse_init(init: str | None, size: float | None) -> None:
    if init is not None or size is not None:
        raise InputError("Given weights are used as they are, so leave out init.")
