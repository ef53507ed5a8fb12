"""Users' names in a figure: in a font that has their letters, and without control characters."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import font_manager, ft2font, rcParams

from backscope.views.scene import Axis, Dots, Labels, Lines, Mark, Moving, Panel
from backscope.wording import printable


def lettered(panel: Panel) -> tuple[Panel, list[str]]:
    """The panel with text that can be drawn, and the font families that it needs.

    A letter that no installed font has is spelt in Latin ones, which say more than a box would.
    """
    families = dict.fromkeys(rcParams["font.family"])

    def drawable(text: str) -> str:
        if (text := printable(text)).isascii():
            return text
        from anyascii import anyascii

        found = [_family_with(letter) for letter in text]
        families.update(dict.fromkeys(filter(None, found)))
        pairs = zip(text, found, strict=True)
        return "".join(letter if family else anyascii(letter) for letter, family in pairs)

    def axis(old: Axis) -> Axis:
        ticks = old.ticks and {place: drawable(text) for place, text in old.ticks.items()}
        return replace(old, label=drawable(old.label), ticks=ticks)

    changes: dict[str, Any] = {
        "title": drawable(panel.title),
        "x": axis(panel.x),
        "y": axis(panel.y),
    }
    changes["key"] = {drawable(text): colour for text, colour in panel.key.items()}
    marks = [_reworded(mark, drawable) for mark in panel.marks]
    return replace(panel, marks=marks, **changes), list(families)


def _reworded(mark: Mark, drawable: Callable[[str], str]) -> Mark:
    if isinstance(mark, Lines | Dots):
        return replace(mark, legend=list(map(drawable, mark.legend)))
    if isinstance(mark, Labels) and not isinstance(mark.text, Moving):  # what moves is numbers
        return replace(mark, text=[drawable(str(text)) for text in np.ravel(mark.text)])
    return mark


@functools.cache
def _family_with(letter: str) -> str | None:
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    if usual.get_char_index(ord(letter)):
        return str(usual.family_name)
    return next((name for name, font in _fonts().items() if font.get_char_index(ord(letter))), None)


@functools.cache
def _fonts() -> dict[str, ft2font.FT2Font]:
    """One upright face of each installed family, those without serifs first."""
    faces = [face for face in font_manager.fontManager.ttflist if face.style == "normal"]
    fonts = {}
    for face in sorted(faces, key=lambda face: ("Sans" not in face.name, face.weight != 400)):
        # The "last resort" fonts have a box for every letter.
        if face.name not in fonts and "lastresort" not in face.name.replace(" ", "").lower():
            try:
                fonts[face.name] = ft2font.FT2Font(face.fname)
            except (OSError, RuntimeError):  # removed since Matplotlib made its list
                continue
    return fonts
