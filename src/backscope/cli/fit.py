"""`backscope fit`."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import backscope as bs
from backscope.cli.options import File, Flag, Json, Reading, given
from backscope.cli.output import Output, progress
from backscope.errors import InputError
from backscope.files import check_writable

if TYPE_CHECKING:
    from backscope.arrays import Floats


@Parameter(name="*", group="Reading a table")
@dataclass(frozen=True, kw_only=True)
class Points(Reading):
    x: str | None = None
    "The x column, by name or by number from 1."
    y: str | None = None
    "The y column. By default, the last."
    sample_weight: str | None = None
    "A column of weights. Each multiplies its row's squared error."

    def read(self, file: str) -> tuple[bs.Data, Floats | None]:
        settings = given(self)
        if (weights := settings.pop("sample_weight", None)) is None:
            return bs.read(file, classes=False, **settings), None
        if self.y is None:
            raise InputError("--sample-weight needs --y, to tell the two columns apart.")
        # Read together, so that a row with a missing cell is dropped from both.
        settings["y"] = [self.y, weights]
        both = bs.read(file, classes=False, **settings)
        y, weight = both.targets.T
        return both.replacing(y=y, targets=y[:, None], y_names=both.y_names[:1]), weight


@Parameter(name="*", group="The line")
@dataclass(frozen=True, kw_only=True)
class Wishes:
    kinks: int | None = None
    "How many. By default, each size is fitted and one is recommended."
    max_kinks: int | None = None
    "The largest size to try without --kinks. By default, 8."
    effort: float | None = None
    "The work spent on the proof: 1 by default, and 0 for none."
    min_points: int | None = None
    "The least number of rows in a segment."
    through: Annotated[tuple[str, float] | None, Parameter(allow_leading_hyphen=True)] = None
    "The x and y of a point to pass through."
    flat_first: Flag = False
    "Make the first segment flat."
    flat_last: Flag = False
    "Make the last segment flat."
    monotone: str | None = None
    "increasing, decreasing or either."


@Parameter(name="*", group="Confidence intervals")
@dataclass(frozen=True, kw_only=True)
class Resampling:
    intervals: Flag = False
    "Give intervals for kinks and slopes. Any option below does so too."
    level: float | None = None
    "By default, 0.95."
    resamples: int | None = None
    "Sets of kinks drawn in each round of the search for the ends. By default, 500."
    seed: int | None = None
    "Of those draws."


def fit(
    file: File,
    /,
    *,
    points: Points = Points(),
    wishes: Wishes = Wishes(),
    resampling: Resampling = Resampling(),
    out: Path | None = None,
    svg: Flag = False,
    json: Json = False,
) -> None:
    """Find the best broken line through x,y data, and prove it.

    Parameters
    ----------
    out
        A folder for the picture and the equivalent network. Without it, nothing is written.
    svg
        The picture as SVG, not PNG.
    """
    if out:
        check_writable(out)
    elif svg:
        raise InputError("--svg goes with --out, which names the folder for the picture.")
    data, weights = points.read(str(file))
    with Output(json, file) as output:
        with progress("Proving") as update:
            line = bs.fit(data, sample_weight=weights, progress=update, **given(wishes))
        output.notes(line.data.notes)
        output.facts |= _facts(line)
        settings, intervals = given(resampling), None
        if settings.pop("intervals") or settings:
            with progress("Intervals") as update:
                intervals = line.intervals(progress=update, **settings)
            output.facts["intervals"] = asdict(intervals) | {"kinks": _places(intervals.kinks)}
        output.say(*line.blocks(intervals))
        if out:
            picture = output.file(out / ("fit.svg" if svg else "fit.png"))
            bs.plot(line, picture, intervals=intervals)
            bs.save(bs.train(line.network, line.data, steps=0), output.file(out / "fit.npz"))


def _facts(line: bs.BrokenLine) -> dict[str, Any]:
    names = ("slopes", "heights", "formula", "sse", "lower_bound", "proved")
    return {
        "x": line.data.x_names[0],
        "y": line.data.y_names[0],
        "rows": len(line.data),
        "kinks": _places(line.kinks),
        "corners": _places(line.corners),
        **{name: getattr(line, name) for name in names},
        "choice": asdict(line.choice) if line.choice else None,
    }


def _places(places: Any) -> Any:
    """Numbers as they are, and dates as ISO 8601 text."""
    return places.astype(str) if places.dtype.kind == "M" else places
