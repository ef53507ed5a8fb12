"""What a picture shows, as plain values. Matplotlib draws it for files, and a canvas for pages.

Any field of a mark may be `Moving`: one value for each frame. Every axis is linear;
logarithmic and date axes are positions with their own ticks. Sizes are in points.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from backscope.arrays import Values
from backscope.views.style import INK


@dataclass(frozen=True, eq=False)
class Moving:
    frames: Values  # the first axis is the frame


@dataclass(frozen=True, eq=False)
class Mark:
    def moving(self) -> dict[str, Values]:
        values = ((each.name, getattr(self, each.name)) for each in fields(self))
        return {name: value.frames for name, value in values if isinstance(value, Moving)}

    def at(self, frame: int) -> Self:
        return replace(self, **{name: frames[frame] for name, frames in self.moving().items()})


@dataclass(frozen=True, eq=False)
class Lines(Mark):
    x: Any  # (lines, points), or (points,) if they share it
    y: Any
    colour: Any = INK  # one, or one a line; so is the width
    width: Any = 2.0
    dashed: bool = False
    alpha: float = 1.0
    legend: Sequence[str] = ()  # for the first lines
    optional: bool = False  # a page hides it until it is asked for


@dataclass(frozen=True, eq=False)
class Band(Mark):
    """The area between two lines. It is drawn in files only, and stands still."""

    x: Any
    low: Any
    high: Any
    colour: str = INK


@dataclass(frozen=True, eq=False)
class Dots(Mark):
    x: Any
    y: Any
    colour: Any = INK  # one, or one a dot
    size: Any = 5.0  # the diameter
    alpha: float = 1.0
    outline: str | None = None
    legend: Sequence[str] = ()
    heading: Any = None  # makes them arrowheads: degrees, anticlockwise from the right
    diamonds: bool = False

    @property
    def outline_width(self) -> float:
        if self.diamonds:
            return 1.1
        return min(1.2, float(np.max(self.at(-1).size, initial=0)) / 9)


@dataclass(frozen=True, eq=False)
class Labels(Mark):
    x: Any
    y: Any
    text: Any  # one a label
    colour: Any = INK
    size: float = 10.0
    align: str = "center"  # or "left", "right"
    backed: bool = False  # on a patch of paper, to be read over lines


@dataclass(frozen=True, eq=False)
class Heat(Mark):
    shades: Any  # (rows from the bottom, columns) of uint8 places in the palette
    extent: tuple[float, float, float, float]  # left, right, bottom, top
    palette: Sequence[str]
    smooth: bool = False


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Mapping[float, str] | None = None  # None: round numbers


@dataclass(frozen=True)
class ColourBar:
    palette: Sequence[str]
    axis: Axis


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]  # from the back to the front
    bare: bool = False  # a diagram, without axes
    square: bool = False  # a unit is as long across as upward
    timeline: bool = False  # its x is the step
    key: Mapping[str, str] = field(default_factory=dict)  # more legend entries: text to colour
    bar: ColourBar | None = None  # drawn in files only

    def at(self, frame: int) -> "Panel":
        return replace(self, marks=[mark.at(frame) for mark in self.marks])

    def adding(self, *marks: Mark) -> "Panel":
        return replace(self, marks=[*self.marks, *marks])

    def legend(self) -> list[tuple[str, str, str]]:
        """Each entry's text, colour and kind: "dot", "diamond", "line" or "dashes"."""
        entries = [(text, colour, "dot") for text, colour in self.key.items()]
        for mark in self.at(-1).marks:
            if isinstance(mark, Dots) and mark.diamonds:
                colour = mark.colour if isinstance(mark.colour, str) else INK
                entries += [(text, colour, "diamond") for text in mark.legend]
            elif isinstance(mark, Lines | Dots):
                kind = "dot" if isinstance(mark, Dots) else "dashes" if mark.dashed else "line"
                pairs = zip(mark.legend, np.ravel(mark.colour).tolist(), strict=False)
                entries += [(text, colour, kind) for text, colour in pairs]
        return entries
