"""What every check can ask about a case."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from backscope.doctor.findings import Finding
from backscope.doctor.standard import Standard
from backscope.doctor.thresholds import HALF, MOSTLY, PARTLY, USUAL_STEPS
from backscope.doctor.trainer import Trainer
from backscope.threads import in_threads

_BLOWN_UP = 100  # times the error of the start, or of a constant
_CONTROLS, _FAILING = 6, 2  # guesses at an unknown start, and how many must show the fault
_FASTER = 10, 30, 100, 300, 1e3, 3e3, 1e4, 1e5, 1e6  # factors on the rate
# And these, as long as they only bring a tiny rate up to an ordinary one.
_FURTHER = [lead * 10.0**power for power in range(4, 16) for lead in (1, 2, 5)]
_TINY_RATE, _ORDINARY_RATE = 1e-5, 0.5
_UNSTABLE = 2  # times the error that the run had, or a constant's
_LONG = 100  # times the run's steps: more patience than anyone has
_LEVEL = 1.1  # a loss within so many times its final level has arrived


class Examination:
    """`error` is the run's on its training rows. `found` grows as the checks confirm findings."""

    def __init__(self, standard: Standard) -> None:
        self.standard, self.case = standard, standard.case
        self.error, self.found = standard.own.training_error, list[Finding]()
        self.reproduced = self.case.recorded or not self.underfits or self._reproduce()
        self.trainer = Trainer(self.case, standard.yardstick)

    @property
    def poor(self) -> bool:
        return not self.standard.met

    @property
    def can_fit_exactly(self) -> bool:
        """Whether the closest fit is a good one: there is no noise, and unseen rows follow too."""
        return self.standard.noise_free and self.standard.best.error < 1 - PARTLY

    @cached_property
    def goal(self) -> float:
        """The training error that a good model of any kind would have."""
        baselines = self.standard.baselines
        if self.can_fit_exactly:
            return min(each.closest for each in baselines.every)
        return self.standard.best.level

    @cached_property
    def floor(self) -> float:
        """The training error that is within reach of the run's own shape."""
        baselines, same = self.standard.baselines, self.standard.baselines.same
        shape, roomy = self.case.shape, baselines.roomy_shape
        bends = not all(each.linear for each in shape.hidden)
        if bends and shape.count >= roomy.count and min(shape.sizes[1:-1]) >= roomy.sizes[1]:
            return self.goal  # it has room for whatever the others can do
        return max(same.closest, self.goal)

    @cached_property
    def shortfall(self) -> float:
        """How far the run is from good: on unseen rows, or on its own if that is further."""
        return max(self.standard.own.error - self.standard.best.error, self.error - self.goal, 0.0)

    @cached_property
    def fits_poorly(self) -> bool:
        """Whether it is the fit to the training rows that is at fault."""
        standard, excess = self.standard, self.error - self.goal
        if not self.poor:
            return False
        # Where nothing does better, a closer fit to these rows may not be a better one.
        if not (self.can_fit_exactly or standard.good_enough or standard.is_beaten(standard.own)):
            return False
        return excess > min(PARTLY * self.shortfall, standard.margin)

    @cached_property
    def underfits(self) -> bool:
        """Whether training is to blame for that, and not only the shape."""
        return self.fits_poorly and self.error - self.floor > PARTLY * (self.error - self.goal)

    @cached_property
    def blown_up(self) -> bool:
        start = self.standard.yardstick.error(self.case.task.start)
        return self.case.run.ended == "diverged" or self.error > _BLOWN_UP * max(start, 1.0)

    def closes(self, error: float, share: float = HALF, start: float | None = None) -> bool:
        """Whether `error` is `share` of the way to the floor, from the run's or a constant's."""
        start = min(self.error if start is None else start, max(1.0, 2 * self.floor))
        return (
            self.underfits and start > self.floor and error <= start - share * (start - self.floor)
        )

    def cured_by(self, experiment: Callable[..., float], **changes: Any) -> float | None:
        """The error with `changes`, if they make the difference between a poor fit and a good one.

        Another fault can hide that. So if need be, both sides also get a usual rate and length.
        """
        steps = max(self.case.steps, USUAL_STEPS)
        aid = {"optimizer": "adam", "learning_rate": None, "halving": None, "steps": steps}
        for others in ({}, aid):
            if self.closes(error := experiment(**others, **changes)):
                without = experiment(**others)
                matters = not self.closes(without, MOSTLY) and self.closes(error, HALF, without)
                return error if matters else None
        return None

    def going_on(self, steps: int, share: float = HALF) -> bool:
        """Whether more steps close the gap that is left once the run's jitter has been calmed."""
        return self.closes(self.trainer.going_on(steps)[1], share, self.trainer.settled_error)

    @property
    def patient_steps(self) -> int:
        return max(_LONG * self.case.steps, 10 * USUAL_STEPS)

    @cached_property
    def faster(self) -> dict[float, float]:
        """For each stable factor on the rate, the error after as many steps again."""
        errors = dict[float, float]()
        tiny = 0 < self.case.rate < _TINY_RATE
        further = (each for each in _FURTHER if self.case.rate * each <= _ORDINARY_RATE and tiny)
        for factor in sorted({*_FASTER, *further}):
            error = self.trainer.going_on(self.case.steps, factor)[1]
            if not error < _UNSTABLE * max(self.error, 1.0):
                break
            errors[factor] = error
        return errors

    @cached_property
    def stuck(self) -> bool:
        """Whether descent cannot get out, however long and at whatever rate it goes on."""
        if not self.underfits or self.going_on(self.patient_steps):
            return False
        return not self.closes(self.trainer.settled_error, MOSTLY) and len(self.good_factors) < 2

    @cached_property
    def good_factors(self) -> list[float]:
        """Of `faster`. One alone may be a lucky jump."""
        settled = self.trainer.settled_error
        return [factor for factor, each in self.faster.items() if self.closes(each, HALF, settled)]

    @property
    def level_since(self) -> int:
        """The step from which the loss has been near its final level."""
        history = self.case.run.regular_history
        late = history.losses[history.steps >= self.case.run.steps / 2]
        return int(history.steps[np.argmax(history.losses <= _LEVEL * np.median(late))])

    def _reproduce(self) -> bool:
        """Train the recipe unchanged. If that shows the fault, go on from a start that did."""
        trainer = Trainer(self.case, self.standard.yardstick)
        self.control_errors = in_threads(trainer.again, range(_CONTROLS))
        failing = [seed for seed, each in enumerate(self.control_errors) if not self.closes(each)]
        if failing and failing[0] and self.case.draws({}):
            self.case = self.case.from_start(failing[0])
        return len(failing) >= _FAILING
