"""A remedy in PyTorch's words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from backscope.interop.torch_training import (
    UNEVEN_DECAY,
    UNEVEN_MOMENTUM,
    UNEVEN_RATE,
    UNKNOWN_SCHEDULER,
    Training,
)
from backscope.methods.activations import ACTIVATIONS, Activation, Sigmoid
from backscope.methods.optimizers import WITH_MOMENTUM, optimizer_for
from backscope.network.shape import Shape
from backscope.training.options import overridden
from backscope.wording import listed

MODULES = {name: each.torch for name, each in ACTIVATIONS.items() if each.torch and not each.linear}
_OF_THE_OPTIMIZER = "optimizer", "learning_rate", "layer_rates", "momentum", "weight_decay"
_RULES = {"glorot": "xavier_uniform_", "he": "kaiming_normal_"}
_STANDARDISED = (
    "x = (x - x.mean(0)) / x.std(0).where(x.std(0) > 0, 1), keeping that mean and std for new rows"
)
_BALANCED = "nn.CrossEntropyLoss(weight=len(y) / y.bincount(minlength={}).clamp(min=1))"
_BALANCED_PAIR = (
    "nn.BCEWithLogitsLoss(weight=0.5 / (1 - y.mean()), pos_weight=(1 - y.mean()) / y.mean())"
)


@dataclass(frozen=True)
class PyTorch:
    name: ClassVar[str] = "PyTorch"
    init: ClassVar[str] = "pytorch"
    own_loop: ClassVar[bool] = True

    training: Training
    shape: Shape
    ending: Activation  # of the model itself, without what its loss applies

    @property
    def options(self) -> dict[str, Any]:
        return self.training.options

    def options_for(self, rows: int) -> dict[str, Any]:
        return self.options

    @property
    def absent(self) -> tuple[str, ...]:
        return self.training.absent

    @property
    def left_out(self) -> tuple[str, ...]:
        return *self.training.left_out, *self.training.settings

    def worded(self, changes: Mapping[str, Any], rows: int) -> str | None:
        words = self._of_optimizer(changes)
        for key, value in changes.items():
            if key not in _OF_THE_OPTIMIZER:
                if (word := self._of_model(key, value, changes)) is None:
                    return None
                words.append(word)
        words += filter(None, self.training.left_out.values())
        return f"in PyTorch: {', '.join(words) or 'the same settings'}"

    def _of_optimizer(self, changes: Mapping[str, Any]) -> list[str]:
        """What was changed, and whatever else would otherwise differ from the trial."""
        if changes.get("momentum") and self.options.get("optimizer") not in WITH_MOMENTUM:
            changes = {"optimizer": "sgd", **changes}  # as it is here
        trial, words = overridden(self.options, changes), []
        stated = changes.keys() | self.training.left_out.keys()
        if "optimizer" in changes:
            words.append(f"torch.optim.{optimizer_for(changes['optimizer']).torch}")
        rebuilt = stated & {"optimizer", "frozen"}  # so it has lost its groups
        rates = {"learning_rate", "layer_rates", UNKNOWN_SCHEDULER, UNEVEN_RATE}
        if (rebuilt or stated & rates) and "learning_rate" in trial:
            rate, factors = trial["learning_rate"], trial.get("layer_rates")
            each = listed(
                (f"{rate * factor:g}" for factor in factors or [1]), len(self.shape.sizes)
            )
            words.append(f"lr={each} for the layers in turn" if factors else f"lr={each}")
        if changes.get("layer_rates") == ():
            words.append("one lr for all parameter groups")
        momentum = trial.get("momentum", 0)
        dropped = "optimizer" not in changes and self.options.get("momentum")
        if UNEVEN_MOMENTUM in stated and "optimizer" not in changes:
            words.append(f"momentum={momentum:g} in every group")
        elif "momentum" in changes and (momentum or dropped):
            words.append(f"momentum={momentum:g}")
        if dropped and self.options.get("nesterov") and not momentum:
            words.append("nesterov=False")
        decay = trial.get("weight_decay")
        usual = optimizer_for(trial.get("optimizer", "adam")).weight_decay
        if stated & {"weight_decay", UNEVEN_DECAY} or (
            rebuilt and decay is not None and (decay or usual)
        ):
            spared = decay and not trial.get("decay_biases", True)
            where = " in every group" if UNEVEN_DECAY in stated else ""
            words.append(f"weight_decay={decay:g}{' on the weights only' if spared else where}")
        if "optimizer" not in changes:
            return words + list(dict.fromkeys(self.training.settings.values()))
        unusual = self.training.settings or self.options.get("momentum")
        return [*words, "its defaults otherwise"] if unusual else words

    def _of_model(self, key: str, value: Any, changes: Mapping[str, Any]) -> str | None:
        match key, value:
            case "batch_size", _:
                return "all the rows in each batch" if value == "full" else f"batch_size={value}"
            case "steps", _:
                spanned = ", a T_max that spans them" if "schedule" in self.options else ""
                return f"{value:,} calls of optimizer.step(){spanned}"
            case "dropout", _ if not np.any(value):
                return "no nn.Dropout"
            case "dropout", float():
                return f"nn.Dropout({value:g}) after each hidden activation"
            case "warmup", 0:
                return "no LinearLR"
            case "hidden", _:
                bare = not self.shape.hidden and "activation" not in changes
                after = ", nn.Tanh() between the layers" if bare else ""
                return f"hidden nn.Linear layers with out_features {list(value)}{after}"
            case "activation", _ if value in MODULES:
                return f"nn.{MODULES[value]}() between the layers"
            case "output", "linear":
                return "no activation after the last nn.Linear"
            case "frozen", _ if not value and self.absent and self.absent == self.options["frozen"]:
                return "bias=True in each nn.Linear"
            case "frozen", _ if not value or set(value) == set(self.absent):
                biases = "bias=True in each nn.Linear, " if self.absent and not value else ""
                return (
                    f"{biases}model.requires_grad_(True), model.parameters() given to the optimizer"
                )
            case "init", self.init:
                return "a start from another torch.manual_seed"
            case "init", _ if value in _RULES:
                kept = set(changes.get("frozen", self.options["frozen"])) - set(self.absent)
                where = ", except where they are frozen" if kept else ""
                return f"nn.init.{_RULES[value]} on each weight, and zero biases{where}"
            case "class_weight", "balanced":
                return self._balanced()
            case "scale", True if self.options.get("loss") != "cross-entropy":
                return f"{_STANDARDISED}, and likewise for numeric targets, undone on predictions"
            case "scale", True | "inputs":
                return _STANDARDISED
        return None

    def _balanced(self) -> str | None:
        """Only the two cross-entropies that take logits have weights by class."""
        outputs, output = self.shape.sizes[-1], self.shape.activations[-1]
        suits = output.shares_out if outputs > 1 else output == Sigmoid()
        if self.options.get("loss", "cross-entropy") != "cross-entropy" or not (
            suits or output.linear
        ):
            return None
        loss = _BALANCED.format(outputs) if outputs > 1 else _BALANCED_PAIR
        return loss if self.ending.linear else f"{loss}, with no nn.{self.ending.torch} at the end"
