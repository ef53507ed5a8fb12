"""The pictures of a sweep: where each start ends, and how often each setting succeeds."""

import itertools
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from backscope.arrays import Ints, evenly_spaced
from backscope.errors import InputError, one_of
from backscope.insight.endings import Endings, endings, share_in_words
from backscope.sweeps.grid import Grid
from backscope.views.axes import log_axis
from backscope.views.comparing import views_named
from backscope.views.frames import Frames
from backscope.views.landscape import error_surface
from backscope.views.measures import measured
from backscope.views.rulers import centres, chosen, ruler, varied
from backscope.views.scene import Axis, Dots, Heat, Labels, Lines, Mark, Panel
from backscope.views.style import FAINT, INK, PAPER, SEQUENTIAL, neuron_colours, palette
from backscope.wording import counted

_VIEWS = "basins", "success", "endings", "surface"  # beside one for each measure
_BLUES = ("#2b7bba", "#8fc1e3", "#14497a")


@dataclass(frozen=True, eq=False)
class Basins:
    """A basin map. `grid.run(basins.member_at(x, y))` is the run under a click."""

    panel: Panel
    key: Panel  # the endings in the map's colours, with their shares
    members: Ints  # (rows from the bottom, columns): a member with each cell's commonest ending

    def member_at(self, x: float, y: float) -> int:
        """The member shown at a point of `panel`; outside the map, the nearest one."""
        cell = tuple(
            int(np.clip((at - axis.low) / (axis.high - axis.low) * count, 0, count - 1))
            for at, axis, count in zip(
                (y, x), (self.panel.y, self.panel.x), self.members.shape, strict=True
            )
        )
        return int(self.members[cell])


def of_sweep(
    subject: Grid | Endings,
    view: str | Sequence[str] | None = None,
    x: str | None = None,
    y: str | None = None,
    member: int | None = None,
) -> list[Panel]:
    """By default: basins for varied weights, success for other settings, and else the endings."""
    grid = subject if isinstance(subject, Grid) else subject.grid
    if not isinstance(view, str | None):
        names = views_named(view, None, None)
        return [panel for each in names for panel in of_sweep(subject, each, x, y, member)]
    if view is None:
        view = "basins" if grid.members.parameters else "success" if varied(grid) else "endings"
    if one_of("view of a sweep", view, (*_VIEWS, *grid.finals())) not in _VIEWS:
        return [measured(grid, view, x, y)]
    if view == "surface":
        run = grid.run(grid.best if member is None else member)
        return [error_surface({"": Frames(run, np.array([run.steps]))}, x, y)]
    if view == "success":
        return [success(grid, x, y, None if isinstance(subject, Grid) else subject.good_enough)]
    if view == "endings":
        found = _endings_of(subject)
        return [_losses(found), _shares(found)]
    basins = basin_map(subject, x, y)
    return [basins.panel, basins.key]


def views_of_sweep(grid: Grid) -> list[str]:
    """The views that have something to show."""
    cells = math.prod(len(grid.axes[name]) for name in varied(grid)[:2])
    return [
        "endings",
        "surface",
        *(["basins"] if cells > 1 else []),
        *(["success"] if 1 < cells < len(grid) else []),
    ]


def basin_map(subject: Grid | Endings, x: str | None = None, y: str | None = None) -> Basins:
    """Each cell of two varied settings, in the colour of its commonest ending."""
    found = _endings_of(subject)
    grid = found.grid
    names = chosen(x, y, [*grid.members.parameters, *varied(grid), *grid.axes])
    if len(names) < 2:
        raise InputError("A basin map needs a varied setting, such as biases[0][0] or width.")
    (across, columns), (upward, rows) = (ruler(name, grid.axes[name]) for name in names)
    places = [list(grid.axes).index(name) for name in names[::-1]]
    cube = np.moveaxis(np.arange(len(grid)).reshape(grid.dimensions), places, (0, 1))
    cells = cube.reshape(len(rows), len(columns), -1)[np.ix_(rows, columns)]
    labels = found.labels[cells]
    votes = [(labels == label).sum(axis=-1) for label in range(len(found.groups))]
    shades = np.argmax(votes, axis=0).astype(np.uint8)
    first = (labels == shades[..., None]).argmax(axis=-1, keepdims=True)
    title = "Where each start ends" if cells.shape[-1] == 1 else "Each cell's commonest ending"
    heat = Heat(shades, (across.low, across.high, upward.low, upward.high), _colours(found))
    shown = np.take_along_axis(cells, first, axis=-1)[..., 0]
    return Basins(Panel(title, across, upward, [heat]), _shares(found), shown)


def success(
    grid: Grid, x: str | None = None, y: str | None = None, good_enough: float | None = None
) -> Panel:
    """The success rate over two settings; or over one, with its intervals."""
    names = chosen(x, y, [*varied(grid), *filter(None, (x, y))])
    if not names:
        raise InputError("Success is drawn against a varied setting, such as width.")
    rates = grid.rates(*names, good_enough=good_enough)
    title = f"Success, of {counted(int(rates['runs'][0]), 'run')} each"
    across, columns = ruler(names[0], grid.axes[names[0]])
    if len(names) == 1:
        at = centres(across, len(columns))
        rate, low, high = (rates[name][columns] for name in ("success_rate", "low", "high"))
        marks: list[Mark] = [
            Lines(np.c_[at, at], np.c_[low, high], FAINT, 3),
            Lines(at, rate, _BLUES[0]),
            Dots(at, rate, _BLUES[0], 7, outline=PAPER),
        ]
        shares = Axis("success", -0.04, 1.04, {k / 4: f"{k / 4:.0%}" for k in range(5)})
        return Panel(
            title + ", with 95% intervals" * bool(np.isfinite(low).any()), across, shares, marks
        )
    upward, rows = ruler(names[1], grid.axes[names[1]])
    rate = rates["success_rate"].reshape(len(columns), -1).T[np.ix_(rows, columns)]
    extent = across.low, across.high, upward.low, upward.high
    marks = [Heat((rate * 100).round().astype(np.uint8), extent, palette(SEQUENTIAL, 101))]
    if max(rate.shape) > 12:
        key = {"0%": SEQUENTIAL[0], "100%": SEQUENTIAL[-1]}
        return Panel(title, across, upward, marks, key=key)
    at, up = np.meshgrid(centres(across, len(columns)), centres(upward, len(rows)))
    inks = np.where(rate.ravel() > 0.55, PAPER, INK)
    marks.append(Labels(at.ravel(), up.ravel(), list(map(share_in_words, rate.flat)), inks))
    return Panel(title, across, upward, marks)


def _shares(found: Endings) -> Panel:
    """A bar for each ending, under its words."""
    groups, slots = found.groups, max(len(found.groups), 6)
    tops, left = -np.arange(len(groups)), np.zeros(len(groups))
    words = [textwrap.shorten(str(group), 84, placeholder="...") for group in groups]
    ends = np.c_[left, [group.share for group in groups]] * 0.95 + 0.05
    marks = [
        Lines(ends, np.c_[tops, tops] - 0.62, _colours(found), 36 / slots),
        Dots(left + 0.02, tops - 0.25, _colours(found), min(11, 140 / slots)),
        Labels(left + 0.05, tops - 0.25, words, size=8.5, align="left"),
    ]
    title = f"How {counted(len(found.grid), 'run')} end"
    return Panel(title, Axis("", 0, 1), Axis("", -slots, 0.1), marks, bare=True)


def _losses(found: Endings) -> Panel:
    """The members' losses in order, in the colours of their endings."""
    grid = found.grid
    ranks = evenly_spaced(len(grid), 1_500)
    losses = grid.judged_losses
    members = np.argsort(losses, kind="stable")[ranks]
    sound = losses[members] < np.inf
    floor = 1e-12 * grid.members.family(0).constant_loss or 1e-300
    logs = np.log10(np.maximum(losses[members[sound]], floor))
    colours = np.array(_colours(found))[found.labels[members[sound]]]
    dots = Dots((ranks[sound] + 0.5) / len(grid) * 100, logs, colours, 5)
    across = Axis("runs, from the best to the worst (%)", -2, 102)
    return Panel("The final losses", across, log_axis(grid.judged, logs), [dots])


def _colours(found: Endings) -> list[str]:
    """Blues for success, other hues for the rest."""
    hues = [hue for index, hue in enumerate(neuron_colours(10)) if index not in (0, 4)]
    choices = {"success": _BLUES, "short": hues, "scattered": [FAINT], "diverged": [INK]}
    cycles = {kind: itertools.cycle(colours) for kind, colours in choices.items()}
    return [next(cycles[group.kind]) for group in found.groups]


def _endings_of(subject: Grid | Endings) -> Endings:
    return subject if isinstance(subject, Endings) else endings(subject)
