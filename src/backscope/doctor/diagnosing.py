"""`diagnose`: is the run healthy, and if not, why?"""

from dataclasses import replace
from typing import Unpack

import numpy as np

from backscope.data.dataset import Data
from backscope.doctor.case import Case
from backscope.doctor.checks import CHECKS
from backscope.doctor.examination import Examination
from backscope.doctor.findings import Diagnosis
from backscope.doctor.searching import Search
from backscope.doctor.standard import Standard
from backscope.doctor.thresholds import ADVICE_SECONDS
from backscope.doctor.verdict import verdict
from backscope.network.network import Network
from backscope.training.options import Options, takes_options
from backscope.training.run import Run


@takes_options
def diagnose(
    run: Run | Network,
    data: Data | None = None,
    *,
    good_enough: float | None = None,
    **options: Unpack[Options],
) -> Diagnosis:
    """Say whether a run is healthy on unseen rows, and otherwise why not, the root cause first.

    A trained network needs its `data`, and takes `train`'s options to say how it was trained.
    `good_enough` is a loss that settles the question: healthy at or under it, and not above.

    >>> import backscope as bs
    >>> bs.diagnose(bs.example("stuck")).kinds
    ('coalesced-neurons', 'local-minimum')
    """
    exam = examine(Case.of(run, data, options), good_enough)
    if not exam.found:
        return diagnosis_of(exam)
    search = Search(exam)
    search.run(ADVICE_SECONDS, thorough=False)
    return diagnosis_of(exam, search)


def examine(case: Case, good_enough: float | None) -> Examination:
    """Each check in its rank, unless an earlier finding has explained what it looks for."""
    with np.errstate(all="ignore"):
        exam = Examination(Standard(case, good_enough))
        for kind, check in CHECKS.items():
            explained = any(kind in CHECKS[each.kind].explains for each in exam.found)
            if explained or (check.retrains and not exam.reproduced):
                continue
            if (sign := check.sign(exam)) and (finding := check.confirm(exam, sign)):
                exam.found.insert(0 if check.leads(exam, finding) else len(exam.found), finding)
    return exam


def diagnosis_of(exam: Examination, search: Search | None = None) -> Diagnosis:
    """The first finding carries the remedy, which mends the whole run."""
    case = exam.case
    findings = [each if case.recorded else replace(each, since=None) for each in exam.found]
    if search and search.trials and exam.reproduced and not findings[0].advice:
        advice = "No remedy in a short search made it healthy; repair searches further."
        for trial in search.working[:1]:
            seeds = f"{sum(trial.successes)} of {len(trial.successes)} seeds"
            tried = f"It worked on {seeds}." if len(trial.successes) > 1 else "It worked."
            advice = f"Try this: {trial.remedy.worded(case)}. {tried}"
        findings[0] = replace(findings[0], advice=advice)
    with np.errstate(all="ignore"):
        text, evidence = verdict(exam)
    return Diagnosis(text, tuple(findings), evidence)
