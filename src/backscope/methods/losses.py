"""Losses, each beside the error that it sends back. To add one, add its class and nothing else.

A loss here is one output's term. A batch's loss is the mean over its rows of the sum over outputs,
or with `average_outputs`, of their mean.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

from backscope.methods import arithmetic as a
from backscope.methods.arithmetic import Number, where
from backscope.methods.records import Single, records_of

_BISECTIONS = 30


class Loss(Single, ABC):
    name: ClassVar[str]
    power: ClassVar[int]  # targets that are k times as large make it k^power times as large
    error_in_words: ClassVar[str]  # as `error`, for a {target} and an {out}
    torch: ClassVar[tuple[str, ...]]  # its modules in torch.nn
    keras: ClassVar[tuple[str, ...]] = ()  # its functions in keras.losses
    in_words: ClassVar[str] = "loss({target}, {out})"  # as `cost`
    least_squares: ClassVar[bool] = False
    kinked: ClassVar[bool] = False  # its slope jumps where the error is zero
    # It is for a sigmoid or softmax output, whose slope it cancels: `error` is then by the net.
    for_probabilities: ClassVar[bool] = False
    negligible: ClassVar[float] = 1e-7  # as a share of a constant answer's loss

    @abstractmethod
    def cost(self, target: Number, out: Number, net: Number) -> Number:
        """E. `net` has been multiplied by the output's gain."""

    @abstractmethod
    def error(self, target: Number, out: Number, share: Number) -> Number:
        """-share * dE/d(out)"""

    def cost_after_softmax(self, target: Number, out: Number, surprise: Number) -> Number:
        """E. For a loss `for_probabilities`, `surprise` is -ln(out) with all its digits."""
        return self.cost(target, out, surprise)

    @property
    def in_words_after_softmax(self) -> str:
        return self.in_words

    def best_constant(self, targets: Number, weights: Number | None) -> Number:
        """For each column of `targets`, with a weight for each of their values."""
        import numpy as np

        return np.average(targets, axis=0, weights=weights)


class Squared(Loss):
    name, power, least_squares = "squared", 2, True
    error_in_words, torch = "2 × ({target} - {out})", ("MSELoss",)
    in_words, keras = "({target} - {out})²", ("mean_squared_error",)

    def cost(self, target: Number, out: Number, net: Number) -> Number:
        return (target - out) * (target - out)

    def error(self, target: Number, out: Number, share: Number) -> Number:
        return 2.0 * share * (target - out)


class HalfSquared(Loss):
    name, power, least_squares = "half-squared", 2, True
    error_in_words, torch = "({target} - {out})", ()
    in_words = "½ ({target} - {out})²"

    def cost(self, target: Number, out: Number, net: Number) -> Number:
        return 0.5 * (target - out) * (target - out)

    def error(self, target: Number, out: Number, share: Number) -> Number:
        return share * (target - out)


class Absolute(Loss):
    name, power, kinked = "absolute", 1, True
    error_in_words, torch = "sign({target} - {out})", ("L1Loss",)
    in_words, keras = "|{target} - {out}|", ("mean_absolute_error",)

    def cost(self, target: Number, out: Number, net: Number) -> Number:
        return a.magnitude(target - out)

    def error(self, target: Number, out: Number, share: Number) -> Number:
        return share * a.sign(target - out)

    def best_constant(self, targets: Number, weights: Number | None) -> Number:
        import numpy as np

        return np.quantile(targets, 0.5, axis=0, method="inverted_cdf", weights=weights)


class Huber(Loss):
    """Half the squared error up to an error of 1, and growing in a straight line from there."""

    name, power = "huber", 2
    error_in_words, torch = "clip({target} - {out}, -1, 1)", ("HuberLoss", "SmoothL1Loss")
    in_words, keras = "huber({target} - {out})", ("huber",)

    def cost(self, target: Number, out: Number, net: Number) -> Number:
        size = a.magnitude(target - out)
        return where(size > 1.0, size - 0.5, 0.5 * size * size)

    def error(self, target: Number, out: Number, share: Number) -> Number:
        return share * a.clipped(target - out, 1.0)

    def best_constant(self, targets: Number, weights: Number | None) -> Number:
        """Where the errors cancel, by bisection. That is within 1 of the median."""
        middle = Absolute().best_constant(targets, weights)
        for halvings in range(1, _BISECTIONS):
            pull = super().best_constant(self.error(targets, middle, 1.0), weights)  # its mean
            middle = middle + a.sign(pull) * 0.5**halvings
        return middle


class CrossEntropy(Loss):
    """-t ln(o), and for a sigmoid -(1 - t) ln(1 - o) too."""

    name, power, for_probabilities, negligible = "cross-entropy", 0, True, 1e-3
    error_in_words = "({target} - {out})"
    in_words = "-({target} × ln({out}) + (1 - {target}) × ln(1 - {out}))"
    in_words_after_softmax = "-{target} × ln({out})"
    torch = "CrossEntropyLoss", "BCELoss", "BCEWithLogitsLoss", "NLLLoss"
    keras = "categorical_crossentropy", "sparse_categorical_crossentropy", "binary_crossentropy"

    def cost(self, target: Number, out: Number, net: Number) -> Number:
        """From `net`, which keeps its digits when `out` saturates."""
        small = a.exp(0.0 - a.magnitude(net))
        rounded = 1.0 + small
        log1p = a.log(rounded) + (small - (rounded - 1.0))
        return where(net < 0.0, 0.0, net) - target * net + log1p

    def cost_after_softmax(self, target: Number, out: Number, surprise: Number) -> Number:
        return target * surprise

    def error(self, target: Number, out: Number, share: Number) -> Number:
        return share * (target - out)


LOSSES = {each.name: each for each in records_of(Loss)}  # type: ignore[type-abstract]
