"""Trying a remedy over fresh seeds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from backscope.doctor.criterion import HealthCriterion
from backscope.doctor.remedies import Remedy
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.training.cost import affordable, step_seconds
from backscope.training.descent import Descent
from backscope.training.task import Task

SEEDS = 8
_SECONDS = 0.5  # for all of a remedy's seeds
_RELIABLE = 0.75


@dataclass(frozen=True, eq=False)
class Trial:
    """Seed 0 is the user's own. The others are fresh draws of the start and orders of the rows."""

    remedy: Remedy
    steps: int
    errors: tuple[float, ...]  # for each seed, over the targets' variance
    successes: tuple[bool, ...]
    repeatable: tuple[bool, ...]  # whether `train` can make that seed's run from the user's data
    work: float  # about the seconds that it cost

    @property
    def name(self) -> str:
        return self.remedy.lasting(self.steps).name

    @property
    def success_rate(self) -> float:
        return float(np.mean(self.successes))

    @property
    def works(self) -> bool:
        return self.success_rate >= _RELIABLE

    @property
    def error(self) -> float:
        return float(np.median(self.errors))

    def facts(self) -> dict[str, Any]:
        changes = {key: value for key, value in self.remedy.changes.items() if key != "start"}
        counts = {"successes": sum(self.successes), "seeds": len(self.successes)}
        return {"remedy": self.name, "changes": changes, **counts, "median_error": self.error}


def seeded(
    criterion: HealthCriterion, remedy: Remedy, seed: int
) -> tuple[Shape | Network, dict[str, Any]]:
    """The remedy's network and changed options, for one seed."""
    net, changes = remedy.applied(criterion.case)
    recipe = criterion.case.task.recipe
    seeds = {"start_seed": recipe.start_seed + seed, "order_seed": recipe.order_seed + seed}
    return net, changes | seeds


def try_out(criterion: HealthCriterion, remedy: Remedy) -> Trial:
    case = criterion.case

    def task_for(seed: int) -> Task:
        net, changes = seeded(criterion, remedy, seed)
        return case.retask(net, **changes)

    first = task_for(0)
    drawn = isinstance(seeded(criterion, remedy, 0)[0], Shape)
    drawn = drawn and not (first.start.shape.hinge and first.start.shape.init == "zeros")
    steps = affordable(first, remedy.changes.get("steps", case.steps), _SECONDS / 3)
    seeds = min(SEEDS, max(3, affordable(first, np.inf, _SECONDS) // steps))
    if not (drawn or first.batches > 1 or first.uses_order_seed):
        seeds = 1  # with nothing random, once is enough
    networks, repeatable = [], []
    for seed in range(seeds):
        task = task_for(seed) if seed else first
        cyclic = seed > 0 and not drawn and not task.recipe.shuffle
        if cyclic:  # the same way of cycling, through the rows in another order
            order = np.random.default_rng(seed).permutation(len(task.training))
            task = task.on(task.training[order])
        networks.append(Descent(task).advance(steps).network)
        repeatable.append(not cyclic)
    errors, successes = zip(*map(criterion.graded, networks), strict=True)
    work = seeds * (steps * step_seconds(first) + 0.001)
    return Trial(remedy, steps, errors, successes, tuple(repeatable), work)
