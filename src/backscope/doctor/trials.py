"""Trying a remedy over fresh seeds, and judging each on unseen rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from backscope.doctor.case import Case
from backscope.doctor.remedies import Remedy
from backscope.doctor.standard import Standard
from backscope.doctor.thresholds import RELIABLE, SEED_SECONDS
from backscope.training.cost import affordable, step_seconds
from backscope.training.descent import Descent

SEEDS = 8
_FEWEST_SEEDS = 4  # where each is dear; and a remedy that fails on all of these is given up
_SEEDS_SECONDS = 0.4  # for all of a remedy's seeds, unless that would leave too few
_SEARCH = 0.05  # seconds to search for one start
_OVERHEAD = 0.002  # seconds to set up and measure one training


@dataclass(frozen=True, eq=False)
class Trial:
    """Seed 0 is the user's own. The others are fresh draws of the start and orders of the rows."""

    meant: Remedy
    remedy: Remedy  # the same, or with as many steps as could be afforded
    steps: int
    best_step: int  # for unseen rows
    errors: tuple[float, ...]  # for each seed, on unseen rows, over a constant answer's
    training_errors: tuple[float, ...]
    successes: tuple[bool, ...]
    repeatable: tuple[bool, ...]  # whether `train` can make that seed's run from the user's data
    work: float  # about the seconds that it cost

    @property
    def name(self) -> str:
        return self.remedy.name

    @property
    def success_rate(self) -> float:
        return float(np.mean(self.successes))

    @property
    def works(self) -> bool:
        """The user's own seed has to succeed too, or the credit might go to the other starts."""
        return self.success_rate >= RELIABLE and self.successes[0]

    @property
    def error(self) -> float:
        return float(np.median(self.errors))

    def facts(self) -> dict[str, Any]:
        changes = {key: value for key, value in self.remedy.changes.items() if key != "start"}
        counts = {"successes": sum(self.successes), "seeds": len(self.successes)}
        return {"remedy": self.name, "changes": changes, **counts, "median_error": self.error}


def try_out(case: Case, standard: Standard, meant: Remedy) -> Trial:
    yardstick, remedy, first = standard.yardstick, meant, case.changed(meant.changes)
    wanted = meant.changes.get("steps", case.steps)
    steps = affordable(first, wanted, SEED_SECONDS)
    if steps < wanted:
        remedy = remedy.lasting(steps)
        first = case.changed(remedy.changes)
    drawn = case.draws(remedy.changes) and first.start.shape.init != "zeros"
    seeds = int(np.clip(_SEEDS_SECONDS / step_seconds(first) // steps, _FEWEST_SEEDS, SEEDS))
    if not (drawn or first.batches > 1 or first.uses_order_seed):
        seeds = 1  # with nothing random, once is enough
    cyclic = not (drawn or first.recipe.shuffle)
    scores, hopeful = [], False
    for seed in range(seeds):
        task = case.changed(remedy.changes, seed) if seed else first
        if cyclic and seed:  # the same way of cycling, through the rows in another order
            task = task.on(
                task.training[np.random.default_rng(seed).permutation(len(task.training))]
            )
        scores.append(yardstick.score(remedy.name, Descent(task).advance(steps).network))
        hopeful = hopeful or standard.accepts(scores[-1])
        if len(scores) == _FEWEST_SEEDS and not hopeful:
            break
    trainings, best_step = len(scores), steps
    if min(each.error for each in scores) < standard.own.error:  # or it is no gain, seen or unseen
        optimism, best_step = standard.optimism.of(first, steps)
        scores = [yardstick.with_optimism(each, optimism) for each in scores]
        trainings += len(yardstick.folds)
        if np.median([each.training_error for each in scores]) > standard.best.error:
            best_step = steps  # it fits too little, so stopping sooner cannot be the cure
    searches = len(scores) * (drawn and first.start.shape.init == "searched")
    return Trial(
        meant,
        remedy,
        steps,
        best_step,
        tuple(each.error for each in scores),
        tuple(each.training_error for each in scores),
        tuple(map(standard.accepts, scores)),
        tuple(not (cyclic and seed) for seed in range(len(scores))),
        trainings * (steps * step_seconds(first) + _OVERHEAD) + searches * _SEARCH,
    )
