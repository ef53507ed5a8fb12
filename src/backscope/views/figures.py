"""`plot`: still pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from backscope.brokenline.intervals import Intervals
from backscope.brokenline.line import BrokenLine
from backscope.errors import InputError, checks_keywords, whole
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
from backscope.views.comparing import labelled, longest, panels_of, views_named
from backscope.views.diagram import diagram
from backscope.views.frames import Frames
from backscope.views.perceptron import of_learning, of_unit
from backscope.views.scene import Dots, Lines, Mark, Panel
from backscope.views.style import PAPER, neuron_colours
from backscope.views.sweeps import of_sweep

_OVERVIEW = ("fit", "neurons", "loss", "network", "weights", "biases")
_TIMELINES = ("loss", "gradients", "sharpness", "weights", "biases", "origins")


@checks_keywords
def plot(
    subject: Any,
    path: PathLike | None = None,
    *,
    view: str | Sequence[str] | None = None,
    step: int | None = None,
    x: str | None = None,
    y: str | None = None,
    member: int | None = None,
    domain: tuple[float, float] | None = None,
    intervals: Intervals | bool | None = None,
    title: str | None = None,
    ax: Axes | Sequence[Axes] | None = None,
) -> Figure:
    """Draw `subject`: runs, a network, fitted line or sweep. `path` may end in .png, .svg or .pdf.

    For a run, `view` is "fit", "neurons", "network", "loss", "gradients", "sharpness", "weights",
    "biases" or "origins", or a list of them (by default, an overview), and `step` is the step to
    show (by default, the last). "surface" is the error over two parameters `x` and `y`, such as
    "biases[0][1]".

    Several runs come in a list, or in a dict by their labels; their default view is "loss".

    For a fitted line, `intervals` are those of `line.intervals()`, or True to work them out.

    For a sweep, `view` is "basins" or "success" over two varied settings `x` and `y`, "endings",
    the "surface" of a `member`, or a measure such as "loss" or "steps". One that was recorded is
    drawn over the steps; its last value is drawn against `x`, or as a map over `x` and `y`.

    For a network, `domain` is the lowest and highest x to draw.

    title: in place of the figure's own.
    ax: Matplotlib axes to draw on, one a panel. A single one gets the main panel.

    >>> import backscope as bs
    >>> len(bs.plot(bs.example("stuck"), view="fit", step=0).axes)
    1
    >>> runs = [bs.example("xor"), bs.example("too-slow")]
    >>> bs.plot(runs, title="Rates").axes[0].get_title("left")
    'Rates'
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
    drawn = checks_keywords(of_its_kind)(subject, **choices)
    places = [] if ax is None else list(np.ravel(np.array(ax, object)))
    if not all(isinstance(each, Axes) for each in places):
        raise InputError(f"ax takes Matplotlib axes, such as those of pyplot.subplots; not {ax!r}.")
    each_counts = of_its_kind is _of_runs and view is not None
    if places and len(places) < len(drawn) and each_counts:
        raise InputError(f"This view has {len(drawn)} panels, so ax needs as many axes.")
    return picture(drawn[: len(places) or None], path, title, places[: len(drawn)])


@singledispatch
def panels(subject: Any, **choices: Any) -> list[Panel]:
    raise InputError(f"Cannot plot a {type(subject).__name__}; give a run, network, fit or sweep.")


panels.register(BrokenLine, line_and_residuals)
panels.register(Grid | Endings, of_sweep)
panels.register(Perceptron, of_unit)
panels.register(Learning, of_learning)


@panels.register(Run | list | tuple | Mapping)
def _of_runs(
    subject: Any,
    view: str | Sequence[str] | None = None,
    step: int | None = None,
    x: str | None = None,
    y: str | None = None,
) -> list[Panel]:
    runs = labelled(subject)
    usual = ["surface"] if x or y else _OVERVIEW if isinstance(subject, Run) else ["loss"]
    names = views_named(usual if view is None else view, x, y)
    last, whole_run = longest(runs).steps, Frames.paced(longest(runs), 400).steps
    shown = last if step is None else whole("The step", step, 0, last)
    drawn = []
    for name in names:
        if name in _TIMELINES:
            for panel in panels_of(runs, name, whole_run):
                drawn.append(replace(panel, marks=[m for m in panel.marks if not m.moving()]))
            continue
        # The first and last frames are there so that every step is drawn on the same axes.
        for panel in panels_of(runs, name, np.unique([0, shown, last]), x, y):
            told = step is not None or (isinstance(subject, Run) and name != "surface")
            title = panel.title + f", step {shown:,}" * told
            drawn.append(replace(panel.at(int(shown > 0)), title=title))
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
