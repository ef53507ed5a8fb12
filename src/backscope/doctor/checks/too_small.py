"""The shape cannot draw the targets: it has too few neurons, or nothing non-linear."""

from collections.abc import Iterable
from dataclasses import replace

from backscope.doctor import remedies
from backscope.doctor.checks.check import SLOW, STUCK, Check, adding
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.doctor.thresholds import HALF

_NEW_LAYER = 16  # units, for a network that has none


class TooSmall(Check):
    kind, retrains = "too-small", False
    outranks = *SLOW, *STUCK

    def sign(self, exam: Examination) -> Finding | None:
        if not exam.fits_poorly:
            return None
        return Finding(self.kind, "", {}, 0, tuple(range(len(exam.case.shape.hidden))))

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        """The best network of its shape falls short too, by most of what the run does."""
        case, standard, own = exam.case, exam.standard, min(exam.floor, exam.error)
        if case.absent and (error := exam.cured_by(exam.trainer.again, frozen=())) is not None:
            text = "Some of its layers have no biases. With them the training error falls to "
            return adding(sign, f"{text}{percent(error)}.", error_with_biases=error)
        if own - exam.goal < HALF * (exam.error - exam.goal):
            return None
        better = min(
            standard.baselines.every,
            key=lambda each: each.closest if exam.can_fit_exactly else each.error,
        )
        linear = all(each.linear for each in case.shape.hidden)
        text = (
            f"{'With no non-linear hidden layer, the' if linear else 'The'} best {case.shape} that "
            f"was found has an error of {percent(own)}, and {better.name} has {percent(exam.goal)}."
        )
        found = adding(sign, text, best_error=own, roomier_error=exam.goal)
        return replace(found, witness=standard.baselines.roomier.network)

    def leads(self, exam: Examination, finding: Finding) -> bool:
        """Missing biases make any data look off centre."""
        return "error_with_biases" in finding.evidence

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case, shape = exam.case, exam.case.shape
        if case.absent:
            yield Remedy("give every layer its biases", {"frozen": ()}, remedies.THAWING)
        if not shape.hidden and remedies.can_reshape(case):
            name = f"add a hidden layer of {_NEW_LAYER} tanh units"
            yield Remedy(name, {"hidden": (_NEW_LAYER,)}, remedies.WIDTH)
        elif all(each.linear for each in shape.hidden):
            yield from remedies.activations(case, "tanh", "relu")
        yield from remedies.wider(case)
        if not shape.output_bias:
            yield Remedy("add an output bias", {"output_bias": True}, remedies.UNITS)
