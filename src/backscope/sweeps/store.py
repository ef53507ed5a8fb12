"""A folder of a sweep's finished blocks, from which it resumes after being killed."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from backscope.arrays import Values
from backscope.errors import InputError
from backscope.files import PathLike, check_writable, replacing
from backscope.network.network import Network
from backscope.sweeps.blocks import version
from backscope.sweeps.measures import Asked, own_value
from backscope.sweeps.members import Members


class BlockStore:
    """Each block's file is named after the sweep's fingerprint, so no other sweep can read it."""

    def __init__(self, path: PathLike, members: Members, asked: Asked) -> None:
        self._folder, self._stem = Path(path), f"block-{_fingerprint(members, asked)}-"
        check_writable(self._folder)
        if any(not file.name.startswith(self._stem) for file in self._folder.glob("block-*.npz")):
            raise InputError(
                f"{path} holds a sweep with other settings or data; choose another folder, or "
                "delete that one."
            )

    def read(self, block: range, into: Values) -> bool:
        """Fill `into` with the block if it was saved. A damaged one is simply done again."""
        try:
            with self._file(block).open("rb") as file:
                into[:] = np.load(file)["summary"]
        except Exception:
            return False
        return True

    def write(self, block: range, summary: Values) -> None:
        with replacing(self._file(block)) as draft:
            np.savez(draft, summary=summary)

    def _file(self, block: range) -> Path:
        return self._folder / f"{self._stem}{block.start}-{block.stop}.npz"


def _fingerprint(members: Members, asked: Asked) -> str:
    """A hash of all that decides the results, defaults included."""
    digest = hashlib.sha256()
    for part in _deciding(members, asked):
        numbers = isinstance(part, np.ndarray) and part.dtype != object
        digest.update(
            repr(part.shape).encode() + part.tobytes() if numbers else repr(part).encode()
        )
    return digest.hexdigest()[:24]


def _deciding(members: Members, asked: Asked) -> Iterator[Any]:
    yield from (version(), list(members.axes), members.jitter, asked.settles, asked.steps)
    yield from (each.tolist() if each.dtype == object else each for each in members.axes.values())
    for data in members.apart.get("data", [members.data]):
        formula = [data.source.get(name) for name in ("formula", "domain", "noise")]
        yield from (data.inputs, data.targets, formula if "sample" in members.axes else None)
    yield [type(each) for each in members.apart.get("network", [members.net])]
    for task in members.shapes():
        start = task.start
        yield astuple(start.shape), start.shape.activations, task.recipe, start.classes
        yield from (start.parameters, *astuple(start.x_scaling), *astuple(start.y_scaling))
    for name, measure in asked.measures.items():
        yield name, _known_by(measure, members) if callable(measure) else measure


def _known_by(function: Callable[[Network], float], members: Members) -> Any:
    """The user's own measure, by its code and by what it says of two random networks."""
    code = getattr(function, "__code__", None)
    constants = code and [each for each in code.co_consts if isinstance(each, int | float | str)]
    start = members.task(0).start
    noise = np.random.default_rng(0).normal(size=(2, start.shape.count)) * start.shape.trainable
    values = [own_value(function, start.with_parameters(start.parameters + each)) for each in noise]
    return code and (code.co_code, code.co_names), constants, values
