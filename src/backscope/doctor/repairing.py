"""`repair`: search for remedies, and keep the smallest that holds on unseen rows."""

from typing import Unpack

import numpy as np

from backscope.data.dataset import Data
from backscope.doctor.case import Case
from backscope.doctor.cure import Cure
from backscope.doctor.diagnosing import diagnosis_of, examine
from backscope.doctor.examination import Examination
from backscope.doctor.searching import Search
from backscope.doctor.thresholds import REPAIR_SECONDS
from backscope.doctor.trials import Trial
from backscope.network.network import Network
from backscope.training.options import Options, takes_options
from backscope.training.recording import Progress, run_task
from backscope.training.run import Run

_MOST_CHECKED = 5  # candidates that are trained in full and examined
_OPTIMAL = 1.005  # a hinge network's error over that of the best broken line
_EXACT = 1e-12  # an error that is only rounding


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

    The result's `run` is the original, unless another does better on unseen rows.

    run, data, good_enough: as for `diagnose`.
    progress: called now and then with the work done and the most that there will be.

    >>> import backscope as bs
    >>> cure = bs.repair(bs.example("stuck"))
    >>> cure.repaired, bs.diagnose(cure.run).healthy
    (True, True)
    """
    exam = examine(Case.of(run, data, options), good_enough)
    before = exam.case.run
    if not exam.found:
        return Cure(before, diagnosis_of(exam), before)
    search = Search(exam)
    search.run(REPAIR_SECONDS, thorough=True, progress=progress)
    diagnosis, trials = diagnosis_of(exam, search), tuple(search.trials)
    gains = []
    for trial, seed in _candidates(search)[:_MOST_CHECKED]:
        task = exam.case.changed({**trial.remedy.changes, "steps": trial.steps}, seed, in_full=True)
        after = examine(Case.of(run_task(task), None, {}), good_enough)
        if _is_a_gain(search, after):
            gains.append((trial, after))
            if not after.found or not trial.successes[seed]:
                break
    if not gains:
        return Cure(before, diagnosis, before, trials=trials)
    trial, after = min(gains, key=lambda gain: bool(gain[1].found))
    # Another library's run is only known through our control, which has to fail as it did.
    confirmed = exam.case.recorded or (exam.reproduced and not trials[0].works)
    errors = search.standard.own.error, after.standard.own.error
    advice = trial.remedy.worded(exam.case)
    return Cure(
        before, diagnosis, after.case.run, trial.remedy, diagnosis_of(after), trials, advice,
        errors, confirmed,
    )  # fmt: skip


def _candidates(search: Search) -> list[tuple[Trial, int]]:
    """Each trial's best seed: reliable remedies by size, then any success, then any gain."""
    goal, ranked = _goal(search), []
    for trial in search.trials[1:]:
        seeds = [seed for seed, repeatable in enumerate(trial.repeatable) if repeatable]
        good = [s for s in seeds if trial.successes[s] and trial.training_errors[s] <= goal]
        seed = (
            good[0] if good else min(seeds, key=lambda s: (not trial.successes[s], trial.errors[s]))
        )
        if good:
            rank = (0, trial.remedy.size) if trial.works else (1, -trial.success_rate)
        else:
            rank = (2 if trial.successes[seed] else 3, trial.errors[seed])
        ranked.append(((*rank, -trial.success_rate), trial, seed))
    return [(trial, seed) for _, trial, seed in sorted(ranked, key=lambda each: each[0])]


def _goal(search: Search) -> float:
    """Where noise makes "healthy" a wide band and the optimum is known, a repair aims for that."""
    standard = search.standard
    if not standard.baselines.solvable or standard.good_enough is not None:
        return np.inf
    optimum = standard.baselines.same.training_error
    return _OPTIMAL * optimum if optimum > _EXACT else np.inf


def _is_a_gain(search: Search, after: Examination) -> bool:
    standard, before, run = search.standard, search.case.run, after.case.run
    if run.ended == "diverged":
        return False
    if not standard.case.balanced and (run.held_out_loss or 0) > (before.held_out_loss or np.inf):
        return False
    if standard.good_enough is not None and run.loss <= standard.good_enough < before.loss:
        return True
    was, now = standard.own, after.standard.own
    return now.beats(was, standard.margin if after.found else 0)
