"""What each control does: from settings, and what the user did, to new settings."""

from collections.abc import Callable, Sequence

import numpy as np

from backscope.arrays import Floats
from backscope.doctor.repairing import repair
from backscope.errors import InputError, one_of
from backscope.insight.differences import changes_in_words
from backscope.lab import basins, sketches, targets
from backscope.lab.choosing import chosen, redrawn
from backscope.lab.handles import Levers
from backscope.lab.settings import (
    NETWORK,
    OPTIONS,
    describing,
    parsed,
    run_of,
    task_of,
    training_address,
)
from backscope.lab.values import Settings, without, written
from backscope.network.building import assembled
from backscope.network.network import Network

Edited = tuple[Settings, str]  # with a sentence for the user, if there is anything to tell


def choose(settings: Settings, **values: str) -> Edited:
    """Fields of the form. An emptied one goes back to its default."""
    return chosen(settings, values), ""


def reset(settings: Settings) -> Edited:
    """The network and settings that go with the target."""
    sampling = targets.SAMPLING if targets.example_of(settings) else ()
    return without(settings, *NETWORK, *OPTIONS, *sampling), ""


def vary(settings: Settings, label: str) -> Edited:
    """One of an example's variations in place of any other, with the run without it pinned."""
    variations = example.variations if (example := targets.example_of(settings)) else {}
    changes = variations[one_of("variation", label, variations)]
    plain = without(settings, *(name for each in variations.values() for name in each))
    plain = plain if "pinned" in plain else pin(plain)[0]
    return choose(plain, **{name: written(value) for name, value in changes.items()})


def draw(settings: Settings, stroke: Sequence[Sequence[float]]) -> Edited:
    return choose(settings, sketch=written(sketches.sketched(settings.get("sketch"), stroke)))


def drag(settings: Settings, neuron: int, part: str, x: float, y: float) -> Edited:
    start = Levers(run_of(settings)).dragged(neuron, part, x, y)
    return settings | {"start": written(start)}, ""


def widen(settings: Settings, layer: int, by: int) -> Edited:
    """Add a neuron, or remove the last. The others keep their starting weights."""
    start = run_of(settings).start
    hidden = np.array(start.sizes[1:-1])
    hidden[layer : layer + 1] += by  # a quick click may be for a layer that has just gone
    settings = redrawn(settings) | {"hidden": written(hidden)}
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
    return redrawn(settings) | relu | {"hidden": written(np.array(hidden))}, ""


def restart(settings: Settings) -> Edited:
    """Another random start."""
    return redrawn(settings) | {"start_seed": str(run_of(settings).recipe.start_seed + 1)}, ""


def mend(settings: Settings) -> Edited:
    cure = repair(run_of(settings))
    if not cure.remedy:
        return settings, cure.outcome
    changes = changes_in_words(cure.before, cure.run)
    return describing(cure.run.task, settings), f"{cure.outcome} Changed: {changes}."


def pin(settings: Settings) -> Edited:
    return settings | {"pinned": training_address(settings)}, ""


def unpin(settings: Settings) -> Edited:
    return without(settings, "pinned"), ""


def swap(settings: Settings) -> Edited:
    """Open the pinned run, and pin the present one in its place."""
    if "pinned" not in settings:
        raise InputError("No run is pinned.")
    return _opened(pin(settings)[0], parsed(settings["pinned"])), ""


def visit(
    settings: Settings,
    mapped: str,
    across: str,
    upward: str,
    x: float,
    y: float,
    zoom: Sequence[float] = (),
) -> Edited:
    """The run at (x, y) on a basin map that was made for the address `mapped`."""
    grid, basin = basins.swept(mapped, across, upward, basins.Zoom.of(zoom))
    task = grid.members.task(basin.member_at(x, y))
    return _opened(settings, describing(task, parsed(mapped))), ""


EDITS: dict[str, Callable[..., Edited]] = {
    edit.__name__: edit
    for edit in (
        choose,
        reset,
        vary,
        draw,
        drag,
        widen,
        deepen,
        restart,
        mend,
        pin,
        unpin,
        swap,
        visit,
    )
}


def _opened(settings: Settings, run: Settings) -> Settings:
    """Another run's settings, with the pin and the other targets that are kept."""
    kind = targets.kind_of(run)
    kept = without(settings, *NETWORK, *OPTIONS, *targets.SAMPLING, *targets.OWN[kind])
    return targets.aimed_at(kept | run, kind)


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
