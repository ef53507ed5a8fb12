"""How a PyTorch model was trained, as `train`'s options."""

import math
from collections.abc import Sequence
from typing import Any

from backscope.errors import InputError
from backscope.methods.losses import LOSSES
from backscope.methods.optimizers import OPTIMIZERS
from backscope.methods.schedules import SCHEDULES
from backscope.wording import listed

_LOSS_SETTINGS = {"reduction": "mean", "label_smoothing": 0, "delta": 1, "beta": 1}


def options_of(linears: Sequence[Any], optimizer: Any, loss: Any, scheduler: Any) -> dict[str, Any]:
    groups = optimizer.param_groups if optimizer is not None else []
    stepped = {id(parameter) for group in groups for parameter in group["params"]}
    frozen = tuple(
        f"{kind}[{layer}]"
        for layer, linear in enumerate(linears)
        for kind, part in (("weights", linear.weight), ("biases", linear.bias))
        if part is None or not part.requires_grad or (stepped and id(part) not in stepped)
    )
    # If all are switched off, that was done to predict, and says nothing of training.
    options: dict[str, Any] = {} if len(frozen) == 2 * len(linears) else {"frozen": frozen}
    if optimizer is not None:
        options |= _of_optimizer(optimizer, linears, scheduler is not None)
    if loss is not None:
        options |= _of_loss(loss)
    if scheduler is not None:
        options |= _of_scheduler(scheduler, options.get("steps"))
    return options


def _ours(what: str, given: Any, known: dict[str, str]) -> str:
    if (name := type(given).__name__) not in known:
        raise InputError(f"Backscope has {listed(known, 20)}, not {name}; leave the {what} out.")
    return known[name]


def _of_optimizer(optimizer: Any, linears: Sequence[Any], scheduled: bool) -> dict[str, Any]:
    name = _ours("optimizer", optimizer, {each.torch: each.name for each in OPTIMIZERS})
    first = optimizer.param_groups[0]
    name = "adamw" if first.get("decoupled_weight_decay") else name
    rates = {
        id(parameter): _rate_of(group, scheduled)
        for group in optimizer.param_groups
        for parameter in group["params"]
    }
    rate = rates[id(first["params"][0])]
    options: dict[str, Any] = {"optimizer": name, "learning_rate": rate}
    options |= {key: first[key] for key in ("momentum", "nesterov") if first.get(key)}
    options["weight_decay"] = first["weight_decay"]
    of_layers = [rates.get(id(each.weight), rate) for each in linears]
    if len(set(of_layers)) > 1:
        rate = options["learning_rate"] = max(of_layers)
        options["layer_rates"] = tuple(each / rate for each in of_layers)
    steps = [int(state["step"]) for state in optimizer.state.values() if "step" in state]
    return options | ({"steps": max(steps)} if steps else {})


def _rate_of(group: dict[str, Any], scheduled: bool) -> float:
    """If a scheduler that we were not given has changed it, the mean of its first and last."""
    first, last = float(group.get("initial_lr", group["lr"])), float(group["lr"])
    return first if scheduled else (first + last) / 2


def _of_loss(loss: Any) -> dict[str, Any]:
    known = {module: each.name for each in LOSSES.values() for module in each.torch}
    options: dict[str, Any] = {"loss": _ours("loss", loss, known)}
    for setting, ours in _LOSS_SETTINGS.items():
        if getattr(loss, setting, ours) != ours:
            raise InputError(f"Backscope's loss has {setting}={ours!r}; leave the loss out.")
    if (positive := getattr(loss, "pos_weight", None)) is not None and positive.numel() == 1:
        options["class_weight"] = 1.0, float(positive)
    elif hasattr(loss, "ignore_index") and loss.weight is not None:  # its weights are by class
        options["class_weight"] = tuple(loss.weight.tolist())
    return options


def _of_scheduler(scheduler: Any, steps: int | None) -> dict[str, Any]:
    options: dict[str, Any] = {}
    known = {each.torch: each.name for each in SCHEDULES.values() if each.torch}
    is_chain = type(scheduler).__name__ == "ChainedScheduler"
    for each in scheduler._schedulers if is_chain else [scheduler]:
        if type(each).__name__ == "LinearLR":
            options["warmup"] = round(_warmup_of(each) * _stride(each, steps))
            continue
        options["schedule"] = _ours("scheduler", each, known)
        if each.eta_min:
            raise InputError("Backscope's schedule ends at a rate of 0; leave the scheduler out.")
        if steps or not each.last_epoch:  # or else its unit is unknown, and it spans the run
            options["schedule_steps"] = max(round(each.T_max * _stride(each, steps)), 1)
    return options


def _stride(scheduler: Any, steps: int | None) -> float:
    """The optimizer's steps to one of the scheduler's, which is often stepped once a pass."""
    return float(steps / scheduler.last_epoch) if steps and scheduler.last_epoch else 1.0


def _warmup_of(linear: Any) -> int:
    steps = int(linear.total_iters) + 1
    if linear.end_factor != 1 or not math.isclose(linear.start_factor, 1 / steps):
        raise InputError(
            f"Backscope's warm-up is a LinearLR from 1/{steps} to 1 over these total_iters, not "
            f"from {linear.start_factor:g} to {linear.end_factor:g}; leave the scheduler out."
        )
    return steps
