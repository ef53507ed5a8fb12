"""The result of a repair."""

import textwrap
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from backscope.doctor.findings import Diagnosis, percent
from backscope.doctor.remedies import Remedy
from backscope.doctor.trials import Trial
from backscope.training.run import Run
from backscope.training.script import script
from backscope.wording import Printable, Table, number

_MOST_ROWS = 14


@dataclass(frozen=True, eq=False, repr=False)
class Cure(Printable):
    """What `repair` found. If nothing was needed or helped, `run` is `before`, with no `remedy`.

    before, diagnosis: the original run, and what was wrong with it.
    run, after: the best run, and its diagnosis if it is a new one.
    remedy, advice, python: the change, the change in words, and the code that makes `run`.
    repaired: whether the remedy made it healthy.
    trials: each remedy's errors over fresh seeds, the control first.

    >>> import backscope as bs
    >>> cure = bs.repair(bs.example("stuck"))
    >>> cure.repaired, cure.run.loss < cure.before.loss
    (True, True)
    """

    before: Run
    diagnosis: Diagnosis
    run: Run
    remedy: Remedy | None = None
    after: Diagnosis | None = None
    trials: tuple[Trial, ...] = ()

    @property
    def repaired(self) -> bool:
        """Whether a remedy made the run healthy, and not only better."""
        return self.after is not None and self.after.healthy

    @cached_property
    def python(self) -> str:
        """Code that trains `run` again. Whatever it cannot write out, it takes from `cure.run`."""
        return script(self.run, "cure.run")

    @property
    def advice(self) -> str:
        """The remedy, in the settings of the library that the network came from."""
        framework = self.before.network.framework
        if self.remedy is None or framework is None:
            return self.remedy.name if self.remedy else ""
        # Where the library did not say how it trained, the recipe that was tried is part of it.
        tried = ("optimizer", "learning_rate", "batch_size", "steps")
        assumed = () if "learning_rate" in framework.options else tried
        changes = {name: getattr(self.run.recipe, name) for name in assumed}
        own = framework.worded({**self.remedy.changes, **changes}, len(self.run.task.training))
        return f"{self.remedy.name} ({own})"

    @property
    def outcome(self) -> str:
        if self.diagnosis.healthy:
            return "There is nothing to repair."
        if self.remedy is None:
            return "Nothing that was tried helped, so the run is returned as it was."
        losses = "loss", self.before.loss, self.run.loss
        if "overfitting" in self.diagnosis.kinds and self.before.held_out_loss:
            losses = "held-out loss", self.before.held_out_loss, self.run.held_out_loss or 0.0
        opening = "Repaired" if self.repaired else "Improved, but not fully repaired"
        name, was, now = losses
        text = f"{opening}: {self.advice}. The {name} goes from {number(was)} to {number(now)}."
        working = [trial.remedy for trial in self.trials[1:] if trial.works]
        least = min(working, key=lambda remedy: remedy.size, default=self.remedy)
        if least.size < self.remedy.size:
            text += f" A smaller change also works, though it does not get as far: {least.name}."
        return text

    def facts(self) -> dict[str, Any]:
        return {
            "diagnosis": self.diagnosis.facts(),
            "repaired": self.repaired,
            "remedy": self.advice or None,
            "loss_before": self.before.loss,
            "loss": self.run.loss,
            "trials": [trial.facts() for trial in self.trials],
            "python": self.python,
        }

    def blocks(self) -> list[str | Table]:
        findings = tuple(replace(each, advice="") for each in self.diagnosis.findings)
        blocks = replace(self.diagnosis, findings=findings).blocks()  # the trials know better
        if self.trials:
            control, *rest = self.trials
            rest.sort(key=lambda trial: (-trial.success_rate, trial.remedy.size, trial.error))
            rows = [
                [each.name, f"{sum(each.successes)} of {len(each.successes)}", percent(each.error)]
                for each in [control, *rest][:_MOST_ROWS]
            ]
            if len(self.trials) > _MOST_ROWS:
                rows.append([f"{len(self.trials) - _MOST_ROWS} more", "", ""])
            blocks.append(Table(["trial", "seeds that work", "median error"], rows))
        code = self.remedy and not self.before.network.framework and len(self.python) < 2_000
        return [*blocks, self.outcome, *([textwrap.indent(self.python, "    ")] if code else [])]
