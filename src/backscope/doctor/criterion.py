"""What counts as good for a case's data and shape."""

from functools import cached_property

import numpy as np

from backscope.doctor.baselines import Baseline, Baselines
from backscope.doctor.case import Case
from backscope.doctor.findings import Finding
from backscope.doctor.overfitting import overfitting
from backscope.errors import real
from backscope.network.network import Network

NEAR = 0.01  # of the targets' variance: this close to the best is healthy
TOO_SMALL = 0.02  # what a roomier network must gain


class HealthCriterion:
    def __init__(self, case: Case, good_enough: float | None) -> None:
        self.case, self.baselines = case, Baselines(case)
        if good_enough is None and case.run.ended == "converged":
            good_enough = case.run.recipe.until  # the user's own bar, if there was one
        self.good_enough = None if good_enough is None else real("good_enough", good_enough, 0)

    @cached_property
    def overfit(self) -> Finding | None:
        unseen = self.case.run.held_out_loss
        if self.good_enough is not None and (unseen or self.case.run.loss) <= self.good_enough:
            return None
        return overfitting(self.case, self.baselines)

    def shortfall(self, network: Network) -> tuple[Baseline | None, Baseline | None]:
        """The baselines that show `network` to be poor: of the same shape, and roomier."""
        case, baselines, relative_errors = (
            self.case,
            self.baselines,
            self.case.relative_errors(network),
        )
        if self.good_enough is not None:
            if case.loss(network) <= self.good_enough:
                return None, None
            own = baselines.best(baselines.same)
            if case.loss(own.network) <= self.good_enough:
                return own, None
            return baselines.beating(baselines.same, relative_errors, NEAR), baselines.best(
                [own, *baselines.roomier]
            )
        near = self._near(network)
        if relative_errors.mean() <= near:
            return None, None
        same = baselines.beating(baselines.same, relative_errors, near)
        if (
            relative_errors.mean() > 1 + 2 * near + 3 / len(relative_errors)
            and baselines.best(baselines.same).level < 1.5
        ):
            same = baselines.best(baselines.same)  # worse than a constant needs no statistics
        roomier = baselines.beating(baselines.roomier, relative_errors, max(near, TOO_SMALL))
        return self._borne_out(same, network), self._borne_out(roomier, network)

    def _borne_out(self, baseline: Baseline | None, network: Network) -> Baseline | None:
        """A baseline counts only if it is better on the held-out rows too."""
        if baseline is None or (held := self.case.held) is None or self.baselines.exact:
            return baseline
        ours, theirs = (
            self.case.relative_errors(each, held).mean() for each in (network, baseline.network)
        )
        clear = self.case.relative_error(network) > 3 * baseline.level + 0.1
        return baseline if clear or ours - theirs > self._near(network) / 2 else None

    def graded(self, network: Network) -> tuple[float, bool]:
        """A retrained network's error, and whether it has put the case right."""
        case, relative_error = self.case, self.case.relative_error(network)
        if self.overfit is None:
            return relative_error, relative_error < self._relative_error and not any(
                self.shortfall(network)
            )
        was, best = (self.overfit.evidence[f"{name}unseen_error"] for name in ("", "lowest_"))
        if case.held is None:  # then all that shows is a training error like the honest one
            return abs(relative_error - best), 0.6 * best < relative_error < 1.1 * best + NEAR
        unseen = float(case.relative_errors(network, case.held).mean())
        return unseen, unseen <= min(best + 0.2 * (was - best), 0.9 * was)

    @cached_property
    def _relative_error(self) -> float:
        return self.case.relative_error(self.case.network)

    def _near(self, network: Network) -> float:
        """A classifier has more leeway, above all one that gets every row right: it can always
        be made surer, to no purpose.
        """
        case = self.case
        if not case.classifies:
            return NEAR
        errors = np.abs(network.outputs(case.judged.inputs) - case.targets(case.judged))
        return NEAR * (5 if (errors < 0.5).all() else 3)
