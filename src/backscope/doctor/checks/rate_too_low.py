"""The steps are too small: progress is steady, and tiny."""

from collections.abc import Iterable
from dataclasses import replace

from backscope.doctor import remedies
from backscope.doctor.checks.check import STUCK, Check, adding
from backscope.doctor.checks.unfinished import fair_steps
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.doctor.thresholds import MOSTLY
from backscope.wording import number

_FAR_TOO_LOW = 300  # times under the best rate: then no length of run excuses it
_FROM_ZERO = 0.01  # a rate to try in place of none
_ENOUGH = 0.99  # of the way to the floor; a higher rate may only fit more of the noise


class RateTooLow(Check):
    kind = "rate-too-low"
    explains = "unfinished", *STUCK

    def sign(self, exam: Examination) -> Finding | None:
        case = exam.case
        if not exam.underfits or "learning_rate" in case.assumed:
            return None
        text = f"At a rate of {number(case.rate)} the steps are too small."
        if (recipe := case.task.recipe).warmup > case.steps / 2:
            reached = number(recipe.rate_at(case.steps // 2 + 1))
            text += f" Halfway through, the warm-up had only reached {reached}."
        return Finding(self.kind, text, {"rate": case.rate})

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        """Higher rates take the run on from where it is, and the run was not merely short."""
        case, good = exam.case, exam.good_factors
        if not case.rate:
            return replace(sign, evidence=sign.evidence | {"better_rate": _FROM_ZERO})
        if not good or exam.stuck:
            return None
        best = min(good, key=exam.faster.__getitem__)
        if best < _FAR_TOO_LOW and exam.going_on(fair_steps(case), MOSTLY):
            return None
        enough = [factor for factor in good if exam.closes(exam.faster[factor], _ENOUGH)]
        factor = min(enough or [best])
        better, error = remedies.rounded(case.rate * factor), exam.faster[factor]
        text = (
            f"As many more steps at a rate of {number(better)} bring the training error down to "
            f"{percent(error)}."
        )
        highest = case.rate * good[-1]
        return adding(sign, text, better_rate=better, better_error=error, highest_good_rate=highest)

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case, better = exam.case, finding.evidence["better_rate"]
        if case.task.recipe.warmup:
            yield Remedy("drop the warm-up", {"warmup": 0}, remedies.LENGTH)
        yield from remedies.rates(case, better, better * 3, better / 3)
        yield from (*remedies.adam(case), *remedies.longer(case))
