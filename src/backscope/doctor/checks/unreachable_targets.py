"""The output unit cannot give the targets."""

from collections.abc import Iterable

import numpy as np

from backscope.doctor import remedies
from backscope.doctor.checks.check import SLOW, STUCK, Check
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.doctor.thresholds import PARTLY
from backscope.wording import number


class UnreachableTargets(Check):
    kind, retrains = "unreachable-targets", False
    outranks = ("symmetric-start",)
    explains = (
        *("paralysis", "dead-neurons", "vanishing-gradient", *SLOW, *STUCK, "too-small"),
        "not-reproduced",
    )

    def sign(self, exam: Examination) -> Finding | None:
        network, yardstick = exam.case.network, exam.standard.yardstick
        output, y = network.shape.activations[-1], yardstick.targets
        low, high = (network.y_scaling.to_user(np.full(y.shape[1], end)) for end in output.reach)
        beyond = float(yardstick.measured(np.clip(y, low, high))[0].mean())
        if not (exam.poor and beyond):
            return None
        upto = f"to {number(high.max())}" if np.isfinite(high).all() else "up"
        text = (
            f"The {output.name} output can only give values from {number(low.min())} "
            f"{upto}, but the targets run from {number(y.min())} to "
            f"{number(y.max())}. That alone leaves an error of {percent(beyond)} of their variance."
        )
        evidence = {"least_error": beyond, "lowest_target": y.min(), "highest_target": y.max()}
        return Finding(self.kind, text, evidence, layers=(len(network.shape.hidden),))

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        """Noise also takes targets out of reach, and that costs nothing. So clip a good model."""
        standard, network = exam.standard, exam.case.network
        good = standard.yardstick.targets if standard.noise_free else standard.best.outputs
        good = standard.yardstick.targets if good is None else good
        ends = [np.full(good.shape[1], end) for end in network.shape.activations[-1].reach]
        clipped = np.clip(good, *map(network.y_scaling.to_user, ends))
        was, now = (standard.yardstick.measured(each)[0].mean() for each in (good, clipped))
        return sign if now - was > min(standard.margin, PARTLY * exam.shortfall) else None

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        yield Remedy("use a linear output", {"output": "linear"}, remedies.OUTPUT)
        yield from remedies.scaled(exam.case)
