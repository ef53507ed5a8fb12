"""How to train: the options that a user gives, and the full recipe that they come to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, cast

import numpy as np

from backscope.engine import losses
from backscope.errors import InputError, one_of, real, whole
from backscope.network.network import Network

OPTIMIZERS = ("adam", "sgd")
LOSSES = losses.NAMES


class Options(TypedDict, total=False):
    """The keywords of `train`. None, or leaving one out, lets Backscope choose."""

    steps: int | None
    passes: int | None
    until: float | None
    learning_rate: float | None
    halving: int | None
    optimizer: str | None
    momentum: float | None
    batch_size: int | Literal["full"] | None
    loss: str | None
    weight_decay: float | None
    frozen: str | Sequence[str] | None
    held_out: float | None
    scale: bool | None
    shuffle: bool | None
    seed: int | None
    start_seed: int | None
    order_seed: int | None


@dataclass(frozen=True)
class Recipe:
    """Every setting of a run, with nothing left to choose."""

    steps: int | None  # None: stop when done
    until: float | None
    learning_rate: float
    halving: int  # the rate at step n is learning_rate / (1 + n / halving); 0 keeps it constant
    optimizer: str
    momentum: float
    batch_size: int
    loss: str
    weight_decay: float
    frozen: tuple[str, ...]
    held_out: float
    shuffle: bool
    seed: int
    start_seed: int
    order_seed: int

    def __post_init__(self) -> None:
        checked = {
            "steps": None if self.steps is None else whole("steps", self.steps),
            "until": None if self.until is None else real("until", self.until, 0),
            "learning_rate": real("The learning rate", self.learning_rate, 0),
            "halving": whole("halving", self.halving),
            "optimizer": one_of("optimizer", self.optimizer, OPTIMIZERS),
            "momentum": real("momentum", self.momentum, 0, 1),
            "batch_size": whole("The batch size", self.batch_size, 1),
            "loss": one_of("loss", self.loss, LOSSES),
            "weight_decay": real("The weight decay", self.weight_decay, 0),
            "frozen": tuple(self.frozen),
            "held_out": real("The held-out share", self.held_out, 0, 1),
            "shuffle": bool(self.shuffle),
            "seed": whole("seed", self.seed),
            "start_seed": whole("start_seed", self.start_seed),
            "order_seed": whole("order_seed", self.order_seed),
        }
        vars(self).update(checked)
        if self.momentum and self.optimizer != "sgd":
            raise InputError("momentum goes with the sgd optimizer; adam has its own.")

    def rate_at(self, step: int) -> float:
        """The rate of the update that leads to `step`."""
        fall = self.halving / (self.halving + step - 1) if self.halving else 1.0
        return self.learning_rate * fall


def checked(options: Options) -> Options:
    """The options that were really given."""
    for name, value in options.items():
        one_of("option", name, Options.__annotations__)
        if name in ("scale", "shuffle") and value not in (None, True, False):
            raise InputError(f"{name} is True or False, but it is {value!r}.")
    given: Options = {name: value for name, value in options.items() if value is not None}  # type: ignore[assignment]
    if "steps" in given and "passes" in given:
        raise InputError("Give steps or passes, not both.")
    return given


def resolve_defaults(options: Options, network: Network, rows: int, yes_or_no: bool) -> Recipe:
    """A recipe for `rows` training rows that obeys `options` and chooses the rest.

    `yes_or_no` says that every target is 0 or 1.
    """
    shape, get = network.shape, cast(dict[str, Any], options).get
    optimizer = get("optimizer") or ("sgd" if "momentum" in options else "adam")
    batch = get("batch_size", _batch_size(network, rows))
    batch = rows if batch == "full" else min(rows, whole("The batch size", batch, 1))
    passes, frozen, output = get("passes"), get("frozen") or (), shape.activations[-1]
    chances = output.name == "softmax" or (output.gives_probabilities and yes_or_no)
    rate, halving = _rate(network, optimizer, real("momentum", get("momentum", 0.0), 0, 1))
    settings = {
        "steps": None if passes is None else whole("passes", passes) * -(-rows // batch),
        "until": None,
        "learning_rate": rate,
        "halving": 0 if "learning_rate" in options else halving,
        "momentum": 0.0,
        "loss": "cross-entropy" if chances else "squared",
        "weight_decay": 0.0,
        "held_out": 0.0,
        "shuffle": True,
        "seed": 0,
        "start_seed": get("seed", 0),
        "order_seed": get("seed", 0),
    }
    settings |= {name: value for name, value in options.items() if name not in ("passes", "scale")}
    settings |= {"optimizer": optimizer, "batch_size": batch}
    settings["frozen"] = tuple(np.atleast_1d(frozen).tolist())
    return Recipe(**settings)


def _batch_size(network: Network, rows: int) -> int:
    if network.shape.init == "fitted" and network.shape.hinge:
        return rows if rows <= 5_000 else 512  # it starts near the end, where noise would show
    return 32


def _rate(network: Network, optimizer: str, momentum: float) -> tuple[float, int]:
    """A rate that suits scaled data, and the steps after which it has fallen by half."""
    shape, widest = network.shape, max(network.sizes[:-1])
    if optimizer == "sgd":
        return (1 - momentum) * min(0.05, (0.05 if shape.hinge else 0.3) / widest), 20_000
    if shape.hinge:
        return (0.01, 1_000) if shape.init == "fitted" else (0.03, 1_000)
    return min(0.02, 0.3 / widest), 2_000
