"""Drawing panels with Matplotlib."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle

from backscope.errors import one_of
from backscope.files import PathLike, replacing
from backscope.views.axes import ticks_of
from backscope.views.lettering import lettered
from backscope.views.pixels import Pixels
from backscope.views.scene import Axis, Band, ColourBar, Dots, Heat, Labels, Lines, Mark, Panel
from backscope.views.style import FAINT, GRID, INK, MUTED, PAPER
from backscope.wording import shortened, width_of

Font = dict[str, Any]
# Users' names are text: a pair of dollars must not be typeset as mathematics.
_PLAIN = {"parse_math": False, "usetex": False}
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.95, 0.25, 0.6, 0.68  # inches around a panel
_HEADING = 0.45
_LETTERS_AN_INCH = 118  # at a size of one point


def picture(
    panels: Sequence[Panel],
    path: PathLike | None,
    title: str | None = None,
    places: Sequence[Axes] = (),
) -> Figure:
    """A figure of still `panels`: saved to `path`, or without one, handed to pyplot to show.

    With `places`, they are drawn on those axes of the user's own figure.
    """
    suffix = Path(path or "figure.png").suffix.lower()
    kind = one_of("picture format", suffix, (".png", ".svg", ".pdf"))
    if places:
        figure: Any = places[0].figure.figure  # past any subfigure
    elif path is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    else:
        figure = Figure()
    panels, heading = titled(panels, title)
    for panel, axes in zip(panels, places or lay_out(figure, len(panels), heading), strict=True):
        draw(axes, panel)
    if places and heading:
        _head(figure, heading)
    if path is not None:
        fast: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}} if kind == ".png" else {}
        with replacing(path) as draft:
            figure.savefig(draft, dpi=160 if len(panels) == 1 else 120, **fast)
    return figure  # type: ignore[no-any-return]


def titled(panels: Sequence[Panel], title: str | None) -> tuple[Sequence[Panel], str]:
    """A lone panel takes the user's title as its own. Several get it as a heading."""
    if title is None or len(panels) > 1:
        return panels, str(title or "")
    return [replace(panels[0], title=str(title))], ""


def lay_out(figure: Figure, count: int, heading: str = "") -> list[Axes]:
    """Fixed margins: a layout engine would take longer than all the drawing."""
    columns = 3 if count == 3 or count > 4 else min(2, count)
    rows = -(-count // columns)
    wide, high = {1: (8.0, 4.5), 2: (6.4, 4.0), 3: (5.0, 4.2)}[columns]
    inches = np.array([wide * columns, high * rows + _HEADING * bool(heading)] * 2)
    figure.set_size_inches(*inches[:2])
    figure.set_facecolor(PAPER)
    if heading:
        _head(figure, heading, x=_LEFT / inches[0], y=1 - 0.15 / inches[1], ha="left")
    size = wide - _LEFT - _RIGHT, high - _BOTTOM - _TOP
    corners = [(i % columns * wide, (rows - 1 - i // columns) * high) for i in range(count)]
    return [figure.add_axes(tuple([x + _LEFT, y + _BOTTOM, *size] / inches)) for x, y in corners]


def _head(figure: Figure, text: str, **place: Any) -> None:
    blank = Axis("", 0, 1)
    panel, families = lettered(Panel(text, blank, blank, []))
    style: Font = {"color": INK, "fontsize": 16, "fontweight": "bold", "fontfamily": families}
    figure.suptitle(panel.title, **style, **place, **_PLAIN)


def draw(axes: Axes, panel: Panel) -> list[list[Artist]]:
    """Draw a panel's last frame, and return each mark's artists."""
    panel, families = lettered(panel.at(-1))
    font: Font = {"fontfamily": families, **_PLAIN}
    axes.set(xlim=(panel.x.low, panel.x.high), ylim=(panel.y.low, panel.y.high), facecolor=PAPER)
    axes.set_autoscale_on(False)
    drawn = [_artists(axes, mark, font) for mark in panel.marks]
    for depth, (mark, artists) in enumerate(zip(panel.marks, drawn, strict=True), 3):
        for artist in artists:
            artist.set_zorder(depth)
        show(mark, artists)
    if panel.bare:
        axes.set_axis_off()
    else:
        _rule(axes, panel.x, panel.y, font)
    if panel.bar:
        _colour_bar(axes, panel.bar)
    if panel.square:
        axes.set_aspect("equal", anchor="NW" if panel.bare else "C")
    style: Font = {"color": INK, "fontsize": 13, "fontweight": "bold", **font}
    axes.set_title(
        panel.title, loc="left", y=1.0, pad=max(22, 8 + 12 * _legend(axes, panel, font)), **style
    )
    return drawn


def show(mark: Mark, artists: list[Any]) -> None:
    """Set a mark's artists to its present values."""
    if isinstance(mark, Lines):
        x, y = np.broadcast_arrays(np.atleast_2d(mark.x), np.atleast_2d(mark.y))
        artists[0].set_segments(np.stack([x, y], axis=-1))
        artists[0].set_color(mark.colour)
        artists[0].set_linewidth(mark.width)
    elif isinstance(mark, Dots):
        artists[0].set_offsets(np.column_stack([mark.x, mark.y]))
        artists[0].set_facecolor(mark.colour)
        artists[0].set_sizes(np.ravel(mark.size) ** 2)
        if mark.heading is not None:
            heads = [MarkerStyle(">").rotated(deg=angle) for angle in np.ravel(mark.heading)]
            artists[0].set_paths([h.get_path().transformed(h.get_transform()) for h in heads])
    elif isinstance(mark, Heat):
        artists[0].heat = mark
    elif isinstance(mark, Labels):
        values = np.broadcast_arrays(mark.x, mark.y, mark.text, mark.colour)
        for artist, x, y, text, colour in zip(artists, *values, strict=True):
            artist.set_position((x, y))
            artist.set_text(str(text))
            artist.set_color(str(colour))


def _artists(axes: Axes, mark: Mark, font: Font) -> list[Artist]:
    if isinstance(mark, Lines):
        dash = "--" if mark.dashed else "-"
        lines = LineCollection([], linestyles=dash, alpha=mark.alpha, joinstyle="round")
        return [axes.add_collection(lines, autolim=False)]
    if isinstance(mark, Dots):
        edge = {"edgecolors": mark.outline or "none", "linewidths": mark.outline_width}
        shape = "D" if mark.diamonds else "o"
        return [axes.scatter([], [], alpha=mark.alpha, marker=shape, **edge)]  # type: ignore[arg-type]
    if isinstance(mark, Band):
        return [axes.fill_between(mark.x, mark.low, mark.high, color=mark.colour, alpha=0.18, lw=0)]
    if isinstance(mark, Heat):
        return [axes.add_artist(Pixels(mark))]
    assert isinstance(mark, Labels)
    patch = {"facecolor": PAPER, "edgecolor": "none", "pad": 1.2, "alpha": 0.9}
    style = {"ha": mark.align, "va": "center", "bbox": patch if mark.backed else None, **font}
    return [axes.text(0, 0, "", fontsize=mark.size, **style) for _ in mark.text]


def _rule(axes: Axes, across: Axis, upward: Axis, font: Font) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(FAINT)
    axes.tick_params(length=0, pad=5, labelsize=10, labelcolor=MUTED)
    axes.grid(color=GRID, linewidth=0.8)
    axes.set_axisbelow(True)
    inches = np.array(axes.bbox.size) / axes.figure.dpi
    for ruler, axis, length in zip((axes.xaxis, axes.yaxis), (across, upward), inches, strict=True):
        label, size = _fitted(axis.label, length)
        ruler.set_label_text(label, color=MUTED, fontsize=size, **font)
        ticks = ticks_of(axis)
        ruler.set_ticks(list(ticks), list(ticks.values()), **font)


def _colour_bar(axes: Axes, bar: ColourBar) -> None:
    shading = ScalarMappable(
        Normalize(bar.axis.low, bar.axis.high), ListedColormap(list(bar.palette))
    )
    drawn, ticks = (
        axes.figure.colorbar(shading, ax=axes, pad=0.02, fraction=0.12),
        ticks_of(bar.axis),
    )
    drawn.set_ticks(list(ticks), labels=list(ticks.values()))
    drawn.set_label(bar.axis.label, color=MUTED)
    drawn.ax.tick_params(length=0, labelsize=9, labelcolor=MUTED)
    drawn.ax.spines[:].set_visible(False)


def _fitted(label: str, inches: float) -> tuple[str, int]:
    """An axis's label and its size. A long one takes two small lines, and may lose its middle."""
    if width_of(label) <= inches * _LETTERS_AN_INCH / 11:
        return label, 11
    letters = int(inches * _LETTERS_AN_INCH / 8 * len(label) / width_of(label))
    label = shortened(label, 2 * letters)
    lines = textwrap.wrap(label, letters)
    return "\n".join(lines if len(lines) <= 2 else [label[:letters], label[letters:]]), 8


def _legend(axes: Axes, panel: Panel, font: Font) -> int:
    """Returns the rows that it took."""
    entries = panel.legend()
    if not entries:
        return 0
    handles = [
        Line2D([], [], color=colour, lw=2.2, ls=(0, (1.5, 1)) if kind == "dashes" else "-")
        if kind in ("line", "dashes")
        else Line2D([], [], color=colour, marker="o" if kind == "dot" else "D", ms=5.5, ls="")
        for _, colour, kind in entries
    ]
    # Above the plot, where it hides nothing: in one row if that fits, and otherwise in two.
    room = int(axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi * 14.5)
    rows = 1 if sum(len(words) + 5 for words, _, _ in entries) <= room else 2
    columns = -(-len(entries) // rows)
    longest = room if rows == 1 else max(room // columns - 4, 6)
    spacing = {"handlelength": 1.2, "handletextpad": 0.5, "columnspacing": 1.2, "labelspacing": 0.2}
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.3}
    place |= {"ncols": columns, "fontsize": 9, "frameon": False, "borderpad": 0, **spacing}
    legend = axes.legend(handles, [""] * len(entries), **place)
    for text, (words, _, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=shortened(words, longest), color=INK, **font)
    return rows
