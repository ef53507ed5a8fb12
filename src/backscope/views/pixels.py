"""A Matplotlib artist for a `Heat` mark. Pillow scales it much faster than `imshow` does."""

import functools
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from PIL import Image

from backscope.arrays import Values
from backscope.views.scene import Heat


class Pixels(Artist):
    def __init__(self, heat: Heat) -> None:
        super().__init__()
        self.heat = heat

    def draw(self, renderer: Any) -> None:
        heat = self.heat
        corners = self.get_transform().transform(np.reshape(heat.extent, (2, 2)).T)
        width, height = np.diff((corners * renderer.get_image_magnification()).round(), axis=0)[0]
        colours = _colours(tuple(heat.palette))[heat.shades]
        image = Image.frombytes("RGBX", colours.shape[::-1], colours.tobytes())
        blend = Image.Resampling.BILINEAR if heat.smooth else Image.Resampling.NEAREST
        image = image.resize((max(int(width), 1), max(int(height), 1)), blend)
        context = renderer.new_gc()
        context.set_clip_rectangle(self.axes.bbox if self.axes else None)
        renderer.draw_image(context, *corners[0].round(), np.array(image))
        context.restore()


@functools.lru_cache(maxsize=64)
def _colours(palette: tuple[str, ...]) -> Values:
    return np.frombuffer(bytes.fromhex("".join(f"{colour[1:]}ff" for colour in palette)), np.uint32)
