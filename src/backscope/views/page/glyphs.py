"""Panels as layers of glyphs and their columns, ready for JSON. `assets/glyphs.js` paints them."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from PIL import ImageColor

from backscope.arrays import Values
from backscope.views.axes import ticks_of
from backscope.views.scene import Axis, Dots, Heat, Labels, Lines, Mark, Moving, Panel
from backscope.views.style import PAPER

Json = dict[str, Any]
_PIXELS = 1.15  # to a point
_FAR = 1e4  # axis lengths; a canvas cannot draw to a diverged run's coordinates


def encoded(panel: Panel) -> Json:
    """A timeline's moving mark is left out: the page slides a cursor, and need not repaint."""
    marks = [mark for mark in panel.marks if not (panel.timeline and mark.moving())]
    optional = [text for m in marks if isinstance(m, Lines) and m.optional for text in m.legend]
    return {
        **{name: getattr(panel, name) for name in ("title", "bare", "square", "timeline")},
        "x": _ruler(panel.x, panel.bare, lambda text: 6.3 * len(text) + 6),
        "y": _ruler(panel.y, panel.bare, lambda _: 13),
        "legend": [(*entry, entry[0] in optional) for entry in panel.legend()],
        "layers": [
            _layer(mark, panel.x, panel.y) | {"moving": bool(mark.moving()), "level": level}
            for mark, level in zip(marks, _levels(marks), strict=True)
        ],
    }


def _levels(marks: Sequence[Mark]) -> list[int]:
    """There are two canvases. The still marks at the back, or the moving ones, get their own."""
    changed = np.cumsum([bool(mark.moving()) != bool(marks[0].moving()) for mark in marks])
    return [int(count > 0) for count in changed]


def _ruler(axis: Axis, bare: bool, pixels: Callable[[str], float]) -> Json:
    """Each tick's share of the way along, its text, and the length of axis that it needs."""
    ticks = {} if bare else ticks_of(axis)
    shares = (np.array(list(ticks)) - axis.low) / (axis.high - axis.low)
    sizes = np.array([pixels(text) for text in ticks.values()])
    # The odd ticks give way first, then every second of the rest, and so on.
    pairs = [(i, i - (i & -i)) for i in range(1, len(ticks))]
    rooms = [0, *(round(sizes[[i, j]].mean() / (shares[i] - shares[j])) for i, j in pairs)]
    return asdict(axis) | {"ticks": list(zip(shares, ticks.values(), rooms, strict=False))}


def _layer(mark: Mark, across: Axis, upward: Axis) -> Json:
    """A glyph's name, the style that its items share, and a column for the rest of each."""
    style: Json
    if isinstance(mark, Heat):
        palette = b"".join(bytes(ImageColor.getcolor(each, "RGBA")) for each in mark.palette)
        style = {"extent": list(map(float, mark.extent)), "columns": _array(mark.shades).shape[-1]}
        style |= {"palette": base64.b64encode(palette).decode(), "smooth": mark.smooth}
        columns = {"shades": _column(mark.shades, 2, "u1")}
        return {"glyph": "heat", "style": style, "columns": columns}
    assert isinstance(mark, Lines | Dots | Labels)
    depth = int(isinstance(mark, Lines))
    x, y = _places(mark.x, across, depth), _places(mark.y, upward, depth)
    colour = _column(mark.colour)
    if isinstance(mark, Lines):
        style = {"alpha": mark.alpha, "dashed": mark.dashed}
        columns = {"xs": x, "ys": y, "colour": colour, "width": _column(mark.width)}
        return {"glyph": "lines", "style": style, "columns": columns, "optional": mark.optional}
    columns = {"x": x, "y": y, "colour": colour}
    if isinstance(mark, Dots):
        style = {"alpha": mark.alpha, "outline": mark.outline, "outline_width": mark.outline_width}
        columns["size"] = _column(mark.size, by=_PIXELS)
        if mark.diamonds:
            style["shape"] = "diamond"
        if mark.heading is not None:
            style["shape"], columns["heading"] = "arrowhead", _column(mark.heading, by=np.pi / 180)
        return {"glyph": "dots", "style": style, "columns": columns}
    style = {"size": round(mark.size * _PIXELS), "align": mark.align}
    if mark.backed:
        style["backing"] = f"{PAPER}e6"  # nine tenths opaque
    return {"glyph": "labels", "style": style, "columns": columns | {"text": _column(mark.text)}}


def _places(value: Any, axis: Axis, depth: int) -> Json:
    """In single precision, unless that would blur them, as it does times of day."""
    length, largest = axis.high - axis.low, max(abs(axis.low), abs(axis.high))
    near = np.clip(_array(value), axis.low - _FAR * length, axis.high + _FAR * length)
    dtype = "f4" if 1e-30 < largest < min(1e3 * length, 1e30) else "f8"
    return _column(Moving(near) if isinstance(value, Moving) else near, depth, dtype)


def _column(value: Any, depth: int = 0, dtype: str = "f4", by: float = 1) -> Json:
    """One item's value has `depth` dimensions. Without one more, all the items share it."""
    array, moving = _array(value), isinstance(value, Moving)
    if array.ndim == depth + moving:
        array = np.expand_dims(array, int(moving))
    if array.dtype.kind == "U":
        return {"moving": moving, "values": array.tolist()}
    raw = (array if dtype == "u1" else array * by).astype(f"<{dtype}").tobytes()
    packed = {"dtype": dtype, "shape": array.shape, "base64": base64.b64encode(raw).decode()}
    return {"moving": moving, "values": packed}


def _array(value: Any) -> Values:
    return np.asarray(value.frames if isinstance(value, Moving) else value)
