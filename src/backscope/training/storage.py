"""A run as one file: a zip of NumPy arrays and a JSON header, with no pickle."""

import json
import zipfile
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Values
from backscope.data.dataset import Data
from backscope.engine.planning import state_size
from backscope.errors import InputError, one_of, whole
from backscope.files import PathLike, replacing
from backscope.network.activation import as_activation
from backscope.network.meeting import meet
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape
from backscope.training.recipe import Recipe
from backscope.training.run import Run, check_run
from backscope.training.stopping import ENDINGS
from backscope.training.task import Task

FORMAT, VERSION = "backscope run", 1
_DATA_FIELDS = ("x_names", "y_names", "dates", "classes", "numeric", "notes", "source")


def save(run: Run, path: PathLike) -> None:
    """Write all that is needed to replay and continue `run`, its data included."""
    check_run(run)
    network, data, shape = run.start, run.data, run.start.shape
    header = {
        "format": FORMAT,
        "version": VERSION,
        "shape": {field.name: getattr(shape, field.name) for field in fields(shape)},
        "classes": network.classes,
        "data": {name: getattr(data, name) for name in _DATA_FIELDS},
        "recipe": asdict(run.recipe),
        "ended": run.ended,
        "loss": run.loss,
    }
    arrays: dict[str, Any] = {
        "header": np.array(json.dumps(header, default=str)),
        "x": data.x,
        "y": data.y,
        "held": run.task.held,
        "x_scaling": [network.x_scaling.offset, network.x_scaling.scale],
        "y_scaling": [network.y_scaling.offset, network.y_scaling.scale],
        "checkpoints": run.checkpoints,
        "states": run.states,
    }
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def load(path: PathLike) -> Run:
    """The run that `save` wrote."""
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            try:
                return _rebuilt(path, _arrays(path, file))
            except _Refused:
                raise
            except Exception as error:  # damage can surface as nearly any kind of error
                raise InputError(f"{path} is damaged or is not a saved run ({error}).") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


class _Refused(InputError):
    """The file may be whole, but this version will not open it."""


def _arrays(path: PathLike, file: Any) -> dict[str, Values]:
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > limits.RUN_FILE_BYTES:
            raise _Refused(
                f"{path} unpacks to {size:,} bytes, and the limit is {limits.RUN_FILE_BYTES:,}."
            )
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
            for name in archive.namelist()
        }


def _rebuilt(path: PathLike, arrays: dict[str, Values]) -> Run:
    header = json.loads(arrays["header"].item())
    one_of("file format", header["format"], [FORMAT])
    if header["version"] > VERSION:
        raise _Refused(
            f"{path} was saved by a newer Backscope (format {header['version']}; this one reads "
            f"up to {VERSION}). Upgrade Backscope to open it."
        )
    data, shape = _data(arrays["x"], arrays["y"], **header["data"]), _shape(**header["shape"])
    checkpoints, states = arrays["checkpoints"].astype(np.int64), arrays["states"].astype(float)
    maps = Scaling(*arrays["x_scaling"]), Scaling(*arrays["y_scaling"])
    start = Network(shape, states[0, : shape.count], *maps, tuple(header["classes"]))
    start = replace(meet(start, data, slice(None), scale=None, loss=None), shape=shape)
    task = Task.of(start, data, arrays["held"].astype(bool), Recipe(**header["recipe"]))
    # The kernels trust these sizes, so they are checked here.
    if (
        states.shape != (len(checkpoints), state_size(shape.count, task.method.optimizer))
        or checkpoints[0] != 0
        or (np.diff(checkpoints) <= 0).any()
        or (task.training.x.shape[1:], task.training.y.shape[1:])
        != (shape.sizes[:1], shape.sizes[-1:])
        or task.recipe.batch_size > len(task.training)
    ):
        raise ValueError("its parts do not fit together")
    ended = ENDINGS[ENDINGS.index(header["ended"])]
    return Run(task, checkpoints, states, ended, float(header["loss"]))


def _shape(sizes: list[int], hidden: list[str], output: str, **rest: Any) -> Shape:
    if len(hidden) != len(sizes) - 2:
        raise ValueError("its layers do not fit together")
    counts = tuple(whole("A layer's size", size, 1) for size in sizes)
    return Shape(counts, tuple(map(as_activation, hidden)), as_activation(output), **rest)


def _data(x: Values, y: Values, classes: list[Any], numeric: bool, **rest: Any) -> Data:
    data = Data(x, y, classes=False if numeric else None, **rest)
    return data.with_classes(tuple(classes)) if classes else data
