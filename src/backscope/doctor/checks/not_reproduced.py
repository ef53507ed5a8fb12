"""The same recipe works here, so the fault lies in something that we did not see."""

from collections.abc import Iterable

import numpy as np

from backscope.doctor.checks.check import Check, adding
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.wording import listed

_UNTOLD = {
    "steps": "the number of steps (taken as {:,}; give steps= or passes=)",
    "batch_size": "the batch size (taken as {:,}; give batch_size=)",
}


class NotReproduced(Check):
    kind, retrains = "not-reproduced", False
    outranks = ("unexplained",)
    explains = "too-small", "class-ignored"

    def sign(self, exam: Examination) -> Finding | None:
        if exam.case.recorded or not exam.underfits:
            return None
        case, framework = exam.case, exam.case.network.framework
        left_out = list(framework.left_out) if framework else []
        if "learning_rate" in case.assumed and not left_out:
            left_out.append("the optimizer and its rate (give optimizer= and learning_rate=)")
        left_out += [
            words.format(getattr(case.task.recipe, name))
            for name, words in _UNTOLD.items()
            if name in case.assumed
        ]
        left_out += ["the starting weights", "the training loop itself"]
        advice = (
            f"The trial left out {listed(left_out, len(left_out))}. Look there: in a loop, at "
            "clearing the gradients, taking the step, and the shapes that the loss is given."
        )
        return Finding(self.kind, "", {"training_error": exam.error}, advice=advice)

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        if exam.reproduced:
            return None
        control = float(np.median(exam.control_errors))
        text = (
            f"Its training error is {percent(exam.error)}, but trained here by the same recipe, as "
            f"far as that is known, the same shape gets to {percent(control)}."
        )
        return adding(sign, text, control_error=control)

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        return ()
