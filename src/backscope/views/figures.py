"""`plot`: still pictures."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from backscope.brokenline.intervals import Intervals
from backscope.brokenline.line import BrokenLine
from backscope.errors import InputError, checks_keywords, one_of, whole
from backscope.files import PathLike
from backscope.insight.endings import Endings
from backscope.network.network import Network
from backscope.sweeps.grid import Grid
from backscope.threshold.learning import Learning
from backscope.threshold.unit import Perceptron
from backscope.training.run import Run
from backscope.views.axes import span
from backscope.views.brokenline import line_and_residuals
from backscope.views.canvas import picture
from backscope.views.catalogue import views_of
from backscope.views.diagram import diagram
from backscope.views.frames import Frames
from backscope.views.landscape import error_surface
from backscope.views.perceptron import of_learning, of_unit
from backscope.views.scene import Dots, Lines, Mark, Panel
from backscope.views.style import PAPER, neuron_colours
from backscope.views.sweeps import of_sweep

_OVERVIEW = ("fit", "neurons", "loss", "network", "weights", "biases")
_TIMELINES = ("loss", "weights", "biases", "origins")


@checks_keywords
def plot(
    subject: Any,
    path: PathLike | None = None,
    *,
    view: str | None = None,
    step: int | None = None,
    x: str | None = None,
    y: str | None = None,
    member: int | None = None,
    domain: tuple[float, float] | None = None,
    intervals: Intervals | bool | None = None,
) -> Figure:
    """Draw `subject`: a run, network, fitted line or sweep. `path` may end in .png, .svg or .pdf.

    For a run, `view` is "fit", "neurons", "network", "loss", "weights", "biases" or "origins"
    (by default, an overview), and `step` is the step to show (by default, the last). "surface"
    is the error over two parameters `x` and `y`, such as "biases[0][1]".

    For a fitted line, `intervals` are those of `line.intervals()`, or True to work them out.

    For a sweep, `view` is "basins" or "success" over two varied settings `x` and `y`, "endings",
    or the "surface" of a `member`.

    For a network, `domain` is the lowest and highest x to draw.

    >>> import backscope as bs
    >>> len(bs.plot(bs.example("stuck"), view="fit", step=0).axes)
    1
    """
    choices = {
        "view": view,
        "step": step,
        "x": x,
        "y": y,
        "member": member,
        "domain": domain,
        "intervals": intervals,
    }
    choices = {name: value for name, value in choices.items() if value is not None}
    of_its_kind = panels.dispatch(type(subject))
    return picture(checks_keywords(of_its_kind)(subject, **choices), path)


@singledispatch
def panels(subject: Any, **choices: Any) -> list[Panel]:
    raise InputError(f"Cannot plot a {type(subject).__name__}; give a run, network, fit or sweep.")


panels.register(BrokenLine, line_and_residuals)
panels.register(Grid | Endings, of_sweep)
panels.register(Perceptron, of_unit)
panels.register(Learning, of_learning)


@panels.register
def _of_run(
    run: Run,
    view: str | None = None,
    step: int | None = None,
    x: str | None = None,
    y: str | None = None,
) -> list[Panel]:
    if view == "surface" or x or y:
        if view not in (None, "surface"):
            raise InputError("A run's plot takes view and step, or for the surface, x and y.")
        return [error_surface(run, x, y)]
    views = views_of(run.network)
    step = run.steps if step is None else whole("The step", step, 0, run.steps)
    names = _OVERVIEW if view is None else [one_of("view", view, [*views, "surface"])]
    # The first and last frames are there so that every step is drawn on the same axes.
    moment, whole_run = Frames(run, np.unique([0, step, run.steps])), Frames.paced(run, 400)
    drawn = []
    for name in names:
        if name in _TIMELINES:
            panel = views[name](whole_run)
            drawn.append(replace(panel, marks=[m for m in panel.marks if not m.moving()]))
        else:
            panel = views[name](moment).at(int(step > 0))
            drawn.append(replace(panel, title=f"{panel.title}, step {step:,}"))
    return drawn


@panels.register
def _of_network(network: Network, domain: tuple[float, float] | None = None) -> list[Panel]:
    """The diagram; for one input and output, beside the graph."""
    drawn = [diagram(network, network.parameters[None])]
    if network.sizes[0] == network.sizes[-1] == 1:
        origins = network.origins
        across = span("x", origins if domain is None else domain, margin=0.0 if domain else 0.35)
        x = np.linspace(across.low, across.high, 400)
        y = network.outputs(x[:, None])[:, 0]
        marks: list[Mark] = [Lines(x, y, width=2.4)]
        if network.shape.hinge:
            heights, colours = network.predict(origins[:, None]), neuron_colours(len(origins))
            marks.append(Dots(origins, heights, colours, 10, outline=PAPER))
        drawn.append(Panel("Its graph", across, span("y", y), marks))
    return drawn
