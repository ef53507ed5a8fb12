"""`diagnose`: is the run healthy, and if not, why?"""

from dataclasses import replace
from typing import Unpack

import numpy as np

from backscope.data.dataset import Data
from backscope.doctor.baselines import Baseline
from backscope.doctor.case import Case
from backscope.doctor.causes import Reasoning
from backscope.doctor.criterion import NEAR, TOO_SMALL, HealthCriterion
from backscope.doctor.findings import Diagnosis, Finding, percent
from backscope.doctor.remedies import advice
from backscope.network.network import Network
from backscope.training.options import Options, takes_options
from backscope.training.run import Run
from backscope.wording import listed, number


@takes_options
def diagnose(
    run: Run | Network,
    data: Data | None = None,
    *,
    good_enough: float | None = None,
    **options: Unpack[Options],
) -> Diagnosis:
    """Say whether a run is healthy, and otherwise why not, the root cause first.

    A trained network needs its `data`, and takes `train`'s options to say how it was trained.
    `good_enough` is a loss that settles the question: healthy at or under it, and not above.

    >>> import backscope as bs
    >>> bs.diagnose(bs.example("stuck")).kinds
    ('coalesced-neurons', 'local-minimum')
    """
    case = Case.of(run, data, options)
    return examine(HealthCriterion(case, good_enough))


def examine(criterion: HealthCriterion) -> Diagnosis:
    case = criterion.case
    with np.errstate(all="ignore"):
        relative_error = case.relative_error(case.network)
        findings = list({each.kind: each for each in _findings(criterion)}.values())
    share = f"{percent(relative_error)} of" if relative_error < 100 else percent(relative_error)
    measure = "deviation" if case.absolute else "variance"
    error = f"the error is {share} the targets' {measure}"
    if case.classifies:
        error = f"the squared error of its probabilities is {share} a constant answer's"
    if findings:
        verdict = f"Not healthy ({listed(finding.kind for finding in findings)}): {error}."
    elif criterion.good_enough is not None:
        verdict = f"Healthy: the loss, {number(case.run.loss)}, is good enough."
    else:
        rest = (
            "" if relative_error <= NEAR else ", and no network that was tried does clearly better"
        )
        verdict = f"Healthy: {error}{rest}."
    finished = [
        replace(each, advice=advice(case, each), since=each.since if case.recorded else None)
        for each in findings
    ]
    return Diagnosis(verdict, tuple(finished), {"loss": case.run.loss, "error": relative_error})


def _findings(criterion: HealthCriterion) -> list[Finding]:
    case, baselines = criterion.case, criterion.baselines
    if criterion.overfit:
        return [criterion.overfit]
    same, roomier = criterion.shortfall(case.network)
    if not (same or roomier):
        return []
    own = baselines.best(baselines.same)
    reasoning = Reasoning(case, baselines, own)
    setup = reasoning.of_the_setup()
    if any(finding.kind == "unreachable-targets" for finding in setup):
        return reasoning.findings()
    causes = reasoning.findings() if same else setup
    # The shape is to blame only for what its best network, too, falls short by.
    relative_errors = min(own.relative_errors, case.relative_errors(case.network), key=np.mean)
    if roomier and criterion.good_enough is None:
        roomier = baselines.beating(
            baselines.roomier, relative_errors, TOO_SMALL * (4 if same else 1)
        )
    if roomier is None:
        return causes
    small = _too_small(case, float(relative_errors.mean()), roomier)
    mostly = own.level - roomier.level > reasoning.trials.relative_error - own.level
    return [small, *causes] if mostly and not (setup or reasoning.blown_up) else [*causes, small]


def _too_small(case: Case, own: float, roomier: Baseline) -> Finding:
    shape, frozen = case.shape, case.task.recipe.frozen
    why = f"With {listed(frozen)} frozen, the" if frozen else "The"
    if all(each.linear for each in shape.hidden):
        why = "With no non-linear hidden layer, the"
    text = (
        f"{why} best {shape} that was found has an error of {percent(own)}, and a "
        f"{roomier.network.shape} has {percent(roomier.relative_errors.mean())}."
    )
    evidence = {"best_error": own, "roomier_error": float(roomier.relative_errors.mean())}
    layers = tuple(range(len(shape.hidden)))
    return Finding("too-small", text, evidence, 0, layers, witness=roomier.network)
