"""The error surface over two parameters, with a run's path on it."""

import numpy as np

from backscope.arrays import Floats
from backscope.errors import InputError
from backscope.network.shape import Shape
from backscope.training.probe import Probe
from backscope.training.run import Run
from backscope.views.axes import span
from backscope.views.frames import Frames
from backscope.views.scene import Dots, Heat, Lines, Panel
from backscope.views.style import INK, NEGATIVE, PAPER, SEQUENTIAL, palette
from backscope.wording import number

_BANDS, _WORK = 18, 1e9  # shades of loss; multiplications to spend


def error_surface(run: Run, x: str | None = None, y: str | None = None) -> Panel:
    """The other parameters keep their final values. By default, the two that moved the most."""
    task, shape, trail = run.task, run.start.shape, Frames.paced(run, 400).parameters
    asked = [None if name is None else _place(shape, name) for name in (x, y)]
    if x is not None and asked[0] == asked[1]:
        raise InputError(f"x and y are both {x}; choose two different parameters.")
    moved = np.argsort(-np.where(task.free, np.ptp(trail, axis=0), -1), kind="stable")
    spare = (int(place) for place in moved if place not in asked)
    places = [next(spare) if place is None else place for place in asked]
    path = trail[:, places].T
    across, upward = (
        span(_name(shape, place), values, margin=0.35)
        for place, values in zip(places, path, strict=True)
    )
    rows = task.training.thinned(1_000)
    pixels = int(np.clip(np.sqrt(_WORK / len(rows) / (shape.count + 20)), 12, 140))
    centres = [np.linspace(a.low, a.high, 2 * pixels + 1)[1::2] for a in (across, upward)]
    probe, parameters = Probe(task), run.network.parameters.copy()

    def loss(point: Floats) -> float:
        parameters[places] = point
        return probe.loss(parameters, rows)

    losses = np.apply_along_axis(loss, -1, np.stack(np.meshgrid(*centres), axis=-1))
    losses = np.clip(np.nan_to_num(losses, nan=np.inf), 1e-6 * task.constant_loss + 1e-300, 1e300)
    heights = np.log(losses)
    shades = ((heights - heights.min()) / (np.ptp(heights) or 1.0) * (_BANDS - 1)).round()
    colours = palette(SEQUENTIAL[:3], _BANDS + 2)[2:]
    extent = across.low, across.high, upward.low, upward.high
    marks = [
        Heat(shades.astype(np.uint8), extent, colours),
        Lines(path[0], path[1], NEGATIVE, 1.6),
        Dots(path[0, [0, -1]], path[1, [0, -1]], [NEGATIVE, INK], 9, 1, PAPER, ["start", "end"]),
    ]
    key = {
        f"loss {number(losses.min(), 2)}": colours[0],
        f"loss {number(losses.max(), 2)}": colours[-1],
    }
    sliced = task.free.sum() > task.free[places].sum()
    title = "The error surface" + (", other parameters as they end" if sliced else "")
    return Panel(title, across, upward, marks, key=key)


def _place(shape: Shape, name: str) -> int:
    places = shape.select(name)
    if len(places) != 1:
        raise InputError(
            f"{name} names {len(places)} parameters, but an axis is one, such as "
            f"{_name(shape, places[0])}."
        )
    return int(places[0])


def _name(shape: Shape, place: int) -> str:
    return next(
        f"{kind}[{layer}]{index.tolist()}"
        for kind, layers in zip(
            ("weights", "biases"), shape.split(np.arange(shape.count)), strict=True
        )
        for layer, places in enumerate(layers)
        for index in np.argwhere(places == place)
    )
