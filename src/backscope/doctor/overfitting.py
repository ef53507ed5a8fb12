"""Whether a network does much worse on rows that it has not seen than it needs to."""

import numpy as np

from backscope.arrays import Floats, Ints
from backscope.doctor.case import Case, affordable
from backscope.doctor.findings import Finding, percent
from backscope.doctor.rivals import FOLDS, Rivals, left_out, paired_z
from backscope.training import schedule


def overfitting(case: Case, rivals: Rivals) -> Finding | None:
    """By the run's held-out rows; or without any, by training its recipe again on folds."""
    if case.run.ended == "diverged" or rivals.exact:
        return None
    seen = case.misfit(case.network)
    if case.held is not None:
        steps = np.unique(case.run.history.steps[::-4])
        networks = map(case.network.having, case.run.trace(steps))
        curve = np.array([case.misfits(network, case.held) for network in networks])
        return _judged(seen, steps, curve, 2, "the held-out rows")
    roomy = 3 * case.task.free.sum() > len(case.data) >= 4 * FOLDS
    if not roomy or not case.known_recipe or rivals.solvable:
        return None
    honest = rivals.unseen()
    if honest is None or honest.level < max(0.02, 2 * seen):
        return None
    task = case.retask(case.task.start, scale=None)
    steps = schedule.marks(affordable(task, case.steps, 0.08), 2)
    return _judged(seen, steps, left_out(case, task, steps), 3, "rows left out of a retraining")


def _judged(seen: float, steps: Ints, curve: Floats, z: float, rows: str) -> Finding | None:
    """`curve` is the error on each unseen row at each of `steps`."""
    means = curve.mean(axis=1)
    best, last = int(means.argmin()), float(means[-1])
    clear = paired_z(curve[-1] - curve[best]) > z or last > (z - 0.4) * means[best]
    worsened = clear and last > 1.25 * means[best] + 0.02
    memorised = last > 0.5 and last > 20 * seen
    if last < 1.5 * seen or not (worsened or memorised):
        return None
    text = (
        f"The error is {percent(seen)} on the training rows, but {percent(last)} on {rows}: the "
        "network has learnt the rows by heart, noise and all."
    )
    if means[best] < 0.9 * last:
        text += f" At step {steps[best]:,} it was {percent(means[best])} on those."
    evidence = {"training_error": seen, "unseen_error": last, "lowest_unseen_error": means[best]}
    return Finding(
        "overfitting", text, evidence | {"best_step": float(steps[best])}, int(steps[best])
    )
