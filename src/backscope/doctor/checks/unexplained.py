"""The fit is poor, and no cause was confirmed."""

from collections.abc import Iterable
from dataclasses import replace

from backscope.doctor import remedies
from backscope.doctor.checks.check import Check, adding
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy


class Unexplained(Check):
    kind, retrains = "unexplained", False

    def sign(self, exam: Examination) -> Finding | None:
        if not exam.poor or exam.found:
            return None
        text = "The fit is poor, and no experiment confirmed a cause."
        return Finding(self.kind, text, {"best_error": exam.standard.best.error})

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        """Whatever shows that it is poor."""
        standard, best = exam.standard, exam.standard.best
        if best.beats(standard.own, standard.margin):
            text = f"On unseen rows, {best.name} does clearly better, with {percent(best.error)}."
            return replace(adding(sign, text), witness=best.network)
        if standard.good_enough is not None:
            return adding(sign, "Nothing that was tried does clearly better than the run.")
        if not standard.noise_free:
            return adding(sign, "The run itself did clearly better at an earlier step.")
        text = (
            "The data has no noise to excuse it, yet nothing that was tried does clearly better: "
            "the target may be too wild for so few rows."
        )
        return adding(sign, text)

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case = exam.case
        return [*remedies.general(case), *remedies.best_line(case, exam.standard)]
