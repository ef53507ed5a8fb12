"""Weights are frozen, not held by the optimizer, or given next to no rate."""

from collections.abc import Iterable

from backscope.doctor import remedies
from backscope.doctor.case import Case
from backscope.doctor.checks.check import SLOW, STUCK, Check, adding
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.insight.naming import layer_name
from backscope.wording import listed, number

_STARVED = 0.1  # of the highest layer rate


class UntrainedParameters(Check):
    kind = "untrained-parameters"
    outranks = ("unscaled-data",)
    explains = "paralysis", "dead-neurons", "vanishing-gradient", *SLOW, *STUCK

    def sign(self, exam: Examination) -> Finding | None:
        case = exam.case
        frozen, starved = _frozen(case), _starved(case)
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
        error = exam.cured_by(exam.trainer.again, **_thawed(exam.case).changes)
        if error is None:
            return None
        text = f"When they do, the training error falls to {percent(error)}."
        return adding(sign, text, error_when_trained=error)

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        return [_thawed(exam.case)]


def _frozen(case: Case) -> list[str]:
    return [name for name in case.task.recipe.frozen if name not in case.absent]


def _starved(case: Case) -> list[int]:
    rates = case.task.recipe.layer_rates
    return [layer for layer, rate in enumerate(rates) if rate <= _STARVED * max(rates)]


def _thawed(case: Case) -> Remedy:
    thaw = Remedy(f"unfreeze {listed(_frozen(case))}", {"frozen": case.absent}, remedies.THAWING)
    even = Remedy("give every layer the same rate", {"layer_rates": ()}, remedies.PENALTY)
    if _frozen(case) and _starved(case):
        return thaw + even
    return thaw if _frozen(case) else even
