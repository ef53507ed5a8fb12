"""ReLU neurons fire on no row, or a whole layer is silent on the rows that are wrong."""

from collections.abc import Iterable

from backscope.doctor import remedies
from backscope.doctor.case import Case
from backscope.doctor.checks.check import SLOW, Check, adding
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding, percent
from backscope.doctor.remedies import Remedy
from backscope.doctor.surgery import with_neurons_moved
from backscope.doctor.thresholds import HALF, MOSTLY
from backscope.insight.naming import layer_name, units_of
from backscope.wording import listed

_MANY = 0.25  # of a layer: in a run that is stuck, so many need no further experiment
_CLINGING = 0.02  # of the layer's largest output; a neuron that only just fires is of no use
_IN_THE_ZONE = 0.8  # of the error


class DeadNeurons(Check):
    kind, retrains = "dead-neurons", False
    outranks = "coalesced-neurons", "not-reproduced"
    explains = "vanishing-gradient", *SLOW

    def sign(self, exam: Examination) -> Finding | None:
        return _never_firing(exam.case) or _dead_zone(exam) if exam.underfits else None

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        share = sign.evidence.get("share_of_layer")
        if exam.stuck and (share is None or share >= _MANY):
            return sign
        if share is None or not (exam.stuck or share >= HALF):
            return None
        case = exam.case
        starts = {"start": case.network}, {"start": with_neurons_moved(case)}
        dead, revived = (exam.trainer.again(0, **start) for start in starts)
        if (
            exam.closes(revived)
            and exam.closes(revived, HALF, dead)
            and not exam.closes(dead, MOSTLY)
        ):
            return adding(
                sign, f"Brought back, they take the training error to {percent(revived)}."
            )
        return sign if exam.stuck and _dead_zone(exam) else None

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case = exam.case
        yield from (*remedies.redrawn(case), *remedies.neuron_moved(case))
        yield from (*remedies.activations(case, "leaky-relu", "tanh"), *remedies.wider(case))


def _never_firing(case: Case) -> Finding | None:
    sizes = case.shape.sizes[1:]
    groups = sorted(case.stats.dead(), key=lambda group: -len(group.neurons) / sizes[group.layer])
    if not groups:
        return None
    worst, count = groups[0], sum(len(group.neurons) for group in groups)
    who = listed(units_of(case.shape, group.layer, group.neurons) for group in groups)
    fires, it = ("fires", "it") if count == 1 else ("fire", "them")
    text = f"{who.capitalize()} {fires} on no row, so no error can reach {it} to bring {it} back."
    evidence = {"dead": float(count), "share_of_layer": len(worst.neurons) / sizes[worst.layer]}
    layers = tuple(group.layer for group in groups)
    return Finding("dead-neurons", text, evidence, worst.since, layers, worst.neurons)


def _dead_zone(exam: Examination) -> Finding | None:
    stats, shape = exam.case.stats, exam.case.shape
    outs = stats.signals(stats.parameters[-1], "out")
    errors = ((outs[-1] - stats.rows.y) ** 2).sum(axis=1)
    for layer, activation in enumerate(() if shape.hinge else shape.hidden):
        silent = ~(outs[layer] > _CLINGING * outs[layer].max()).any(axis=1)
        if activation.failing == "dies" and errors[silent].sum() > _IN_THE_ZONE * errors.sum():
            text = (
                f"On {silent.mean():.0%} of the rows, every neuron of {layer_name(shape, layer)} "
                "has died. Those rows all get the same answer, and their errors reach no neuron."
            )
            units, evidence = tuple(range(shape.sizes[layer + 1])), {"silent_rows": silent.mean()}
            return Finding("dead-neurons", text, evidence, exam.level_since, (layer,), units)
    return None
