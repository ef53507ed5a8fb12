"""What a sweep can vary, and the values of each setting as the user gives them."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from backscope import limits
from backscope.arrays import Values
from backscope.errors import InputError, one_of, real, whole
from backscope.training.options import BY_LANE, OPTIONS, checked

OF_THE_SHAPE = "width", "depth"
OF_THE_START = "init_size", "start_scale"
SAMPLED = "start", "sample", "seed", "start_seed", "order_seed"  # their values are random draws
_OTHERS = *OF_THE_SHAPE, *OF_THE_START, "sample", "network", "data"
_EXAMPLES = "layer_rates[0]", "dropout[0]", "weights[0][1, 0]", "biases[0][1]"


class Axis(NamedTuple):
    shown: Values  # numbers, or else a label for each value
    apart: tuple[Any, ...] = ()  # the values, if members that differ in them cannot share lanes


def is_parameter(name: str) -> bool:
    return name.startswith(("weights", "biases"))


def of_one_layer(name: str) -> tuple[str, int] | None:
    """The option and the layer in a name such as "layer_rates[0]"."""
    match = re.fullmatch(r"(layer_rates|dropout)\[(\d+)\]", name)
    return (match[1], int(match[2])) if match else None


def axis_of(name: str, given: Any) -> Axis:
    item = of_one_layer(name := str(name))
    if not (item or is_parameter(name)):
        one_of("setting to vary", name, (*OPTIONS, *_OTHERS, *_EXAMPLES))
    if name == "sample" and not isinstance(given, Sequence) and np.ndim(given) == 0:
        given = range(whole("The number of samples", given, 1, limits.MEMBERS))
    labels = list(map(str, given)) if isinstance(given, Mapping) else None
    values = _listed(name, list(given.values()) if isinstance(given, Mapping) else given)
    if name in ("network", "data"):
        return Axis(_labels(labels or _usual_labels(name, values)), tuple(values))
    if name in (*OF_THE_SHAPE, "sample"):
        values = [whole(name, value, int(name != "sample")) for value in values]
        return Axis(np.array(values), tuple(values))
    numbers = all(isinstance(value, Real) and not isinstance(value, bool) for value in values)
    if name not in OPTIONS or (name in BY_LANE and numbers):
        return Axis(np.array([_number(name, value) for value in values]))
    for value in values:
        checked({name: value})
    shown = (
        np.array(values) if numbers and not labels else _labels(labels or list(map(str, values)))
    )
    return Axis(shown, tuple(values))


def _listed(name: str, given: Any) -> list[Any]:
    values = np.asarray(given).tolist() if hasattr(given, "__array__") else given
    if isinstance(values, str) or not isinstance(values, Sequence) or not values:
        raise InputError(f"The values of {name} must be a list, not {given!r}.")
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def _number(name: str, value: Any) -> float:
    if is_parameter(name) or name in OF_THE_START:
        return real(name, value) if is_parameter(name) else real(name, value, 0)
    option = (of_one_layer(name) or (name,))[0]
    return float(np.ravel(checked({option: real(name, value)})[option])[0])


def _usual_labels(name: str, values: list[Any]) -> list[str]:
    if name == "network":
        return [str(getattr(each, "shape", each)).replace(" network", "") for each in values]
    sources = (getattr(each, "source", {}) for each in values)
    return [str(each.get("formula") or f"data {place}") for place, each in enumerate(sources, 1)]


def _labels(labels: list[str]) -> Values:
    """A label that occurs again is numbered."""
    times = (labels[:place].count(label) for place, label in enumerate(labels))
    pairs = zip(labels, times, strict=True)
    return np.array([f"{label} ({n + 1})" if n else label for label, n in pairs], object)
