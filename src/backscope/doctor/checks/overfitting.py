"""The network has learnt its rows by heart."""

from collections.abc import Iterable
from dataclasses import replace

from backscope.doctor import remedies
from backscope.doctor.checks.check import Check, adding
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.doctor.thresholds import HALF

_DECAYS = 0.001, 0.01, 0.1
_NARROWER, _GENTLER = 4, 10  # times fewer units, and times lower a rate


class Overfitting(Check):
    kind, retrains = "overfitting", False
    outranks = ("class-ignored",)

    def sign(self, exam: Examination) -> Finding | None:
        own = exam.standard.own
        if not exam.poor or own.error - exam.error <= HALF * exam.shortfall or exam.underfits:
            return None
        text = (
            f"The error is {percent(exam.error)} on the training rows, but {percent(own.error)} on "
            "unseen ones: the network has learnt its rows by heart."
        )
        return Finding(self.kind, text, {"training_error": exam.error, "unseen_error": own.error})

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        """Something that fits the training rows less closely does better on the others."""
        standard, twins = exam.standard, exam.standard.optimism.twins
        if len(standard.yardstick.wild) or not standard.best.beats(standard.own):
            return None
        early, step = standard.yardstick.score_twins("", twins.at_best), twins.best_step
        sign = replace(sign, evidence=sign.evidence | {"best_step": float(step)}, since=step)
        if step == twins.step or not early.beats(standard.own, standard.margin):
            return sign
        text = f"Stopped at step {step:,}, such a run has {percent(early.error)} on unseen rows."
        return adding(sign, text, lowest_unseen_error=early.error)

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case, steps = exam.case, int(finding.evidence["best_step"])
        if steps < case.steps:
            yield remedies.stop_after(steps)
        yield from map(remedies.weight_decay, _DECAYS)
        if "learning_rate" not in case.assumed:  # large steps leave large weights behind
            yield from remedies.rates(case, case.rate / _GENTLER)
        sizes = tuple(size // _NARROWER for size in case.shape.sizes[1:-1])
        if sizes and min(sizes) > 1 and remedies.can_reshape(case):
            name = f"narrow to {'-'.join(map(str, sizes))} neurons"
            yield Remedy(name, {"hidden": sizes}, remedies.WIDTH)
        if sizes and not (case.shape.hinge or case.task.recipe.frozen or case.task.recipe.dropout):
            yield Remedy("remove the hidden layers", {"hidden": ()}, remedies.SOLUTION)
