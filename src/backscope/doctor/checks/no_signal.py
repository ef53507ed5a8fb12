"""On unseen rows nothing beats a constant answer."""

from collections.abc import Iterable

from backscope.doctor.checks.check import SLOW, STUCK, Check
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding
from backscope.doctor.remedies import Remedy
from backscope.doctor.signals import has_signal


class NoSignal(Check):
    kind, retrains = "no-signal", False
    outranks = "diverged", "overfitting"
    explains = (
        *("unreachable-targets", "symmetric-start", "untrained-parameters", "unscaled-data"),
        *("over-regularised", "paralysis", "dead-neurons", "vanishing-gradient", "not-reproduced"),
        *(*SLOW, *STUCK, "too-small", "class-ignored"),
    )

    def sign(self, exam: Examination) -> Finding | None:
        standard = exam.standard
        if standard.good_enough is not None and standard.met:
            return None
        if (
            standard.is_excellent(standard.own)
            or standard.noise_free
            or len(standard.yardstick.wild)
        ):
            return None
        text = "On unseen rows nothing that was tried beats a constant answer: neither this "
        text += "network, nor others, nor a linear model, nor nearest neighbours."
        advice = "Check that the rows and their targets line up, or get more rows or other inputs."
        return Finding(self.kind, text, {"best_error": standard.best.error}, advice=advice)

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        return None if has_signal(exam.standard) else sign

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        return ()
