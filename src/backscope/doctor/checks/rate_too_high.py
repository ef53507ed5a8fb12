"""The steps overshoot."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from backscope.doctor import remedies
from backscope.doctor.checks.check import SLOW, STUCK, Check, adding, from_the_start
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.doctor.thresholds import HALF, MOSTLY
from backscope.training.curvature import Curvature, on_enough_rows
from backscope.wording import number

_LOWER = 3, 10, 30, 100, 300, *(10.0**power for power in range(3, 13))  # divisors of the rate
_SURGE = 2, 0.3  # a loss over so many times its lowest yet, and so much of a constant's besides
_FALL = 10  # times lower, by the end of the run, for a rate that is to fall
_LOOKS = 5  # at the sharpness
_RELAPSE = 3  # times its lowest loss, on which a run ends


class RateTooHigh(Check):
    kind = "rate-too-high"
    outranks = ("diverged",)
    explains = "vanishing-gradient", *SLOW, *STUCK

    def sign(self, exam: Examination) -> Finding | None:
        """Overshooting need leave no trace but dead or flat units, so any poor fit is suspect."""
        case = exam.case
        if (
            "learning_rate" in case.assumed
            or not (exam.underfits or exam.blown_up)
            or not case.rate
        ):
            return None
        history = case.run.regular_history
        ceiling = _SURGE[0] * np.minimum.accumulate(history.losses)
        surges = history.losses > ceiling + _SURGE[1] * case.task.constant_loss
        evidence = {"rate": case.rate, "surges": float(surges.sum())}
        return Finding(self.kind, "", evidence, int(history.steps[surges.argmax()]))

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        rate, violent = exam.case.rate, exam.blown_up or sign.evidence["surges"] > 0
        jitters = not exam.blown_up and _jitters(exam)
        better, error = _best_lower_rate(exam)
        helps = exam.closes(error) and exam.closes(error, HALF, exam.trainer.again())
        if jitters:
            settled = exam.trainer.settled_error
            text = (
                f"At a rate of {number(rate)} the network keeps jumping around a good fit. A few "
                f"steps at lower rates take the training error to {percent(settled)}."
            )
            found = adding(sign, text, better_rate=better, settled_error=settled)
            return replace(
                _with_sharpness(exam, found, exam.case.run.steps), since=exam.level_since
            )
        if not (exam.blown_up or (helps and (violent or _helps_from_other_starts(exam, better)))):
            return None
        text = f"At a rate of {number(rate)} the steps overshoot."
        if helps:
            text += f" {from_the_start(exam)}, {number(better)} gets the training error to "
            text += f"{percent(error)}."
        found = adding(sign, text, better_rate=better, better_error=error)
        return _with_sharpness(exam, found, sign.since or 0)

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case, better = exam.case, finding.evidence["better_rate"]
        yield from remedies.rates(case, better, better / 3, better / 10)
        if "settled_error" in finding.evidence:
            halving = max(case.steps // _FALL, 1)
            name = f"let the rate fall, to half after {halving:,} steps"
            yield Remedy(name, {"halving": halving}, remedies.PENALTY)
        yield from (*remedies.adam(case), *remedies.scaled(case))


def _with_sharpness(exam: Examination, found: Finding, step: int) -> Finding:
    """At the start, or else on the way to `step`: the first place where the rate is too high for
    the loss's curvature. An adaptive optimizer has no such limit.
    """
    run, recipe = exam.case.run, exam.case.task.recipe
    edge = recipe.update_rule.edge(recipe.momentum)
    if edge is None or len(set(recipe.layer_rates)) > 1:
        return found
    task = on_enough_rows(exam.case.task)
    for at in np.unique(np.linspace(0, step, _LOOKS).astype(int)).tolist():
        with np.errstate(all="ignore"):
            bent = Curvature(task, at, run.at(at).parameters)
            sharpness = bent.sharpness + recipe.weight_decay
        if bent.stable_below is not None and bent.sharpness > bent.stable_below:
            when = f"At step {at:,}" if at else "At the start" if exam.case.recorded else "Here"
            highest = edge / sharpness
            text = f"{when} the rate is above {number(edge)} / sharpness = {number(highest, 2)}."
            return adding(found, text, sharpness=bent.sharpness, highest_stable_rate=highest)
    return found


def _best_lower_rate(exam: Examination) -> tuple[float, float]:
    """Down the ladder, until the run learns and a lower rate only makes it slower."""
    errors = dict[float, float]()
    start = exam.standard.yardstick.error(exam.case.task.start)
    for divisor in _LOWER:
        rate = remedies.rounded(exam.case.rate / divisor)
        error = errors[rate] = exam.trainer.again(learning_rate=rate)
        best = min(errors.values())
        idle = abs(error - start) < start / 100
        if idle or (error > best and exam.closes(best)):
            break
    return min(errors.items(), key=lambda each: each[1])


def _jitters(exam: Examination) -> bool:
    """Calming helps, and not merely by being more steps."""
    trainer, losses = exam.trainer, exam.case.run.regular_history.losses
    if not exam.closes(trainer.settled_error, MOSTLY):
        return False
    relapsed = losses[-1] > _RELAPSE * losses.min()
    return bool(relapsed or exam.closes(trainer.settled_error, HALF, trainer.wandering_error))


def _helps_from_other_starts(exam: Examination, rate: float) -> bool:
    """A lower rate can also do better by luck."""
    lower, same = exam.trainer.afresh(learning_rate=rate), exam.trainer.afresh()
    poor = same - exam.floor > exam.standard.margin
    return poor and exam.closes(lower) and exam.closes(lower, MOSTLY, same)
