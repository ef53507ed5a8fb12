"""Colours. A neuron has the same one in every picture."""

import numpy as np

from backscope.arrays import Floats, Values

INK, MUTED, FAINT, GRID, PAPER = "#1f2933", "#5f6b7a", "#aab4c0", "#e9edf1", "#ffffff"
POSITIVE, NEGATIVE = "#3b4f68", "#c8553d"
VALUE, ERROR = "#2563c9", "#c2255c"  # what flows forward, and what flows back
HELD_OUT = NEGATIVE
BEST, PINNED = "#0f9d74", "#7c4dcc"

# Okabe and Ito's colours, then Paul Tol's: both stay distinct with colour blindness.
_NEURONS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#999933", "#882255", "#44aa99"),
)
DIVERGING = ("#2166ac", "#92c5de", "#f7f7f7", "#f6c177", "#b35806")
DEPTHS = ("#d55e00", "#e69f00", "#009e73", "#0072b2", "#332288")  # from the first layer to the last
GROUND = ("#fffdf5", "#d5d9de", "#8793a1")  # a surface, on which any run's colour shows
SPECTRUM = ("#fde725", "#5ec962", "#21918c", "#3b528b", "#440154")  # Viridis, from low to high
SEQUENTIAL = ("#f7fbff", "#9ecae1", "#2171b5", "#08306b")


def neuron_colours(count: int) -> list[str]:
    return [_NEURONS[index % len(_NEURONS)] for index in range(count)]


def blend(stops: tuple[str, ...], shares: Floats) -> Values:
    """The colours at `shares` (0 to 1) of the way along evenly spaced `stops`."""
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    places = np.linspace(0, 1, len(stops))
    red, green, blue = (np.interp(shares, places, c).round().astype(int) for c in channels)
    return np.strings.mod("#%06x", red << 16 | green << 8 | blue)


def palette(stops: tuple[str, ...], size: int = 33) -> tuple[str, ...]:
    return tuple(blend(stops, np.linspace(0, 1, size)).tolist())
