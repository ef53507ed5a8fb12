"""Lines to judge a run by: the best that there is, and another run's."""

from dataclasses import replace

import numpy as np

from backscope.insight.hinge.best_line import MOST_ROWS, best_line
from backscope.training.run import Run
from backscope.views.axes import log_axis, step_axis, step_place
from backscope.views.frames import Frames
from backscope.views.scene import Lines, Moving, Panel
from backscope.views.style import BEST, PINNED
from backscope.views.timelines import log_losses


def with_best_line(fit: Panel, run: Run, effort: float) -> Panel:
    if not run.start.shape.hinge or not (best := best_line(run, effort)):
        return fit
    x = np.clip([fit.x.low, *best.origins, fit.x.high], fit.x.low, fit.x.high)
    y = best.network.predict(x)
    name = "best possible line" if best.proved and len(run.data) <= MOST_ROWS else "best line found"
    return fit.adding(Lines(x, y, BEST, 2.0, dashed=True, legend=[name], optional=True))


def with_other_curve(fit: Panel, frames: Frames, other: Run, name: str) -> Panel:
    """The curve that `other` had at the same steps, or at its end."""
    if other.start.sizes[0] != 1:
        return fit
    x = np.linspace(fit.x.low, fit.x.high, 240)
    curves = Frames(other, frames.steps).outputs(x[:, None])[..., 0]
    return fit.adding(Lines(x, Moving(curves), PINNED, 1.8, dashed=True, legend=[name]))


def with_other_loss(loss: Panel, run: Run, other: Run, name: str) -> Panel:
    """The training loss of `other`, on axes that hold both runs."""
    logs = log_losses(other.history.losses)
    line = Lines(step_place(other.history.steps), logs, PINNED, 1.6, dashed=True, legend=[name])
    own = [each for each in (run.history.losses, run.history.held_out_losses) if each is not None]
    upward = log_axis(loss.y.label, np.append(logs, log_losses(np.array(own))))
    return replace(loss.adding(line), x=step_axis(max(run.steps, other.steps)), y=upward)
