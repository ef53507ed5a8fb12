"""`repair`: try remedies, alone and then combined, and keep the smallest that works."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from backscope.data.dataset import Data
from backscope.doctor.case import Case
from backscope.doctor.criterion import HealthCriterion
from backscope.doctor.cure import Cure
from backscope.doctor.diagnosing import examine
from backscope.doctor.findings import Diagnosis
from backscope.doctor.overfitting import overfitting
from backscope.doctor.remedies import Remedy, companions, remedies_for
from backscope.doctor.surgery import with_neurons_moved
from backscope.doctor.trials import Trial, seeded, try_out
from backscope.network.network import Network
from backscope.sweeps.sweeping import cores
from backscope.training.options import Options, is_regularised, takes_options
from backscope.training.recording import Progress, run_task
from backscope.training.run import Run

_SECONDS = 7.0  # of estimated work; the clock is never read
_ROUNDS, _MOST_CHECKED = 5, 8
_OPTIMAL = 1.005  # a hinge network's loss over that of the best broken line
CONTROL = Remedy("no change (the control)", {}, 0)


@takes_options
def repair(
    run: Run | Network,
    data: Data | None = None,
    *,
    good_enough: float | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Cure:
    """Diagnose a run, and train the remedies that fit over fresh seeds.

    The result's `run` is never worse than the original, and does not overfit.

    run, data, good_enough: as for `diagnose`.
    progress: called now and then with the work done and the most that there will be.

    >>> import backscope as bs
    >>> cure = bs.repair(bs.example("stuck"))
    >>> cure.repaired, bs.diagnose(cure.run).healthy
    (True, True)
    """
    criterion = HealthCriterion(Case.of(run, data, options), good_enough)
    before, diagnosis = criterion.case.run, examine(criterion)
    if diagnosis.healthy:
        return Cure(before, diagnosis, before)
    trials = _search(criterion, diagnosis, progress)
    for trial, seed in _candidates(criterion, trials[1:]):
        if better := _confirmed(criterion, trial, seed):
            after = examine(HealthCriterion(Case.of(better, None, {}), good_enough))
            return Cure(
                before, diagnosis, better, trial.remedy.lasting(trial.steps), after, tuple(trials)
            )
    return Cure(before, diagnosis, before, trials=tuple(trials))


def _search(
    criterion: HealthCriterion, diagnosis: Diagnosis, progress: Progress | None
) -> list[Trial]:
    """Each round adds one more change to the two most promising trials of the last."""
    case, trials = criterion.case, list[Trial]()
    singles = [each for finding in diagnosis.findings for each in remedies_for(case, finding)]
    waiting = [CONTROL, *singles, *_operations(criterion, diagnosis)]
    extras = [] if criterion.overfit else companions(case)
    criterion.baselines.same, criterion.baselines.roomier  # noqa: B018 - trained once, before the threads
    with ThreadPoolExecutor(cores()) as pool:
        for round_ in range(1, _ROUNDS + 1):
            tried = {_key(trial.remedy) for trial in trials}
            fresh = list({_key(each): each for each in waiting if _key(each) not in tried}.values())
            for first in range(0, len(fresh), 4):
                spent = sum(trial.work for trial in trials)
                if progress:
                    progress(int(1000 * spent), int(1000 * _SECONDS))
                if spent > _SECONDS * min(1, 0.25 + 0.2 * round_):
                    break
                trials += pool.map(partial(try_out, criterion), fresh[first : first + 4])
            if any(trial.works for trial in trials[1:]):
                break
            leaders = sorted(trials[1:], key=lambda t: (-t.success_rate, t.error, t.remedy.size))
            bases = [trial.remedy for trial in leaders if "start" not in trial.remedy.changes][:2]
            waiting = [a + b for b in extras + singles for a in bases if a.goes_with(b)]
            if round_ == 1 and extras:
                waiting = [*_fresh_starts(case, singles), *waiting]
    return trials


def _key(remedy: Remedy) -> str:
    return remedy.name if "start" in remedy.changes else repr(sorted(remedy.changes.items()))


def _operations(criterion: HealthCriterion, diagnosis: Diagnosis) -> Iterator[Remedy]:
    """Remedies that give the run other starting weights, chosen for its data."""
    case = criterion.case
    if case.network.framework or criterion.overfit:
        return
    if {"dead-neurons", "coalesced-neurons", "local-minimum"} & set(diagnosis.kinds):
        moved = with_neurons_moved(case)
        yield Remedy("move a wasted neuron to where the error is", {"start": moved}, 1.3)
    # So gentle a rate would only hide a regulariser, by leaving it no time to act.
    if criterion.baselines.solvable and not is_regularised(vars(case.task.recipe)):
        best = criterion.baselines.same[0].network
        # Gentle enough for these weights, which can be large, to stay where they are.
        curvature = 2 * (best.parameters**2).sum() + 8 * best.sizes[1]
        gently = {"optimizer": "sgd", "momentum": 0.0, "batch_size": len(case.task.training)}
        gently |= {"learning_rate": float(f"{0.01 / curvature:.1g}"), "steps": 100}
        yield Remedy("start from the best broken line", {"start": best, **gently}, 3.5)


def _fresh_starts(case: Case, singles: list[Remedy]) -> list[Remedy]:
    """Settings that suit most things, for when one change at a time gets nowhere."""
    steps = max(10_000, case.steps)
    changes = {"scale": True, "optimizer": "adam", "learning_rate": 0.01, "momentum": 0.0}
    changes |= {"batch_size": 32, "steps": steps, "init": "glorot"}
    if not case.network.framework:
        changes |= {"init": "fitted" if case.shape.hinge else "random", "halving": 2_000}
    afresh = Remedy(f"start afresh with adam on scaled data for {steps:,} steps", changes, 4)
    reshaping = {"hidden", "activation", "output", "output_bias"}
    return [afresh, *(each + afresh for each in singles if each.changes.keys() <= reshaping)]


def _candidates(criterion: HealthCriterion, trials: list[Trial]) -> list[tuple[Trial, int]]:
    """Each trial's best seed: reliable remedies by size, then any success, then any gain."""
    goal = np.inf
    if criterion.baselines.solvable and not criterion.overfit and criterion.good_enough is None:
        # Where noise sets a floor, "healthy" is a wide band, and the optimum is known.
        optimum, roomy = (
            criterion.baselines.same[0].relative_errors.mean(),
            len(criterion.case.data) >= 50,
        )
        goal = np.inf if optimum < 1e-12 and roomy else _OPTIMAL * optimum + 1e-12
    ranked = []
    for trial in trials:
        seeds = [seed for seed, repeatable in enumerate(trial.repeatable) if repeatable]
        good = [seed for seed in seeds if trial.successes[seed] and trial.errors[seed] <= goal]
        seed = good[0] if good else min(seeds, key=trial.errors.__getitem__)
        if good:
            rank = (0, trial.remedy.size) if trial.works else (1, -trial.success_rate)
        else:
            rank = (2 if trial.successes[seed] else 3, trial.errors[seed])
        ranked.append(((*rank, -trial.success_rate), trial, seed))
    ranked.sort(key=lambda each: each[0])
    return [(trial, seed) for _, trial, seed in ranked[:_MOST_CHECKED]]


def _confirmed(criterion: HealthCriterion, trial: Trial, seed: int) -> Run | None:
    """The trial as a full run on all the user's data, if it is a real gain."""
    case = criterion.case
    net, changes = seeded(criterion, trial.remedy, seed)
    task = case.retask(net, case.task.data, **changes | {"steps": trial.steps})
    run = run_task(task)
    if run.ended == "diverged":
        return None
    was, now = case.run.held_out_loss, run.held_out_loss
    if (
        was is not None
        and now is not None
        and now > was
        and (criterion.overfit or now > 1.02 * was)
    ):
        return None
    if criterion.overfit:
        with np.errstate(all="ignore"):
            return run if was is not None or criterion.graded(run.network)[1] else None
    if not run.loss < 0.99 * case.run.loss and case.run.ended != "diverged":
        return None
    again = replace(case, run=run, task=task, steps=run.steps, recorded=True, known_recipe=True)
    return None if overfitting(again, criterion.baselines) else run
