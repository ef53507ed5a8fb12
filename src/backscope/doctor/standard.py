"""What counts as good for a case, and how its own network does on unseen rows."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from backscope.arrays import Floats
from backscope.doctor import thresholds
from backscope.doctor.baselines import Baselines
from backscope.doctor.case import Case
from backscope.doctor.yardstick import Score, Yardstick
from backscope.errors import real
from backscope.network.network import Network
from backscope.training.cost import affordable
from backscope.training.starts import LEFT_TO_LEARN
from backscope.training.task import Task
from backscope.training.validation import Twins

_TYPICAL = 0.75  # the quantile of the rows' errors that stands for an ordinary row
_NO_NOISE = 0.02  # of a constant's error on an ordinary row
_FAR_BEHIND = 10  # times the best error on an ordinary row
_DISTINCT = 0.9  # of the targets; ties, as among many zeros, are easy to hit despite any noise
_LOST = 2.0  # an error from which being trained on has plainly done a row no good


class Standard:
    def __init__(self, case: Case, good_enough: float | None = None) -> None:
        self.case, self.yardstick = case, Yardstick(case)
        self.baselines = Baselines(self.yardstick, self._known_noise_free)
        if good_enough is None and case.run.ended == "converged":
            good_enough = case.run.recipe.until  # the user's own bar, if there was one
        self.good_enough = None if good_enough is None else real("good_enough", good_enough, 0)

    @cached_property
    def own(self) -> Score:
        """The run's training errors, each with what its twins gained by training on that row."""
        network = self.case.network
        return self.yardstick.score("the run", network, self._optimism)

    @cached_property
    def best(self) -> Score:
        return min(self.baselines.every, key=lambda each: each.error)

    @cached_property
    def margin(self) -> float:
        """How far behind the best a healthy network may be, if there were rows without end."""
        best = self.best.error
        share = min(thresholds.NEAR_SHARE * best, thresholds.MOST_UNLEARNT * (1 - best))
        return self._near + max(share, 0)

    def _is_beaten(self, score: Score, rival: Score) -> bool:
        """By more than the margin, and the doubt that so many rows leave."""
        if not self.yardstick.folds:
            return score.error - rival.error > self.margin
        root = np.sqrt(len(self.yardstick.fold))
        doubt = thresholds.DOUBT * self.best.error / root
        if score.training_error - rival.error <= self.margin + doubt:
            doubt = max(doubt, thresholds.LEAST_DOUBT / root)
        return rival.beats(score, self.margin + doubt)

    @cached_property
    def met(self) -> bool:
        run, bar = self.case.run, self.good_enough
        if bar is None or (run.loss <= bar and (run.held_out_loss or 0) > bar):
            return self._is_near_the_best(self.own)
        return bool(run.loss <= bar)

    def prepare(self) -> None:
        """Work out all that judging needs, so that several threads can share it."""
        self.own, self.margin, self.noise_free, self._earlier  # noqa: B018

    def accepts(self, score: Score) -> bool:
        """For a remedy. Unlike the user's run, it does not get the benefit of the doubt."""
        bar = self.good_enough
        if bar is not None and score.network is not None and self.case.run.loss > bar:
            return self.case.loss(score.network) <= bar
        near = self._is_near_the_best(score) and not self.best.beats(score, self.margin)
        return near and score.error < self.own.error

    def is_excellent(self, score: Score) -> bool:
        """Whether nothing could beat it by the margin, so that no baseline need be trained."""
        return score.error <= self._near

    def _is_near_the_best(self, score: Score) -> bool:
        if self.is_excellent(score):
            return True
        large = score.training_error > thresholds.LARGE or score.error > thresholds.LARGE_UNSEEN
        if large and self.noise_free:
            return False
        # A run that was better before has shown for itself what can be reached.
        rivals = [*self.baselines.every, *self._earlier]
        return not any(self._is_beaten(score, rival) for rival in rivals)

    @cached_property
    def noise_free(self) -> bool:
        """Known of a formula or truth table. Otherwise it shows where a baseline gets ordinary
        rows almost exactly, and the run does not.
        """
        y = self.yardstick.targets
        if self._known_noise_free or len(np.unique(y, axis=0)) < _DISTINCT * len(y):
            return self._known_noise_free

        def typical(score: Score) -> float:
            return float(np.quantile(score.unseen[0], _TYPICAL))

        best = min(map(typical, self.baselines.every))
        return best < min(
            _NO_NOISE * typical(self.baselines.constant), typical(self.own) / _FAR_BEHIND
        )

    @property
    def _known_noise_free(self) -> bool:
        return not self.yardstick.folds or dict(self.case.task.data.source).get("noise") == 0

    @property
    def _near(self) -> float:
        return thresholds.NEAR_FOR_CLASSES if self.yardstick.classifies else thresholds.NEAR

    @cached_property
    def _earlier(self) -> list[Score]:
        """The run at its lowest training loss."""
        run = self.case.run
        history = run.regular_history
        step = int(history.steps[np.argmin(history.losses)])
        if step == run.steps:
            return []
        return [self.yardstick.score(f"its own step {step:,}", run.at(step), self._optimism)]

    def optimism(self, task: Task, steps: int) -> tuple[Floats | float, int]:
        """What each row gains when `task` trains on it, and the best step for unseen ones."""
        if not self.yardstick.folds:
            return 0.0, steps
        if self.baselines.solvable and self._starts_fitted(task):
            return self.baselines.same.optimism, steps
        twins = Twins(task, self.yardstick.folds).to_step(steps)
        return self._at_last(twins).optimism, twins.best_step

    @cached_property
    def twins(self) -> Twins:
        """The run over again, without a fold each: as it was, if that is known and is a fair test;
        or else from an ordinary start, until it fits its rows as well.
        """
        case, task = self.case, self.case.changed({})
        if case.recorded and not self._starts_fitted(task):
            steps = affordable(task, case.steps, thresholds.TWIN_SECONDS)
            return Twins(task, self.yardstick.folds).to_step(steps)
        usual = {"optimizer": "adam", "learning_rate": None, "halving": None}
        task = case.changed({"init": case.ordinary_init} | (usual if case.recorded else {}))
        unknown = case.recorded or case.assumed
        steps = affordable(task, np.inf if unknown else case.steps, thresholds.TWIN_SECONDS)
        twins, goal = Twins(task, self.yardstick.folds), self.yardstick.error(case.network)
        while not twins.step or (twins.step < steps and not self._fits(twins, goal)):
            twins.go_on(steps)
        return twins

    @cached_property
    def _optimism(self) -> Floats | float:
        case, error = self.case, self.yardstick.error(self.case.network)
        if not self.yardstick.folds or error > _LOST:
            return 0.0
        if self.baselines.solvable and self._starts_fitted(case.task):
            return self.baselines.same.optimism
        twins = self._at_last(self.twins)
        if twins.training_error > _LOST:
            return 0.0
        exact = case.recorded and self.twins.step == case.steps
        if exact or self._fits(self.twins, error) or self._known_noise_free:
            return twins.optimism
        # The twins fell short of its fit. What lies under the noise was learnt by heart, as far as
        # there are weights to do it, and costs unseen rows as much as it saves on the others.
        noise = self.best.level
        by_heart = min(noise - error, noise * case.task.free.sum() / len(case.data))
        found = float(twins.optimism[0].mean())
        missing = np.array([[max(2 * by_heart - found, 0.0)], [0.0]])
        return np.asarray(twins.optimism + missing)

    def _at_last(self, twins: Twins) -> Score:
        networks = list(map(twins.task.start.with_parameters, twins.at_last))
        return replace(self.yardstick.score_twins("its twins", networks), outputs=None)

    def _fits(self, twins: Twins, goal: float) -> bool:
        first: Network = twins.task.start.with_parameters(twins.at_last[0])
        seen = ~self.yardstick.unseen_by(0)
        errors = self.yardstick.measured(first.outputs(self.yardstick.inputs))[0]
        return bool(errors[seen].mean() <= goal + self._near)

    def _starts_fitted(self, task: Task) -> bool:
        """Such a start may know every row already, so its twins would leave none unseen."""
        given = task.start.shape.init in (None, "fitted")
        return given and self.yardstick.error(task.start) < LEFT_TO_LEARN
