"""The lab's four kinds of target: an example, a formula, a sketch and an uploaded file."""

import functools
import io
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from backscope import limits
from backscope.arrays import Floats
from backscope.data.dataset import Data
from backscope.data.formula import sample
from backscope.data.reader import read
from backscope.errors import InputError, one_of, whole
from backscope.examples import EXAMPLES
from backscope.tables.formats import read_cells

KINDS = ("example", "formula", "sketch", "file")
SAMPLING = {"low": "0", "high": "4", "points": "400", "noise": "0"}  # of a formula, by default
READING = ("decimal", "date_order", "missing")  # what settles an ambiguous file
NAMES = (*KINDS, *SAMPLING, *READING, "x", "y")

_SKETCH_POINTS, _SKETCH_ROWS, _SKETCH_SIZE = 65, 200, 4  # the pad runs from 0 to 4 both ways


class Upload(NamedTuple):
    name: str
    contents: bytes
    columns: tuple[str, ...]


_uploads: dict[str, Upload] = {}  # by a token that only the tab which sent the file knows


def keep(name: str, contents: bytes) -> str:
    """Hold a table in memory, in place of the one unused for longest, and return its token."""
    cells, token = read_cells(io.BytesIO(contents)), secrets.token_hex(8)
    _uploads[token] = Upload(name, contents, cells.names)
    for old in list(_uploads)[: -limits.LAB_UPLOADS]:
        _uploads.pop(old, None)
    return token


def upload(token: str) -> Upload:
    if token not in _uploads:
        raise InputError("This lab does not hold the link's file; upload it again.")
    _uploads[token] = _uploads.pop(token)
    return _uploads[token]


def data_of(settings: Mapping[str, str]) -> Data:
    return _data(**{name: settings[name] for name in NAMES if name in settings})


@functools.lru_cache(maxsize=8)
def _data(**given: str) -> Data:
    if len(kinds := [kind for kind in KINDS if kind in given]) > 1:
        raise InputError(f"The address has two targets, {kinds[0]} and {kinds[1]}; keep one.")
    if "example" in given:
        return EXAMPLES[one_of("example", given["example"], EXAMPLES)].data()
    if "formula" in given:
        texts = {name: given.get(name) or default for name, default in SAMPLING.items()}
        low, high, points, noise = (_number(*each) for each in texts.items())
        points = whole("points", points, 1, limits.LAB_ROWS)
        return sample(given["formula"], (low, high), points, noise=noise)
    if "sketch" in given:
        x = np.linspace(0, _SKETCH_SIZE, _SKETCH_ROWS, endpoint=False).round(2)
        return Data(x, _resampled(given["sketch"], x / _SKETCH_SIZE).round(3), classes=False)
    file = upload(given["file"])
    columns: Any = {
        name: [whole("A column", each, 1) for each in numbers(name, given.get(name, ""))] or None
        for name in "xy"
    }
    columns |= {name: given[name] for name in READING if given.get(name)}
    data = read(io.BytesIO(file.contents), **columns)
    if len(data) > limits.LAB_ROWS:
        raise InputError(
            f"The file has {len(data):,} rows, and the lab's limit is {limits.LAB_ROWS:,}; "
            "backscope train takes more."
        )
    data.source["source"] = file.name  # for the Python that reads it again
    return data


def sketched(sketch: str | None, stroke: Sequence[Sequence[float]]) -> Floats:
    """Evenly spaced heights: the stroke's where it passed, and elsewhere those from before."""
    across, upward = np.array(stroke, float).T
    grid, order = np.linspace(0, 1, _SKETCH_POINTS), np.argsort(across, kind="stable")
    heights = np.interp(grid, across[order], upward[order] * _SKETCH_SIZE)
    if sketch:
        passed = (grid >= across.min()) & (grid <= across.max())
        heights = np.where(passed, heights, _resampled(sketch, grid))
    return np.asarray(heights.round(2))


def outline(sketch: str) -> str:
    """A sketch as the points of an SVG polyline in the unit square."""
    grid = np.linspace(0, 1, _SKETCH_POINTS)
    pairs = zip(grid, 1 - _resampled(sketch, grid) / _SKETCH_SIZE, strict=True)
    return " ".join(f"{x:.3f},{y:.3f}" for x, y in pairs)


def _resampled(sketch: str, shares: Floats) -> Floats:
    heights = numbers("sketch", sketch) or [0.0]
    return np.asarray(np.interp(shares, np.linspace(0, 1, len(heights)), heights))


def numbers(name: str, text: str) -> list[float]:
    """Of a setting that lists them with commas between."""
    return [_number(name, part) for part in text.split(",") if part]


def _number(name: str, text: str) -> float:
    try:
        if np.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{name} needs a number, not {text!r}.")
