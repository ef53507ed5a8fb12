"""The run stopped too soon, or on a plateau."""

from collections.abc import Iterable

import numpy as np

from backscope.doctor import remedies
from backscope.doctor.case import Case
from backscope.doctor.checks.check import STUCK, Check, adding
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.doctor.thresholds import HALF, MOSTLY, USUAL_STEPS

_FAIR_ROWS = 100_000  # that a run of ordinary length has been through, in small batches
_LONGEST_FAIR = 10 * USUAL_STEPS


def fair_steps(case: Case) -> int:
    """More steps than the run took, but no more than someone would think it usual to take."""
    usual = np.clip(_FAIR_ROWS // case.task.recipe.batch_size, USUAL_STEPS, _LONGEST_FAIR)
    return int(max(usual, 2 * case.steps))


class Unfinished(Check):
    kind = "unfinished"
    explains = STUCK

    def sign(self, exam: Examination) -> Finding | None:
        return Finding(self.kind, "", {}, exam.case.run.steps) if exam.fits_poorly else None

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        trainer, fair = exam.trainer, fair_steps(exam.case)
        wanted = fair if exam.going_on(fair, MOSTLY) else exam.patient_steps
        steps, error = trainer.going_on(wanted)
        # What the shape can reach is not always known, and a slow fall can outlast the budget.
        gain = trainer.settled_error - error
        if not (exam.going_on(wanted) or gain > max(HALF * exam.shortfall, exam.standard.margin)):
            return None
        text = (
            f"It stopped too soon: {steps:,} more steps take the training error from "
            f"{percent(exam.error)} to {percent(error)}."
        )
        return adding(sign, text, more_steps=float(steps), error_after_them=error)

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case = exam.case
        yield from remedies.longer(case, finding.evidence["more_steps"])
        yield from (*remedies.rates(case, 3 * case.rate), *remedies.adam(case))
