"""Remedies as values, and those that suit more than one finding."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from backscope.doctor.case import SHAPING, Case
from backscope.doctor.standard import Standard
from backscope.doctor.surgery import with_neurons_moved
from backscope.doctor.thresholds import USUAL_STEPS
from backscope.methods.activations import Sigmoid, as_activation, sigmoid
from backscope.training.options import REGULARISERS, is_regularised
from backscope.training.starts import rounds_for
from backscope.wording import counted, listed, number

# How much of the user's own set-up each kind of change gives up. The least that works is kept.
LENGTH, RATE, PENALTY, START, SCALING = 0.8, 1.0, 1.1, 1.15, 1.2
SURGERY, THAWING, OUTPUT, OPTIMIZER, UNITS = 1.3, 1.4, 1.5, 1.6, 1.7
WIDTH, SOLUTION, EVERYTHING = 2.0, 3.5, 4.0
_TENFOLD = 0.2  # more, for each tenfold change in length or doubling in width

_LIFTINGS = {
    "weight_decay": "set the weight decay to 0",
    "l1": "set L1 to 0",
    "dropout": "turn dropout off",
}
_ADAM_RATE = 0.01
_NARROW, _MOST_ADDED = 8, 64  # units: where one more can matter, and the most that widening adds
_HOLDING, _HOLDING_STEPS = 0.01, 100  # a rate over the curvature that leaves a start where it is
_GENTLER = 10  # times, for a sigmoid's gain


@dataclass(frozen=True, eq=False)
class Remedy:
    """`changes` holds `train`'s options, the words of `mlp` and `hinge`, or a "start" network."""

    name: str
    changes: Mapping[str, Any]
    size: float = RATE

    def __add__(self, other: "Remedy") -> "Remedy":
        changes = {**self.changes, **other.changes}
        return Remedy(f"{self.name}, and {other.name}", changes, self.size + other.size)

    @property
    def key(self) -> str:
        return self.name if "start" in self.changes else repr(sorted(self.changes.items()))

    def lasting(self, steps: int) -> "Remedy":
        """As it was tried, since there was no time for all the steps that it meant."""
        name = f"{self.name}, for {steps:,} steps"
        if "steps" in self.changes:
            name = self.name.replace(f"{self.changes['steps']:,} steps", f"{steps:,} steps")
        return Remedy(name, {**self.changes, "steps": steps}, self.size)

    def goes_with(self, other: "Remedy") -> bool:
        keys = self.changes.keys() | other.changes.keys()
        shared = self.changes.keys() & other.changes.keys()
        return not shared and not ("start" in keys and keys & {*SHAPING, "scale"})

    def in_framework(self, case: Case) -> str | None:
        """In the settings of the network's own library, with all that the trial had to assume.

        It is empty for our own networks, and None if that library has no such thing.
        """
        if not (framework := case.network.framework):
            return ""
        assumed = {name: getattr(case.task.recipe, name) for name in case.assumed}
        return framework.worded({**assumed, **self.changes}, len(case.task.training))

    def worded(self, case: Case) -> str:
        if not (own := self.in_framework(case)):
            return self.name
        guessed = [name.replace("_", " ") for name in case.assumed if name not in self.changes]
        assuming = f", with the {listed(guessed)} that the trial had to assume" if guessed else ""
        return f"{self.name}{assuming} ({own})"


def rounded(value: float) -> float:
    return float(f"{value:.2g}")


def rates(case: Case, *values: float) -> Iterator[Remedy]:
    for rate in map(rounded, values):
        verb = "raise" if rate > case.rate else "lower"
        yield Remedy(f"{verb} the rate to {number(rate)}", {"learning_rate": rate})


def longer(case: Case, more: float = 0) -> Iterator[Remedy]:
    usual = max(10 * case.steps, 2 * USUAL_STEPS)
    for steps in dict.fromkeys([int(case.steps + more) if more else usual, usual, 3 * case.steps]):
        size = LENGTH + _TENFOLD * np.log10(steps / case.steps)
        yield Remedy(f"train for {steps:,} steps", {"steps": steps}, size)


def stop_after(steps: int) -> Remedy:
    return Remedy(f"stop after {counted(steps, 'step')}", {"steps": steps}, LENGTH)


def adam(case: Case) -> Iterator[Remedy]:
    if not case.task.recipe.update_rule.adaptive:
        changes = {"optimizer": "adam", "learning_rate": _ADAM_RATE, "momentum": 0.0}
        yield Remedy(f"use adam at a rate of {_ADAM_RATE}", changes, OPTIMIZER)


def scaling(case: Case) -> bool | str:
    """Elsewhere, scaling is standardising, which a bounded output's targets cannot take."""
    network = case.network
    return not network.framework or network.shape.activations[-1].linear or "inputs"


def scaled(case: Case) -> Iterator[Remedy]:
    network, how = case.network, scaling(case)
    linear = network.shape.activations[-1].linear and not network.classes
    if not network.x_scaling or (linear and not network.y_scaling):
        yield Remedy(f"scale the {'data' if how is True else how}", {"scale": how}, SCALING)


def redrawn(case: Case) -> Iterator[Remedy]:
    if case.network.framework:
        yield Remedy("draw new starting weights", {"init": case.ordinary_init}, START)
    elif case.shape.hinge:
        yield Remedy("spread the origins evenly", {"init": "spread"}, PENALTY)
    if not case.network.framework:
        yield Remedy("draw new starting weights", {"init": "random"}, SCALING)
    if not case.shape.hinge:
        yield Remedy("draw new weights by Glorot's rule", {"init": "glorot"}, START)


def searched(case: Case) -> Iterator[Remedy]:
    if case.shape.init != "searched" and rounds_for(case.shape):
        yield Remedy("start from the best of many random starts", {"init": "searched"}, THAWING)


def neuron_moved(case: Case) -> Iterator[Remedy]:
    if case.shape.hidden and not case.network.framework:
        start = with_neurons_moved(case)
        yield Remedy("move a wasted neuron to where the error is", {"start": start}, SURGERY)


def can_reshape(case: Case) -> bool:
    """Not with frozen values, which another shape has no place for."""
    return not case.frozen


def wider(case: Case) -> Iterator[Remedy]:
    sizes = case.shape.sizes[1:-1] if can_reshape(case) else ()
    if sizes and max(sizes) <= _NARROW:
        yield Remedy("add a neuron", {"hidden": tuple(size + 1 for size in sizes)}, WIDTH)
    for doublings in range(1, 5) if sizes else ():
        widths = tuple(size << doublings for size in sizes)
        if 1 < max(widths) - max(sizes) <= _MOST_ADDED:
            name = f"widen to {'-'.join(map(str, widths))} neurons"
            yield Remedy(name, {"hidden": widths}, WIDTH + _TENFOLD * doublings)


def activations(case: Case, *names: str) -> Iterator[Remedy]:
    for name in names if case.shape.hidden and not case.shape.hinge else ():
        if set(case.shape.hidden) != {as_activation(name)}:
            yield Remedy(f"use {name} units", {"activation": name}, UNITS)


def sigmoids(case: Case) -> Iterator[Remedy]:
    for unit in [each for each in case.shape.hidden if isinstance(each, Sigmoid)][:1]:
        gentler = sigmoid(rounded(unit.gain / _GENTLER), unit.low, unit.high)
        name = f"lower the sigmoid's gain to {gentler.gain:g}"
        yield Remedy(name, {"activation": str(gentler)}, OUTPUT)
        centred = sigmoid(unit.gain, -1, 1)
        yield Remedy("let the sigmoid run from -1 to 1", {"activation": str(centred)}, OUTPUT)


def weight_decay(decay: float) -> Remedy:
    decay = rounded(decay)
    return Remedy(f"set the weight decay to {number(decay)}", {"weight_decay": decay}, PENALTY)


def unregularised(case: Case, names: Iterable[str]) -> Iterator[Remedy]:
    if used := [name for name in names if getattr(case.task.recipe, name)]:
        yield Remedy(
            ", and ".join(_LIFTINGS[name] for name in used), dict.fromkeys(used, 0.0), START
        )


def thawed(case: Case) -> Iterator[Remedy]:
    thaw = Remedy(f"unfreeze {listed(case.frozen)}", {"frozen": case.absent}, THAWING)
    even = Remedy("give every layer the same rate", {"layer_rates": ()}, PENALTY)
    if case.frozen and case.starved:
        yield thaw + even
    elif case.frozen or case.starved:
        yield thaw if case.frozen else even


def best_line(case: Case, standard: Standard) -> Iterator[Remedy]:
    # So gentle a rate would only hide a regulariser, by leaving it no time to act.
    if not standard.baselines.solvable or is_regularised(vars(case.task.recipe)):
        return
    if (best := standard.baselines.same.network) and not case.task.recipe.frozen:
        curvature = 2 * (best.parameters**2).sum() + 8 * best.sizes[1]  # more than it can have
        rate = float(f"{_HOLDING / curvature:.1g}")
        gently = {"optimizer": "sgd", "momentum": 0.0, "learning_rate": rate}
        gently |= {"batch_size": len(case.task.training), "steps": _HOLDING_STEPS}
        yield Remedy("start from the best broken line", {"start": best, **gently}, SOLUTION)


def general(case: Case) -> Iterator[Remedy]:
    """Those that are worth adding to any other."""
    yield from (*unregularised(case, REGULARISERS), *thawed(case))
    yield from (*longer(case), *adam(case), *scaled(case))
    yield from rates(case, 3 * case.rate, case.rate / 4, 30 * case.rate, case.rate / 30)
    yield from (*redrawn(case), *searched(case), *wider(case), *activations(case, "tanh"))


def fresh_start(case: Case) -> Remedy:
    """Settings that suit most things, for when one change at a time gets nowhere."""
    steps = max(5 * USUAL_STEPS, case.steps)
    changes = {"scale": scaling(case), "optimizer": "adam", "learning_rate": _ADAM_RATE}
    changes |= {"momentum": 0.0, "batch_size": 32, "steps": steps, "init": case.ordinary_init}
    if not case.network.framework:
        changes |= {"init": "searched", "halving": USUAL_STEPS}
    return Remedy(f"start afresh with adam on scaled data for {steps:,} steps", changes, EVERYTHING)
