"""Names for the array types that pass between the parts."""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Values = NDArray[Any]  # the user's own: numbers, dates or labels

_CACHE_LINE = 64  # bytes
_Array = TypeVar("_Array", bound=Values)


def sealed(array: _Array) -> _Array:
    """Make `array` read-only: a frozen dataclass guards its fields, not their contents."""
    array.flags.writeable = False
    return array


def fixed_sample(count: int, most: int) -> Ints:
    """At most `most` of `count` places, in order, and always the same ones."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def one_hot(places: Values, outputs: int) -> Floats:
    """The targets for classes at these places: an output for each, or one for the second of two."""
    return np.asarray(places.reshape(-1, 1) == np.arange(outputs) + (outputs == 1), np.float64)


def evenly_spaced(count: int, most: int) -> Ints:
    """At most `most` of `count` places, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(np.int64))


def aligned_zeros(shape: tuple[int, ...], kind: Any) -> Values:
    """It starts on a cache line."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    spare = np.zeros(size + _CACHE_LINE, np.uint8)
    skip = -spare.ctypes.data % _CACHE_LINE
    aligned: Values = spare[skip : skip + size].view(kind)
    return aligned.reshape(shape)
