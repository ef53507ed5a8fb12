"""Descent cannot get out, yet the same shape can do clearly better."""

from collections.abc import Iterable

from backscope.doctor import remedies
from backscope.doctor.checks.check import Check, adding
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.doctor.thresholds import HALF
from backscope.training.settling import settled_from
from backscope.wording import number

_SETTLING_WORK, _EFFORT = 2e6, 0.1  # rows times parameters; and the share of `settle`'s budget
_KINDS = {
    "minimum": "at a true minimum",
    "flat minimum": "at a flat minimum",
    "saddle": "at a saddle, which a nudge would leave",
    "runaway": "only as the weights run away",
}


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
        found = adding(sign, text, more_steps=float(steps), settled_error=settled)
        return _with_its_kind(exam, found)

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case = exam.case
        yield from (*remedies.redrawn(case), *remedies.neuron_moved(case), *remedies.wider(case))
        yield from (*remedies.rates(case, 3 * case.rate), *remedies.adam(case))
        yield from remedies.searched(case)


def _with_its_kind(exam: Examination, found: Finding) -> Finding:
    """What a second-order method makes of the point, where that is quick and comes to an end."""
    task = exam.case.task
    if len(task.training) * task.start.shape.count > _SETTLING_WORK:
        return found
    settled = settled_from(task, exam.case.network.parameters, _EFFORT)
    if settled.kind not in _KINDS:
        return found
    loss, best = number(settled.loss), found.evidence["witness_loss"]
    text = f"A second-order method settles {_KINDS[settled.kind]}, with a loss of {loss}."
    if settled.loss - best < HALF * (found.evidence["loss"] - best):
        text = f"Part of that is a plateau. {text}"
    return adding(found, text, settled_loss=settled.loss)
