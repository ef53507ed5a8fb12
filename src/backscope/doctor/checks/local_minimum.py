"""Descent cannot get out, yet the same shape can do clearly better."""

from collections.abc import Iterable

from backscope.doctor import remedies
from backscope.doctor.checks.check import Check, adding
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.wording import number


class LocalMinimum(Check):
    kind = "local-minimum"
    outranks = ("overfitting",)

    def sign(self, exam: Examination) -> Finding | None:
        same = exam.standard.baselines.same
        if exam.case.absent:
            return None  # the witness has parameters that this network lacks
        if not (exam.underfits and same.network and exam.closes(same.training_error)):
            return None
        evidence = {"loss": exam.case.run.loss, "witness_loss": exam.case.loss(same.network)}
        return Finding(self.kind, "", evidence, exam.level_since, witness=same.network)

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        if not exam.stuck:
            return None
        baselines, best = exam.standard.baselines, sign.evidence["witness_loss"]
        steps, further = exam.trainer.going_on(exam.patient_steps)
        settled = min(further, exam.trainer.settled_error)
        who = "The best broken line of this shape" if baselines.solvable else "Another start"
        text = (
            f"{steps:,} more steps, and then lower rates, leave the training error at "
            f"{percent(settled)}. {who} has {percent(baselines.same.training_error)}: a loss of "
            f"{number(best)}, which the run is {number(exam.case.run.loss - best)} above."
        )
        return adding(sign, text, more_steps=float(steps), settled_error=settled)

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case = exam.case
        yield from (*remedies.redrawn(case), *remedies.neuron_moved(case), *remedies.wider(case))
        yield from (*remedies.rates(case, 3 * case.rate), *remedies.adam(case))
        yield from remedies.searched(case)
