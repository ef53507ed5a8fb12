"""Lines to judge a fit by: the best that there is, and another run's."""

import functools

import numpy as np

from backscope import limits
from backscope.arrays import fixed_sample
from backscope.brokenline.witness import BestHinge, best_hinge
from backscope.data.dataset import Data
from backscope.training.run import Run
from backscope.views.frames import Frames
from backscope.views.scene import Lines, Moving, Panel
from backscope.views.style import BEST, PINNED

_MOST_ROWS = 200_000


def with_best_line(fit: Panel, run: Run, effort: float) -> Panel:
    """The least-squares hinge network of the same width, on the rows that `run` trained on."""
    shape = run.start.shape
    if not shape.hinge or shape.sizes[1] > limits.KINKS or not np.ptp(run.task.training.x):
        return fit
    best = _best(run.data, run.task.held.tobytes(), shape.sizes[1], shape.output_bias, effort)
    x = np.clip([fit.x.low, *best.origins, fit.x.high], fit.x.low, fit.x.high)
    y = best.network.predict(x)
    name = (
        "best possible line" if best.proved and len(run.data) <= _MOST_ROWS else "best line found"
    )
    return fit.adding(Lines(x, y, BEST, 2.0, dashed=True, legend=[name], optional=True))


@functools.lru_cache(maxsize=2)  # the lab asks again with every drag
def _best(data: Data, held: bytes, neurons: int, output_bias: bool, effort: float) -> BestHinge:
    seen = np.flatnonzero(~np.frombuffer(held, bool))
    if len(seen) > _MOST_ROWS:  # a sample draws the same line, but proves nothing
        seen, effort = seen[fixed_sample(len(seen), _MOST_ROWS)], 0
    x, y = data.inputs[seen, 0], data.targets[seen, 0]
    return best_hinge(x, y, neurons, output_bias, effort=effort)


def with_other_run(fit: Panel, frames: Frames, other: Run, name: str) -> Panel:
    """The curve that `other` had at the same steps, or at its end."""
    if other.start.sizes[0] != 1:
        return fit
    steps, places = np.unique(np.minimum(frames.steps, other.steps), return_inverse=True)
    x = np.linspace(fit.x.low, fit.x.high, 240)
    curves = Frames(other, steps).outputs(x[:, None])[places, :, 0]
    return fit.adding(Lines(x, Moving(curves), PINNED, 1.8, dashed=True, legend=[name]))
