"""Remedies as values: which suit a finding, and the task that each one leads to."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from backscope.doctor.case import Case
from backscope.doctor.findings import Finding
from backscope.doctor.restraints import RESTRAINTS
from backscope.methods.activations import Sigmoid, Tanh, as_activation, sigmoid
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.wording import listed, number

_SHAPING = ("hidden", "activation", "output", "output_bias", "init")


@dataclass(frozen=True, eq=False)
class Remedy:
    """`changes` holds `train`'s options, the words of `mlp` and `hinge`, or a "start" network."""

    name: str
    changes: Mapping[str, Any]
    size: float = 1.0  # how much of the user's own set-up it gives up

    def __add__(self, other: "Remedy") -> "Remedy":
        changes = {**self.changes, **other.changes}
        return Remedy(f"{self.name}, and {other.name}", changes, self.size + other.size)

    def lasting(self, steps: int) -> "Remedy":
        """As it was tried, if there was no time for all the steps that it names."""
        if "steps" not in self.changes:
            return self
        name = self.name.replace(f"{self.changes['steps']:,} steps", f"{steps:,} steps")
        return Remedy(name, {**self.changes, "steps": steps}, self.size)

    def goes_with(self, other: "Remedy") -> bool:
        keys = self.changes.keys() | other.changes.keys()
        shared = self.changes.keys() & other.changes.keys()
        return not shared and not ("start" in keys and keys & {*_SHAPING, "scale"})

    def applied(self, case: Case) -> tuple[Shape | Network, dict[str, Any]]:
        """The network and the changed options. Any change of shape or scaling draws a new start."""
        changes, shape = dict(self.changes), case.shape
        shaping = {key: changes.pop(key) for key in _SHAPING if key in changes}
        if "start" in changes or not (shaping or "scale" in changes or shape.init):
            return changes.pop("start", case.task.start), changes | {"scale": None}
        sizes = shaping.get("hidden", shape.sizes[1:-1])
        hidden = shape.hidden or (Tanh(),)
        if "activation" in shaping:
            hidden = (as_activation(shaping["activation"]),)
        init = shaping.get("init", shape.init or "spread")
        shape = replace(
            shape,
            sizes=(shape.sizes[0], *sizes, shape.sizes[-1]),
            hidden=(hidden * len(sizes))[: len(sizes)],
            output=as_activation(shaping.get("output", shape.activations[-1])),
            output_bias=shaping.get("output_bias", shape.output_bias),
            init=init,
            init_size=shape.init_size if init == shape.init else None,
        )
        return shape, changes


def remedies_for(case: Case, finding: Finding) -> list[Remedy]:
    """The likeliest first."""
    evidence, rate = finding.evidence, case.task.recipe.learning_rate
    better = evidence.get("better_rate", rate / 10)
    groups: list[Any]
    match finding.kind:
        case "rate-too-high" | "diverged":
            groups = [_rates(case, better, better / 3, better / 30), _adam(case), _scaled(case)]
        case "rate-too-low":
            groups = [_rates(case, better, better / 3), _adam(case), _longer(case)]
        case "unfinished":
            groups = [_longer(case, evidence["more_steps"]), _rates(case, 3 * rate), _adam(case)]
        case "unscaled-data":
            groups = [_scaled(case), _rates(case, rate / 100, 10 * rate), _adam(case)]
        case "unreachable-targets":
            groups = [[Remedy("use a linear output", {"output": "linear"}, 1.5)], _scaled(case)]
        case "symmetric-start":
            groups = [_redrawn(case)]
        case "paralysis":
            groups = [_redrawn(case), _scaled(case), _sigmoids(case), _wider(case), _adam(case)]
        case "vanishing-gradient":
            groups = [_redrawn(case), _activations(case, "tanh"), _adam(case), _sigmoids(case)]
        case "dead-neurons":
            groups = [_redrawn(case), _activations(case, "leaky-relu", "tanh"), _wider(case)]
        case "coalesced-neurons" | "local-minimum":
            groups = [_redrawn(case), _wider(case), _rates(case, 3 * rate), _adam(case)]
        case "too-small" if evidence.keys() & RESTRAINTS:
            groups = [_lifted(evidence)]
        case "too-small":
            wider = sorted(_wider(case), key=lambda each: not _reaches(each, finding))
            groups = [_unfrozen(case), _non_linear(case), wider, _output_bias(case)]
        case "overfitting":
            steps = max(int(evidence["best_step"]), 1)
            early = Remedy(f"stop after {steps:,} steps", {"steps": steps})
            groups = [[early], map(_decay, (0.001, 0.01, 0.1)), _narrower(case)]
    return possible(case, *groups)


def companions(case: Case) -> list[Remedy]:
    """Remedies that are worth adding to any other."""
    rate = case.task.recipe.learning_rate
    groups = _longer(case), _adam(case), _scaled(case), _rates(case, 3 * rate, rate / 4)
    others = _unfrozen(case), _redrawn(case), _wider(case), _activations(case, "tanh")
    return possible(case, *groups, *others)


def possible(case: Case, *groups: Iterable[Remedy]) -> list[Remedy]:
    """The remedies that the network's own library can carry out."""
    framework = case.network.framework
    remedies = itertools.chain(*groups)
    rows = len(case.task.training)
    return [each for each in remedies if not framework or framework.worded(each.changes, rows)]


def advice(case: Case, finding: Finding) -> str:
    """The first remedy to try, in the words of the library that the network came from."""
    remedies = remedies_for(case, finding)
    if not remedies or finding.kind == "diverged":
        return ""
    framework = case.network.framework
    rows = len(case.task.training)
    own = f" ({framework.worded(remedies[0].changes, rows)})" if framework else ""
    return f"Try this: {remedies[0].name}{own}."


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _rates(case: Case, *rates: float) -> Iterator[Remedy]:
    for rate in map(_rounded, rates):
        verb = "raise" if rate > case.task.recipe.learning_rate else "lower"
        yield Remedy(f"{verb} the rate to {number(rate)}", {"learning_rate": rate})


def _longer(case: Case, more: float = 0) -> Iterator[Remedy]:
    for steps in sorted({3 * case.steps, int(case.steps + (more or max(9 * case.steps, 3_000)))})[
        ::-1
    ]:
        size = 0.8 + 0.2 * np.log10(steps / case.steps)
        yield Remedy(f"train for {steps:,} steps", {"steps": steps}, size)


def _adam(case: Case) -> Iterator[Remedy]:
    if not case.task.recipe.update_rule.adaptive:
        changes = {"optimizer": "adam", "learning_rate": 0.01, "momentum": 0.0}
        yield Remedy("use adam at a rate of 0.01", changes, 1.6)


def _scaled(case: Case) -> Iterator[Remedy]:
    network = case.network
    linear = network.shape.activations[-1].linear and not network.classes
    if network.framework and not (linear or case.classifies):
        return  # standardised targets would lie outside what the output can give
    if not network.x_scaling or (linear and not network.y_scaling):
        yield Remedy("scale the data", {"scale": True}, 1.2)


def _redrawn(case: Case) -> Iterator[Remedy]:
    if case.shape.hinge:
        yield Remedy("spread the origins evenly", {"init": "spread"}, 1.1)
    yield Remedy("draw new starting weights", {"init": "random"}, 1.2)
    if not case.shape.hinge:
        yield Remedy("draw new weights by Glorot's rule", {"init": "glorot"}, 1.15)


def _wider(case: Case) -> Iterator[Remedy]:
    sizes = () if case.task.recipe.frozen else case.shape.sizes[1:-1]  # it has no values for more
    if sizes and max(sizes) <= 8:
        yield Remedy("add a neuron", {"hidden": tuple(size + 1 for size in sizes)}, 2)
    for times, size in (2, 2.3), (4, 2.6), (8, 2.9):
        if sizes and 1 < max(sizes) * (times - 1) <= 64:
            wider = tuple(times * each for each in sizes)
            yield Remedy(f"widen to {'-'.join(map(str, wider))} neurons", {"hidden": wider}, size)


def _reaches(remedy: Remedy, finding: Finding) -> bool:
    """Whether `remedy` is at least half as wide as the network that did better."""
    return not finding.witness or 2 * max(remedy.changes["hidden"]) >= finding.witness.sizes[1]


def _unfrozen(case: Case) -> Iterator[Remedy]:
    if frozen := case.task.recipe.frozen:
        yield Remedy(f"unfreeze {listed(frozen)}", {"frozen": ()}, 1.4)


def _narrower(case: Case) -> Iterator[Remedy]:
    sizes = tuple(size // 4 for size in case.shape.sizes[1:-1])
    if sizes and min(sizes) > 1 and not case.task.recipe.frozen:
        yield Remedy(f"narrow to {'-'.join(map(str, sizes))} neurons", {"hidden": sizes}, 2)


def _activations(case: Case, *names: str) -> Iterator[Remedy]:
    for name in names if case.shape.hidden and not case.shape.hinge else ():
        if set(case.shape.hidden) != {as_activation(name)}:
            yield Remedy(f"use {name} units", {"activation": name}, 1.7)


def _sigmoids(case: Case) -> Iterator[Remedy]:
    for unit in [each for each in case.shape.hidden if isinstance(each, Sigmoid)][:1]:
        gentler = sigmoid(_rounded(unit.gain / 10), unit.low, unit.high)
        yield Remedy(
            f"lower the sigmoid's gain to {gentler.gain:g}", {"activation": str(gentler)}, 1.5
        )
        centred = sigmoid(unit.gain, -1, 1)
        yield Remedy("let the sigmoid run from -1 to 1", {"activation": str(centred)}, 1.5)


def _non_linear(case: Case) -> Iterator[Remedy]:
    if not case.shape.hidden and not case.task.recipe.frozen:
        yield Remedy("add a hidden layer of 16 tanh units", {"hidden": (16,)}, 2)
    elif all(each.linear for each in case.shape.hidden):
        yield from _activations(case, "tanh")


def _output_bias(case: Case) -> Iterator[Remedy]:
    if not case.shape.output_bias:
        yield Remedy("add an output bias", {"output_bias": True}, 1.8)


def _lifted(evidence: Mapping[str, float]) -> Iterator[Remedy]:
    guilty = {name: each for name, each in RESTRAINTS.items() if name in evidence}
    if list(guilty) == ["weight_decay"]:
        yield _decay(evidence["weight_decay"] / 100)
    changes = {name: each.off for name, each in guilty.items()}
    yield Remedy(", and ".join(each.lifting for each in guilty.values()), changes, 1.1)


def _decay(decay: float) -> Remedy:
    return Remedy(f"set the weight decay to {number(decay)}", {"weight_decay": decay}, 1.1)
