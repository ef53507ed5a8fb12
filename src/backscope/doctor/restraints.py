"""Options that hold training back on purpose, and so can hold it back too much."""

from typing import Any, NamedTuple

from backscope.training.recipe import Recipe


class Restraint(NamedTuple):
    off: Any  # the value without it
    effect: str  # for a {value}
    lifting: str


RESTRAINTS = {
    "weight_decay": Restraint(
        0.0,
        "A weight decay of {value} keeps the weights too small for these targets.",
        "set the weight decay to 0",
    ),
    "l1": Restraint(
        0.0, "An L1 of {value} keeps the weights too small for these targets.", "set L1 to 0"
    ),
    "dropout": Restraint(
        0.0, "A dropout of {value} leaves too few units to rely on.", "turn dropout off"
    ),
    "layer_rates": Restraint(
        (), "Layer rates of {value} hold a layer back.", "give every layer the same rate"
    ),
    "warmup": Restraint(0, "A warm-up of {value} steps keeps the rate low.", "drop the warm-up"),
}


def suspects(recipe: Recipe) -> list[list[str]]:
    """Each restraint that is in use by itself, and then all of them together."""
    used = [name for name in RESTRAINTS if getattr(recipe, name)]
    singles = [[name] for name in used]
    return [*singles, used] if len(used) > 1 else singles
