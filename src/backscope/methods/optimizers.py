"""How the pull on a weight (minus its gradient) becomes a change, as in PyTorch unless
its name says otherwise.

To add an optimizer, add its class and nothing else. Its forms with momentum are classes of their
own, under the same name.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from backscope.errors import InputError
from backscope.methods import arithmetic as a
from backscope.methods.arithmetic import Number, fma
from backscope.methods.records import Single, records_of
from backscope.wording import either

MOST_AVERAGES = 2
_EPSILON, _RMS_ALPHA = 1e-8, 0.99
_KERAS_EPSILON, _KERAS_RHO = 1e-7, 0.9
_ADAM_SIZE = "√(mean square / (1 - 0.999^{step})) + 1e-8"

Numbers = tuple[Number, ...]


class Step(NamedTuple):
    """What is the same for every weight in one update."""

    rate: Number
    momentum: Number
    decay: Number
    # For an optimizer with `betas`, whose averages start at zero and so are too small at first:
    corrected_rate: Number  # rate / (1 - beta_1^step)
    correction: Number  # 1 / sqrt(1 - beta_2^step)


class Optimizer(Single, ABC):
    name: ClassVar[str]
    torch: ClassVar[str | None]  # its class in torch.optim
    keras: ClassVar[str | None] = None  # and in keras.optimizers
    averages: ClassVar[tuple[str, ...]]  # the names of what it remembers for each weight
    in_words: ClassVar[str]  # with {rate}, {pull}, {momentum}, {decay} and {step}
    adaptive: ClassVar[bool]  # a change is about as large as the rate, whatever the gradient's size
    momentum: ClassVar[bool] = False
    nesterov: ClassVar[bool] = False
    betas: ClassVar[tuple[float, ...]] = ()
    shrinks: ClassVar[bool] = False  # weight decay shrinks the weight, and stays out of the pull
    weight_decay: ClassVar[float] = 0.0  # by default

    @abstractmethod
    def update(self, weight: Number, pull: Number, averages: Numbers, step: Step) -> Numbers:
        """The new weight, and then its new averages."""

    def edge(self, momentum: float) -> float | None:
        """The rate times the sharpness, above which its steps overshoot ever more, if any."""
        return None

    def apply(
        self, weight: Number, pull: Number, free: Number, averages: Numbers, step: Step
    ) -> Numbers:
        """`update` with weight decay, for a weight that is `free` (1) or frozen (0)."""
        if self.shrinks:
            weight = weight * (1.0 - step.rate * step.decay * free)
        else:
            pull = pull - step.decay * weight
        weight, *kept = self.update(weight, pull * free, averages[: len(self.averages)], step)
        return weight, *map(a.flushed, kept)  # a dead neuron's would decay without end


class Adam(Optimizer):
    """Kingma and Ba, 2015."""

    name, adaptive = "adam", True
    torch: ClassVar[str | None] = "Adam"
    averages, betas = ("mean", "mean square"), (0.9, 0.999)
    in_words = (
        "Adam keeps running means of the {pull} and of its square, in which this step counts for "
        "0.1 and 0.001. Each change is the rate, {rate}, × mean / (1 - 0.9^{step}), over "
        f"{_ADAM_SIZE}."
    )

    def update(self, weight: Number, pull: Number, averages: Numbers, step: Step) -> Numbers:
        first, second = self.betas
        mean = fma(first, averages[0], (1 - first) * pull)
        square = fma(second, averages[1], (1 - second) * pull * pull)
        return fma(step.corrected_rate, mean / self._size(square, step), weight), mean, square

    def _size(self, square: Number, step: Step) -> Number:
        return fma(a.sqrt(square), step.correction, _EPSILON)


class AdamW(Adam):
    """Loshchilov and Hutter, 2019."""

    name, torch, shrinks, weight_decay = "adamw", "AdamW", True, 0.01
    in_words = f"{Adam.in_words} AdamW first shrinks each value by the rate × {{decay}} of itself."


class KerasAdam(Adam):
    """Its epsilon is added before the correction, and so counts for more in the first steps."""

    name, torch, keras = "keras-adam", None, "Adam"
    epsilon: ClassVar[float] = _KERAS_EPSILON
    in_words = Adam.in_words.replace(_ADAM_SIZE, "(√(mean square) + 1e-7) / √(1 - 0.999^{step})")

    def _size(self, square: Number, step: Step) -> Number:
        return (a.sqrt(square) + self.epsilon) * step.correction


class ScikitAdam(KerasAdam):
    name, epsilon = "sklearn-adam", _EPSILON
    keras = None  # type: ignore[assignment]
    in_words = KerasAdam.in_words.replace("1e-7", "1e-8")


class Sgd(Optimizer):
    name, torch, keras, adaptive = "sgd", "SGD", "SGD", False
    averages: ClassVar[tuple[str, ...]] = ()
    in_words = "Each change is the rate, {rate}, × the {pull}."

    def update(self, weight: Number, pull: Number, averages: Numbers, step: Step) -> Numbers:
        return (fma(step.rate, pull, weight),)

    def edge(self, momentum: float) -> float:
        return 2 * (1 + momentum)


class Momentum(Sgd):
    averages, momentum = ("velocity",), True
    in_words = (
        "Each change is the rate, {rate}, times a velocity: {momentum} × the last velocity + this "
        "{pull}. It can go against the pull."
    )

    def update(self, weight: Number, pull: Number, averages: Numbers, step: Step) -> Numbers:
        velocity = fma(step.momentum, averages[0], pull)
        return fma(step.rate, velocity, weight), velocity


class Nesterov(Momentum):
    nesterov = True
    in_words = (
        "The velocity is {momentum} × the last velocity + this {pull}. Nesterov's change looks "
        "ahead: it is the rate, {rate}, × (the {pull} + {momentum} × the new velocity)."
    )

    def update(self, weight: Number, pull: Number, averages: Numbers, step: Step) -> Numbers:
        velocity = fma(step.momentum, averages[0], pull)
        return fma(step.rate, fma(step.momentum, velocity, pull), weight), velocity

    def edge(self, momentum: float) -> float:
        return super().edge(momentum) / (1 + 2 * momentum)


class RmsProp(Optimizer):
    """Tieleman and Hinton, 2012."""

    name, adaptive = "rmsprop", True
    torch: ClassVar[str | None] = "RMSprop"
    averages: ClassVar[tuple[str, ...]] = ("mean square",)
    in_words = (
        "RMSprop keeps a running mean of the square of the {pull}, in which this step counts for "
        "0.01. Each change is the rate, {rate}, × the {pull} / (√(mean square) + 1e-8)."
    )

    def update(self, weight: Number, pull: Number, averages: Numbers, step: Step) -> Numbers:
        scaled, square = self._scaled(pull, averages[0])
        return fma(step.rate, scaled, weight), square

    def _scaled(self, pull: Number, square: Number) -> Numbers:
        square = fma(_RMS_ALPHA, square, (1 - _RMS_ALPHA) * pull * pull)
        return pull / (a.sqrt(square) + _EPSILON), square


class RmsPropWithMomentum(RmsProp):
    averages, momentum = ("mean square", "velocity"), True
    in_words = (
        "RMSprop keeps a running mean of the square of the {pull}, in which this step counts for "
        "0.01. Each change is the rate, {rate}, times a velocity: {momentum} × the last velocity + "
        "the {pull} / (√(mean square) + 1e-8)."
    )

    def update(self, weight: Number, pull: Number, averages: Numbers, step: Step) -> Numbers:
        scaled, square = self._scaled(pull, averages[0])
        velocity = fma(step.momentum, averages[1], scaled)
        return fma(step.rate, velocity, weight), square, velocity


class KerasRmsProp(RmsProp):
    name, torch, keras = "keras-rmsprop", None, "RMSprop"
    in_words = (
        "RMSprop keeps a running mean of the square of the {pull}, in which this step counts for "
        "0.1. Each change is the rate, {rate}, × the {pull} / √(mean square + 1e-7)."
    )

    def _scaled(self, pull: Number, square: Number) -> Numbers:
        square = fma(_KERAS_RHO, square, (1 - _KERAS_RHO) * pull * pull)
        return pull / a.sqrt(square + _KERAS_EPSILON), square


OPTIMIZERS = records_of(Optimizer)  # type: ignore[type-abstract]
OPTIMIZER_NAMES = tuple(dict.fromkeys(each.name for each in OPTIMIZERS))
WITH_MOMENTUM = tuple(dict.fromkeys(each.name for each in OPTIMIZERS if each.momentum))


def optimizer_for(name: str, momentum: bool = False, nesterov: bool = False) -> Optimizer:
    forms = [each for each in OPTIMIZERS if (each.momentum, each.nesterov) == (momentum, nesterov)]
    for form in forms:
        if form.name == name:
            return form
    others = either(form.name for form in forms)
    raise InputError(
        f"{'nesterov' if nesterov else 'momentum'} goes with the {others} optimizer, not {name}."
    )
