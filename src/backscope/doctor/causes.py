"""From symptoms to causes: a suspicion is kept if training bears it out."""

import itertools
from dataclasses import replace

import numpy as np

from backscope.doctor import symptoms
from backscope.doctor.baselines import Baseline, Baselines
from backscope.doctor.case import Case
from backscope.doctor.experiments import Experiments
from backscope.doctor.findings import Finding, percent
from backscope.doctor.restraints import RESTRAINTS, suspects
from backscope.doctor.surgery import with_neurons_moved
from backscope.wording import listed, number

_LOWER, _HIGHER = (0.3, 0.1, 0.01, 1e-3, 1e-5), (10, 30, 100, 300, 1e3, 3e3, 1e4, 1e5, 1e6)
_FAR_TOO_LOW = (90, 200), (25, 1_000)  # a rate could be so many times higher, over so many steps
_LEAST_GAIN = 0.001  # of the variance, for a witness over a settled run


class Reasoning:
    """Why a case does worse than `baseline`. Each method returns a finding or None."""

    def __init__(self, case: Case, baselines: Baselines, baseline: Baseline) -> None:
        self.case, self.baselines = case, baselines
        self.trials = Experiments(case, baseline.level)

    def findings(self) -> list[Finding]:
        """A cause goes before its symptom."""
        setup = self.of_the_setup()
        if self.blown_up:
            causes = [self.unscaled(), self.rate_too_high(), self.diverged()]
        else:
            causes = [self.unscaled()] if setup else self._of_a_poor_fit()
        return [finding for finding in [*setup, *causes] if finding]

    def of_the_setup(self) -> list[Finding]:
        """Faults that no amount of training can overcome."""
        signs = symptoms.unreachable(self.case), symptoms.symmetric(self.case)
        return [sign for sign in signs if sign]

    def _of_a_poor_fit(self) -> list[Finding | None]:
        early = [self.unscaled(), self.rate_too_high(), self.restrained()]
        blocked = self.paralysed() or self.vanishing()
        if any(early):
            return [*early, blocked, self.dead()]
        slow = self.slow()
        if blocked or slow:
            return [blocked, slow]
        stuck = self.local_minimum()
        dead = self.dead() or symptoms.dead_zone(self.case)
        mechanisms = [dead, symptoms.coalesced(self.case), symptoms.paralysed(self.case)]
        return [*mechanisms, stuck] if stuck else [self.unsettled() or self.unfinished(100)]

    @property
    def blown_up(self) -> bool:
        run = self.case.run
        start = self.case.relative_error(run.start)
        return run.ended == "diverged" or self.trials.relative_error > 100 * max(start, 1.0)

    def diverged(self) -> Finding:
        run = self.case.run
        text = (
            f"The loss grew from {number(run.regular_history[0])} to {number(run.loss)} in "
            f"{run.steps:,} steps."
        )
        evidence = {"first_loss": float(run.regular_history[0]), "last_loss": run.loss}
        return Finding("diverged", text, evidence, symptoms.first_surge(self.case) or 0)

    def unscaled(self) -> Finding | None:
        sign, trials = symptoms.unscaled(self.case), self.trials
        if sign is None:
            return None
        scaled = trials.redrawn(scale=True)
        helps = trials.closes(scaled, 0.6, trials.relative_error)
        extreme = sign.evidence["times_off"] > 30
        if not extreme and (
            not helps or trials.closes(trials.redrawn(), 0.6, trials.relative_error)
        ):
            return None
        outcome = f" On scaled data, the same recipe gets the error to {percent(scaled)}."
        explanation = sign.explanation + outcome if helps else sign.explanation
        evidence = sign.evidence | {"error_when_scaled": scaled}
        return replace(sign, explanation=explanation, evidence=evidence)

    def rate_too_high(self) -> Finding | None:
        case, trials = self.case, self.trials
        if not case.known_recipe or not (
            self.blown_up or trials.relative_error - trials.floor > 0.05
        ):
            return None
        surge = symptoms.first_surge(case)
        factor = min(_LOWER if surge or self.blown_up else _LOWER[:3], key=trials.at_rate)
        if not (self.blown_up or self._lowering_helps(factor, bool(surge))):
            return None
        rate, lower = case.task.recipe.learning_rate, trials.at_rate(factor)
        text = f"At a rate of {number(rate)} the steps overshoot."
        if lower < min(trials.relative_error, 1.0):
            text += f" At {number(rate * factor)}, the same start gets to {percent(lower)}."
        evidence = {"rate": rate, "better_rate": rate * factor, "better_error": lower}
        return Finding("rate-too-high", text, evidence, surge or 0)

    def _lowering_helps(self, factor: float, surged: bool) -> bool:
        """A lower rate can also do better by luck. Then it would not from other starts."""
        trials = self.trials

        def good(relative_error: float) -> bool:
            return trials.closes(relative_error, 0.6, trials.relative_error)

        if trials.at_rate(1.0) <= 1.2 * trials.at_rate(factor):
            return False
        jumpy = trials.relative_error - trials.settled_error > 0.05 and not self._still_falling()
        if surged or jumpy:
            return good(trials.at_rate(factor)) or (surged and jumpy)
        elsewhere = good(trials.redrawn(factor)) and not good(trials.redrawn())
        return elsewhere and good(trials.at_rate(factor))

    def unsettled(self) -> Finding | None:
        """All that is wrong is jitter."""
        trials, rate = self.trials, self.case.task.recipe.learning_rate
        if not trials.closes(trials.settled_error, 0.5, trials.relative_error):
            return None
        text = (
            f"At a rate of {number(rate)} the network keeps jumping around a good fit. A few "
            f"steps at lower rates take the error to {percent(trials.settled_error)}."
        )
        evidence = {"rate": rate, "better_rate": rate / 4, "settled_error": trials.settled_error}
        return Finding("rate-too-high", text, evidence, symptoms.level_since(self.case))

    def restrained(self) -> Finding | None:
        recipe, trials = self.case.task.recipe, self.trials
        if not (suspected := suspects(recipe)) or trials.closes(trials.going_on(10)[1].mean(), 0.5):
            return None
        for names in suspected:
            freed = trials.with_options(**{name: RESTRAINTS[name].off for name in names})
            if trials.closes(freed):
                break
        else:
            return None
        values = {name: np.ravel(getattr(recipe, name)) for name in names}
        effects = [RESTRAINTS[n].effect.format(value=listed(map(number, values[n]))) for n in names]
        text = f"Without {'them' if names[1:] else 'it'} the error falls to {percent(freed)}."
        evidence = {name: float(values[name].max()) for name in names}
        evidence["error_without_decay" if names == ["weight_decay"] else "error_without"] = freed
        return Finding("too-small", " ".join([*effects, text]), evidence)

    def paralysed(self) -> Finding | None:
        """Saturation from the start, where an ordinary start does better."""
        sign, trials = symptoms.paralysed(self.case), self.trials
        if sign is None or (sign.since or 0) > self.case.run.steps / 20:
            return None
        deep = sign.evidence["saturated_share"] > 0.8
        return sign if deep or trials.closes(trials.redrawn(), 0.5, trials.relative_error) else None

    def vanishing(self) -> Finding | None:
        sign, dead = symptoms.vanishing(self.case), symptoms.dead(self.case)
        if sign and dead and dead.evidence["share_of_layer"] >= 0.5:
            return self.dead()
        return sign if self.trials.relative_error - self.trials.floor > 0.1 else None

    def dead(self) -> Finding | None:
        """Dead neurons that are many, or that help when they are brought back."""
        sign, trials = symptoms.dead(self.case), self.trials
        if sign is None or sign.evidence["share_of_layer"] >= 0.25:
            return sign
        revived = trials.from_network(with_neurons_moved(self.case))
        return sign if trials.closes(revived, 0.5) else None

    def slow(self) -> Finding | None:
        trials, steps = self.trials, self.case.steps
        if not self.case.task.recipe.learning_rate:
            text = "At a rate of 0, no step changes anything."
            return Finding("rate-too-low", text, {"rate": 0.0, "better_rate": 0.01})
        soon = float(trials.going_on(10)[1].mean())
        if self.unsettled() and not self._still_falling():
            return None
        low = self.rate_too_low()
        headroom = low.evidence["highest_good_rate"] / low.evidence["rate"] if low else 0
        # Where either would do, blame the rate if the run was long and it could be far higher.
        if any(headroom > times and steps >= least for times, least in _FAR_TOO_LOW):
            return low
        if trials.closes(soon):
            return self.unfinished(10)
        if (low is None or steps < 1_000) and trials.closes(trials.going_on(100)[1].mean(), 0.5):
            return self.unfinished(100)
        return low

    def _still_falling(self) -> bool:
        """Whether the last half of the run made steady progress, and not just noise."""
        history = self.case.run.regular_history
        late = history.losses[history.steps >= self.case.run.steps / 4]
        halves = [np.median(half) for half in np.array_split(late, 2) if len(half)]
        return len(late) < 8 or bool(halves[1] < 0.75 * halves[0])

    def unfinished(self, times: int) -> Finding:
        steps, relative_errors = self.trials.going_on(times)
        text = (
            f"It stopped too soon: {steps:,} more steps take the error from "
            f"{percent(self.trials.relative_error)} to {percent(relative_errors.mean())}."
        )
        if relative_errors.mean() > 0.9 * self.trials.relative_error:
            text = "The loss is still falling, slowly, and the network can do better."
        evidence = {"more_steps": float(steps), "error_after_them": float(relative_errors.mean())}
        return Finding("unfinished", text, evidence, self.case.run.steps)

    def rate_too_low(self) -> Finding | None:
        """A higher rate works, and so does its neighbour: one alone may be a lucky jump."""
        case, trials = self.case, self.trials
        if not case.known_recipe:
            return None
        ceiling = 2 * max(trials.relative_error, 1.0)
        stable = list(itertools.takewhile(lambda factor: trials.at_rate(factor) < ceiling, _HIGHER))
        good = [factor for factor in stable if trials.closes(trials.at_rate(factor), 0.7)]
        if not good or (
            len(good) == 1 and trials.at_rate(good[0] / 3) > 0.95 * trials.relative_error
        ):
            return None
        # The lowest that does all that is needed: a higher one may only fit more of the noise.
        enough = [factor for factor in good if trials.closes(trials.at_rate(factor), 0.99)]
        rate, best = case.task.recipe.learning_rate, min(enough or [min(good, key=trials.at_rate)])
        text = (
            f"At a rate of {number(rate)} the steps are too small. From the same start, "
            f"{number(rate * best)} gets the error to {percent(trials.at_rate(best))}."
        )
        if (recipe := case.task.recipe).warmup > case.steps:
            text += f" The warm-up had only reached {number(recipe.rate_at(case.steps))}."
        evidence = {"rate": rate, "better_rate": rate * best, "highest_good_rate": rate * good[-1]}
        return Finding("rate-too-low", text, evidence | {"better_error": trials.at_rate(best)})

    def local_minimum(self) -> Finding | None:
        """Neither going on nor a lower rate helps, yet the same shape can do clearly better."""
        case, trials = self.case, self.trials
        steps, further = trials.going_on(100)
        settled = min(case.relative_errors(trials.settled), further, key=np.mean)
        witness = self.baselines.beating(self.baselines.same, settled, _LEAST_GAIN)
        if witness is None or (steps < case.steps and self._still_falling() and case.recorded):
            return None
        if trials.closes(further.mean(), 0.5):
            return None
        best = case.loss(witness.network)
        who = "The best broken line of this shape" if self.baselines.solvable else "Another start"
        text = (
            f"{steps:,} more steps, and then lower rates, leave the error at "
            f"{percent(settled.mean())}. {who} has {percent(witness.relative_errors.mean())}: "
            f"a loss of {number(best)}, which the run is {number(case.run.loss - best)} above."
        )
        evidence = {"loss": case.run.loss, "witness_loss": best, "more_steps": float(steps)}
        evidence["settled_error"] = float(settled.mean())
        since = symptoms.level_since(case)
        return Finding("local-minimum", text, evidence, since, witness=witness.network)
