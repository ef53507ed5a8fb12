"""Sigmoid or tanh units are saturated, so errors hardly change their weights."""

from collections.abc import Iterable

import numpy as np

from backscope.arrays import Floats
from backscope.doctor import remedies
from backscope.doctor.case import Case
from backscope.doctor.checks.check import SLOW, STUCK, Check
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Finding
from backscope.doctor.remedies import Remedy
from backscope.doctor.thresholds import HALF
from backscope.insight.naming import layer_name
from backscope.wording import number

_FLAT = 0.6  # the share of a layer's signals, or of an output's error, that lies where it is flat
_ALL_FLAT = 0.8  # from which a start needs no experiment
_EARLY = 0.05  # of the run
_LOOKS = 24  # steps at which the layer is looked at, to see when it began


class Paralysis(Check):
    kind, retrains = "paralysis", False
    outranks = "dead-neurons", "not-reproduced"
    explains = "vanishing-gradient", *SLOW, *STUCK, "too-small"

    def sign(self, exam: Examination) -> Finding | None:
        if not exam.fits_poorly:
            return None
        case, stats, shape = exam.case, exam.case.stats, exam.case.shape
        now = _flat_shares(case, stats.parameters[-1])
        if not (layers := [layer for layer, share in now.items() if share >= _FLAT]):
            return None
        layer, looks = layers[0], np.linspace(0, len(stats.steps) - 1, _LOOKS).astype(int)
        first = next(i for i in looks if _flat_shares(case, stats.parameters[i])[layer] >= HALF)
        typical = float(np.median(np.abs(stats.signals(stats.parameters[-1], "net")[layer])))
        units = np.flatnonzero(stats.flat_shares(stats.parameters[-1])[layer] >= HALF)
        text = (
            f"In {layer_name(shape, layer)}, net inputs of about ±{number(typical)} saturate the "
            f"{shape.activations[layer].name} units {now[layer]:.0%} of the time. Their slope is "
            "nearly zero there, so errors hardly change their weights."
        )
        evidence = {"saturated_share": now[layer], "typical_net": typical}
        since = int(stats.steps[first])
        return Finding(self.kind, text, evidence, since, tuple(layers), tuple(units.tolist()))

    def confirm(self, exam: Examination, sign: Finding) -> Finding | None:
        """It began so and an ordinary start does better, or it became so and cannot get out."""
        if (sign.since or 0) > _EARLY * exam.case.run.steps:
            return sign if exam.stuck else None
        if sign.evidence["saturated_share"] > _ALL_FLAT or exam.stuck:
            return sign
        redrawn = {"init": exam.case.ordinary_init}
        return None if exam.cured_by(exam.trainer.again, **redrawn) is None else sign

    def remedies(self, exam: Examination, finding: Finding) -> Iterable[Remedy]:
        case = exam.case
        yield from (*remedies.redrawn(case), *remedies.scaled(case), *remedies.sigmoids(case))
        yield from (*remedies.wider(case), *remedies.adam(case))


def _flat_shares(case: Case, parameters: Floats) -> dict[int, float]:
    """For each layer that can saturate."""
    stats, shape, last = case.stats, case.shape, len(case.shape.hidden)
    bounded = [i for i, each in enumerate(shape.activations) if each.failing == "saturates"]
    flat = stats.flat_shares(parameters) if bounded else []
    shares = {layer: float(flat[layer].mean()) for layer in bounded if layer < last}
    if last in bounded and not case.task.recipe.loss_function.for_probabilities:
        # A saturated output is only a fault on the rows that it gets wrong.
        out, slope = (stats.signals(parameters, name)[-1] for name in ("out", "slope"))
        errors = (out - stats.rows.y) ** 2
        shares[last] = float(
            errors[shape.activations[-1].is_flat(slope)].sum() / (errors.sum() or 1)
        )
    return shares
