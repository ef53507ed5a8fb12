"""`explain`: one update in numbers and in words."""

import numpy as np

from backscope.errors import InputError, checks_keywords, whole
from backscope.insight import arithmetic
from backscope.insight.hinge import arithmetic as hinge_arithmetic
from backscope.insight.update import Update
from backscope.training.run import Run, check_run
from backscope.wording import Printable, Table


class Explanation(Update, Printable):
    """An `Update` that prints as its arithmetic."""

    def blocks(self) -> list[str | Table]:
        opening, changes = arithmetic.opening(self), arithmetic.changes(self)
        if self.before.shape.hinge:
            return [
                opening,
                *hinge_arithmetic.pulls(self),
                *changes,
                *hinge_arithmetic.motion(self),
            ]
        return [opening, *arithmetic.layered_pulls(self), *changes]


@checks_keywords
def explain(run: Run, step: int = 1) -> Explanation:
    """The update that takes `run.at(step - 1)` to `run.at(step)`.

    >>> import backscope as bs
    >>> bs.explain(bs.example("one-neuron"), step=1).rules.tolist()
    [[2]]
    """
    check_run(run)
    if not 1 <= whole("The step", step) <= run.steps:
        raise InputError(f"The run has {run.steps:,} steps, from 1, so there is no step {step:,}.")
    step, task = int(step), run.task
    descent = run.descent_at(step - 1)
    before, (taken, layers) = descent.network, descent.watch_step()
    batch = task.training[taken].in_full()
    return Explanation(
        task=task,
        step=step,
        rows=np.flatnonzero(~task.held)[taken] if len(task.held_out) else taken,
        inputs=batch.x,
        targets=batch.y,
        layers=layers,
        before=before,
        after=descent.network,
        averages=descent.averages,
        row_weights=np.ones(len(batch)) if batch.weights is None else batch.weights[:, 0],
        divisor=task.divisor(batch),
    )
