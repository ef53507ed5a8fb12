"""A layer's activation function, by name."""

import math
import re
from dataclasses import dataclass

from backscope.engine import activations
from backscope.errors import InputError, checks_keywords, one_of, real


@dataclass(frozen=True)
class Activation:
    """Only a sigmoid has settings: it is low + (high - low) / (1 + exp(-gain * net))."""

    name: str
    gain: float = 1.0
    low: float = 0.0
    high: float = 1.0

    def __str__(self) -> str:
        if self == Activation(self.name):
            return self.name
        return f"sigmoid(gain={self.gain!r}, low={self.low!r}, high={self.high!r})"

    @property
    def reach(self) -> tuple[float, float]:
        """The lowest and highest output."""
        if self.name in ("sigmoid", "softmax"):
            return self.low, self.high
        if self.name in ("tanh", "sine"):
            return -1.0, 1.0
        return (0.0 if self.name == "relu" else -math.inf), math.inf

    @property
    def steepest(self) -> float:
        """The largest slope."""
        return self.gain * (self.high - self.low) / 4 if self.name == "sigmoid" else 1.0

    @property
    def gives_probabilities(self) -> bool:
        return self.name in ("sigmoid", "softmax") and self.reach == (0.0, 1.0)


@checks_keywords
def sigmoid(gain: float = 1.0, low: float = 0.0, high: float = 1.0) -> Activation:
    """A logistic unit of any steepness and output range, to use in place of a name.

    >>> print(sigmoid(gain=2, low=-1))
    sigmoid(gain=2.0, low=-1.0, high=1.0)
    """
    gain, low, high = real("gain", gain), real("low", low), real("high", high)
    if gain <= 0 or low >= high:
        raise InputError(
            f"A sigmoid needs gain > 0 and low < high, but they are {gain:g}, {low:g} and {high:g}."
        )
    return Activation("sigmoid", gain, low, high)


def as_activation(given: Activation | str) -> Activation:
    """From a name, or from text such as "sigmoid(gain=2, low=-1)"."""
    if isinstance(given, Activation):
        return given
    call = re.fullmatch(r"sigmoid\((.*)\)", str(given).replace(" ", ""))
    if not call:
        return Activation(one_of("activation", given, activations.NAMES))
    settings = dict(part.partition("=")[::2] for part in call[1].split(",") if part)
    try:
        values = {name: float(value) for name, value in settings.items()}
    except ValueError as error:
        raise InputError(f"Write {given} like sigmoid(gain=2, low=-1, high=1).") from error
    for name in values:
        one_of("sigmoid setting", name, ("gain", "low", "high"))
    return sigmoid(**values)
