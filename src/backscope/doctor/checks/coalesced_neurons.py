"""The origins of some neurons have met, and they act as one."""

from collections.abc import Iterable

import numpy as np

from backscope.doctor import remedies
from backscope.doctor.checks.check import Check
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding
from backscope.doctor.remedies import Remedy
from backscope.insight.naming import neurons, place
from backscope.wording import listed


class CoalescedNeurons(Check):
    kind = "coalesced-neurons"
    outranks = ("local-minimum",)

    def sign(self, exam: Examination) -> Finding | None:
        case, network = exam.case, exam.case.network
        if not (exam.underfits and (groups := case.stats.coalesced())):
            return None
        origins = [network.origins[list(group.neurons)] for group in groups]
        who = listed(
            f"{neurons(group.neurons)} at {place(network, each.mean(), 2)}"
            for group, each in zip(groups, origins, strict=True)
        )
        left = network.sizes[1] - sum(len(group.neurons) - 1 for group in groups)
        text = (
            f"The origins of {who} have met, and they act as one neuron. That leaves the network "
            f"{left} kinks where it could have {network.sizes[1]}."
        )
        evidence = {"gap_over_range": np.ptp(origins[0]) / case.stats.range, "kinks": float(left)}
        members = tuple(sorted(neuron for group in groups for neuron in group.neurons))
        return Finding(self.kind, text, evidence, groups[0].since, (0,), members)

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        return sign if exam.stuck else None

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case = exam.case
        yield from (*remedies.redrawn(case), *remedies.neuron_moved(case), *remedies.wider(case))
