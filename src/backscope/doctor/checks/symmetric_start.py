"""Neurons began as copies of each other, and still are."""

from collections.abc import Iterable

from backscope.doctor import remedies
from backscope.doctor.checks.check import SLOW, STUCK, Check
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding
from backscope.doctor.remedies import Remedy
from backscope.doctor.thresholds import HALF
from backscope.insight.naming import units_of
from backscope.insight.neuron_stats import copies_in


class SymmetricStart(Check):
    kind = "symmetric-start"
    outranks = ("untrained-parameters",)
    explains = "paralysis", "dead-neurons", "vanishing-gradient", *SLOW, *STUCK

    def sign(self, exam: Examination) -> Finding | None:
        case = exam.case
        # Without a history, neurons that weight decay has wiped out would look like copies.
        copies = copies_in(case.run.start, case.network, whole_layer=not case.recorded)
        if copies is None or not exam.fits_poorly:
            return None
        text = (
            f"{units_of(case.shape, copies.layer, copies.neurons).capitalize()} started with the "
            "same weights, so every step changes them alike and they can never become different."
        )
        evidence = {"neurons": float(case.shape.sizes[copies.layer + 1])}
        evidence["copies"] = float(len(copies.neurons))
        return Finding(self.kind, text, evidence, 0, (copies.layer,), copies.neurons)

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        most = sign.evidence["copies"] > HALF * sign.evidence["neurons"]
        redrawn = {"init": exam.case.ordinary_init}
        return sign if most or exam.cured_by(exam.trainer.again, **redrawn) is not None else None

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        return remedies.redrawn(exam.case)
