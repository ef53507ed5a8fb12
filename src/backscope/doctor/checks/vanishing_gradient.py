"""Errors have shrunk to almost nothing by the time they reach the first layer."""

from collections.abc import Iterable

import numpy as np

from backscope.doctor import remedies
from backscope.doctor.checks.check import SLOW, STUCK, Check
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding
from backscope.doctor.remedies import Remedy
from backscope.doctor.thresholds import LARGE, MOSTLY, USUAL_STEPS
from backscope.training.descent import Descent
from backscope.wording import number

_VANISHED = 0.01  # the first layer's deltas over the last's, at one end of the run
_FADED = 0.2  # and at the other
_SATURATED = 0.3  # of a layer's signals, from which that is the reason
_ROWS = 256  # on which the deltas are measured


class VanishingGradient(Check):
    kind = "vanishing-gradient"
    explains = *STUCK, "too-small"
    outranks = SLOW

    def sign(self, exam: Examination) -> Finding | None:
        case = exam.case
        if not exam.fits_poorly or not case.shape.hidden or case.shape.hinge:
            return None
        flat = zip(case.stats.flat_shares(case.network.parameters), case.shape.hidden, strict=False)
        if any(unit.failing == "saturates" and each.mean() > _SATURATED for each, unit in flat):
            return None
        ratios = []
        for network in case.task.start, case.network:
            layers = Descent(case.changed({"start": network, "batch_size": _ROWS})).watch_step()[1]
            first, last = (np.linalg.norm(layers[at].delta) for at in (0, -1))
            ratios.append(float(first / (last or 1.0)))
        if not (min(ratios) <= _VANISHED and max(ratios) <= _FADED):
            return None
        text = (
            "Errors shrink on their way back: the first layer's deltas are "
            f"{number(min(ratios), 2)} times the output's, so the early layers hardly learn."
        )
        evidence = {"delta_ratio_at_start": ratios[0], "delta_ratio_at_end": ratios[1]}
        return Finding(self.kind, text, evidence, 0, tuple(range(len(case.shape.hidden))))

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        """A run that has hardly begun has small deltas too, but is soon past them."""
        large = exam.error - exam.goal > LARGE
        return sign if large and not exam.going_on(USUAL_STEPS, MOSTLY) else None

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case = exam.case
        yield from (*remedies.activations(case, "tanh"), *remedies.adam(case))
        yield from (*remedies.redrawn(case), *remedies.sigmoids(case))
