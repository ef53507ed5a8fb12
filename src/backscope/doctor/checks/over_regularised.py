"""Dropout, weight decay or L1 prevents the fit."""

from collections.abc import Iterable

import numpy as np

from backscope.doctor import remedies
from backscope.doctor.checks.check import SLOW, STUCK, Check, adding
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.training.options import REGULARISERS
from backscope.wording import number

_EFFECTS = {
    "weight_decay": "A weight decay of {} keeps the weights too small for these targets.",
    "l1": "An L1 of {} keeps the weights too small for these targets.",
    "dropout": "A dropout of {} leaves too few units to rely on.",
}
_WEAKER = 100, 10  # times, for a penalty that may still be of use
_LIGHT_DROPOUT = 0.1


class OverRegularised(Check):
    kind = "over-regularised"
    outranks = ("rate-too-high",)
    explains = "dead-neurons", "vanishing-gradient", *SLOW, *STUCK

    def sign(self, exam: Examination) -> Finding | None:
        values = {
            name: float(np.max(getattr(exam.case.task.recipe, name))) for name in REGULARISERS
        }
        used = {name: value for name, value in values.items() if value}
        return Finding(self.kind, "", used) if used and exam.underfits else None

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        """Each by itself, and then all together."""
        used = list(sign.evidence)
        for names in [*([name] for name in used), used]:
            error = exam.cured_by(exam.trainer.again, **dict.fromkeys(names, 0.0))
            if error is not None:
                guilty = {name: sign.evidence[name] for name in names}
                effects = " ".join(_EFFECTS[name].format(number(guilty[name])) for name in names)
                without = f"Without {'them' if names[1:] else 'it'} the training error falls to"
                text = f"{without} {percent(error)}."
                return adding(Finding(self.kind, effects, guilty), text, error_without=error)
        return None

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        guilty = [name for name in REGULARISERS if name in finding.evidence]
        if guilty == ["weight_decay"]:
            yield from (remedies.weight_decay(finding.evidence[guilty[0]] / n) for n in _WEAKER)
        yield from remedies.unregularised(exam.case, guilty)
        if guilty == ["dropout"] and finding.evidence["dropout"] > _LIGHT_DROPOUT:
            lighter = {"dropout": _LIGHT_DROPOUT}
            yield Remedy(f"lower the dropout to {_LIGHT_DROPOUT}", lighter, remedies.PENALTY)
