"""The loss blew up. Its reason, if one is found, is listed first."""

from collections.abc import Iterable

from backscope.doctor import remedies
from backscope.doctor.checks.check import SLOW, STUCK, Check
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding
from backscope.doctor.remedies import Remedy
from backscope.wording import number


class Diverged(Check):
    kind, retrains = "diverged", False
    outranks = ("not-reproduced",)
    explains = "paralysis", "dead-neurons", "vanishing-gradient", *SLOW, *STUCK, "too-small"

    def sign(self, exam: Examination) -> Finding | None:
        run = exam.case.run
        if not exam.blown_up:
            return None
        first = float(run.regular_history[0])
        text = f"The loss grew from {number(first)} to {number(run.loss)} in {run.steps:,} steps."
        if not exam.case.recorded:
            text = f"The weights have blown up: the loss is {number(run.loss)}."
        return Finding(self.kind, text, {"first_loss": first, "last_loss": run.loss})

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        """The record is its own evidence."""
        return sign

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case = exam.case
        return [*remedies.scaled(case), *remedies.rates(case, case.rate / 10, case.rate / 1_000)]
