"""What each control does: from settings, and what the user did, to new settings."""

from collections.abc import Callable, Sequence

import numpy as np

from backscope.arrays import Floats
from backscope.doctor.repairing import repair
from backscope.lab import basins, targets
from backscope.lab.handles import Levers
from backscope.lab.settings import (
    NETWORK,
    OPTIONS,
    Settings,
    address_of,
    describing,
    parsed,
    run_of,
    task_of,
    value_of,
    with_defaults,
    without,
    written,
)
from backscope.network.building import assembled
from backscope.network.network import Network
from backscope.training.options import overridden

Edited = tuple[Settings, str]  # with a sentence for the user, if there is anything to tell


def choose(settings: Settings, **values: str) -> Edited:
    """Fields of the form. An emptied one goes back to its default."""
    if "file" in values and values["file"] == settings.get("file"):
        settings = _retargeted(settings, values)
    elif "example" in values or "file" in values:
        settings = without(settings, *targets.NAMES, *NETWORK, *OPTIONS)
    elif values.keys() & {"formula", "sketch"}:
        settings = _retargeted(settings, values)
    if "activation_settings" in values:
        own, name = values.pop("activation_settings"), _activation(settings).partition("(")[0]
        values["activation"] = f"{name}({own})" if own else name
    if "activation" in values and "hinge" in (values["activation"], _activation(settings)):
        settings = _redrawn(settings)
        if values["activation"] == "hinge":
            settings["hidden"] = str(task_of(settings).start.sizes[1])
    kept = overridden(settings, {name: value_of(text) for name, text in values.items() if text})
    settings = {name: text for name, text in settings.items() if name in kept}
    usual = [name for name, text in values.items() if text in ("", targets.SAMPLING.get(name))]
    return without(settings | values, *set(usual) - {"formula"}), ""


def draw(settings: Settings, stroke: Sequence[Sequence[float]]) -> Edited:
    return choose(settings, sketch=written(targets.sketched(settings.get("sketch"), stroke)))


def drag(settings: Settings, neuron: int, part: str, x: float, y: float) -> Edited:
    start = Levers(run_of(settings)).dragged(neuron, part, x, y)
    return settings | {"start": written(start)}, ""


def widen(settings: Settings, layer: int, by: int) -> Edited:
    """Add a neuron, or remove the last. The others keep their starting weights."""
    start = run_of(settings).start
    hidden = np.array(start.sizes[1:-1])
    hidden[layer : layer + 1] += by  # a quick click may be for a layer that has just gone
    settings = _redrawn(settings) | {"hidden": written(hidden)}
    return settings | {"start": written(_grafted(start, task_of(settings).start).parameters)}, ""


def deepen(settings: Settings, by: int) -> Edited:
    """Add a layer, or remove the last. A hinge network becomes a ReLU network."""
    start = run_of(settings).start
    hidden = list(start.sizes[1:-1])
    hidden = [*hidden, hidden[-1] if hidden else 4] if by > 0 else hidden[:-1]
    relu = {"activation": "relu"} if start.shape.hinge else {}
    settings = without(
        settings, "layer_rates", *(["dropout"] if "," in settings.get("dropout", "") else [])
    )
    return _redrawn(settings) | relu | {"hidden": written(np.array(hidden))}, ""


def restart(settings: Settings) -> Edited:
    """Another random start."""
    return _redrawn(settings) | {"start_seed": str(run_of(settings).recipe.start_seed + 1)}, ""


def mend(settings: Settings) -> Edited:
    cure = repair(run_of(settings))
    return describing(cure.run.task, settings) if cure.remedy else settings, cure.outcome


def pin(settings: Settings) -> Edited:
    return settings | {"pinned": address_of(without(settings, "pinned"))}, ""


def unpin(settings: Settings) -> Edited:
    return without(settings, "pinned"), ""


def visit(settings: Settings, mapped: str, across: str, upward: str, x: float, y: float) -> Edited:
    """The run at (x, y) on a basin map that was made for the address `mapped`."""
    grid, basin = basins.swept(mapped, across, upward)
    visited = describing(grid.members.task(basin.member_at(x, y)), parsed(mapped))
    pinned = {"pinned": settings["pinned"]} if "pinned" in settings else {}
    return without(visited, "pinned") | pinned, ""


EDITS: dict[str, Callable[..., Edited]] = {
    edit.__name__: edit
    for edit in (choose, draw, drag, widen, deepen, restart, mend, pin, unpin, visit)
}


def _activation(settings: Settings) -> str:
    return with_defaults(settings, targets.data_of(settings))["activation"]


def _redrawn(settings: Settings) -> Settings:
    """With a random start. An example's own has to be cancelled, and not only left out."""
    rest = without(settings, "start", "frozen")
    return rest | {"start": ""} if "example" in settings else rest


def _retargeted(settings: Settings, values: Settings) -> Settings:
    """For another formula, sketch or column, the user's network stays if its two ends do."""
    if not settings.keys() & ({"file"} if "file" in values else {"formula", "sketch"}):
        return without(settings, *targets.NAMES, *NETWORK, *OPTIONS)
    old, new = (targets.data_of(each) for each in (settings, values))
    same = len(old.x_names) == len(new.x_names) and old.classes == new.classes
    return without(settings, *targets.NAMES, *(() if same else (*NETWORK, "frozen")))


def _grafted(old: Network, new: Network) -> Network:
    """`new`, with the values of `old` wherever both have one."""
    arrays = [each.copy() for each in (*new.weights, *new.biases)]
    for array, kept in zip(arrays, (*old.weights, *old.biases), strict=True):
        shared = tuple(map(slice, np.minimum(array.shape, kept.shape)))
        array[shared] = kept[shared]
    weights, biases = arrays[: len(new.weights)], arrays[len(new.weights) :]
    if new.shape.hinge and new.sizes[1] > old.sizes[1]:
        biases[0][-1] = _furthest(old.biases[0], new.biases[0])
    return assembled(new.shape, weights, biases)


def _furthest(taken: Floats, spread: Floats) -> float:
    """Of the `spread` biases, the one furthest from those that are `taken`."""
    return float(spread[np.abs(spread[:, None] - taken).min(axis=1).argmax()].round(3))
