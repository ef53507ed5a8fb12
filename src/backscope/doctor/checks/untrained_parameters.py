"""Weights are frozen, not held by the optimizer, or given next to no rate."""

from collections.abc import Iterable

from backscope.doctor import remedies
from backscope.doctor.checks.check import SLOW, STUCK, Check, adding
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.insight.naming import layer_name
from backscope.wording import listed, number


class UntrainedParameters(Check):
    kind = "untrained-parameters"
    outranks = ("unscaled-data",)
    explains = "paralysis", "dead-neurons", "vanishing-gradient", *SLOW, *STUCK

    def sign(self, exam: Examination) -> Finding | None:
        case = exam.case
        frozen, starved = case.frozen, case.starved
        if not (exam.underfits and (frozen or starved)):
            return None
        are = "is" if len(frozen) == 1 else "are"
        how = "frozen, or not given to the optimizer" if case.network.framework else "frozen"
        reasons = [f"{listed(frozen)} {are} {how}"] if frozen else []
        for layer in starved:
            rate = case.rate * case.task.recipe.layer_rates[layer]
            reasons.append(f"{layer_name(case.shape, layer)} has a rate of only {number(rate)}")
        held = ~case.task.free & case.shape.trainable
        blocks = zip(*case.shape.split(held), strict=True)
        layers = {i for i, (weights, biases) in enumerate(blocks) if weights.any() or biases.any()}
        text = f"Some weights do not learn: {listed(reasons)}."
        evidence = {"frozen": float(held.sum())}
        evidence |= {"layer_rates": min(case.task.recipe.layer_rates)} if starved else {}
        return Finding(self.kind, text, evidence, 0, tuple(sorted({*layers, *starved})))

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        error = exam.cured_by(exam.trainer.again, **next(remedies.thawed(exam.case)).changes)
        if error is None:
            return None
        text = f"When they do, the training error falls to {percent(error)}."
        return adding(sign, text, error_when_trained=error)

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        return remedies.thawed(exam.case)
