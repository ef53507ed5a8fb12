"""A folder of a sweep's finished blocks, from which it resumes after being killed."""

import hashlib
from dataclasses import astuple
from pathlib import Path

import numpy as np

from backscope.arrays import Values
from backscope.errors import InputError
from backscope.files import PathLike, check_writable, replacing
from backscope.sweeps.blocks import version
from backscope.sweeps.members import Members


class BlockStore:
    """Each block's file is named after the sweep's fingerprint, so no other sweep can read it."""

    def __init__(self, path: PathLike, members: Members) -> None:
        self._folder, self._stem = Path(path), f"block-{_fingerprint(members)}-"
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


def _fingerprint(members: Members) -> str:
    """A hash of all that decides the results, defaults included."""
    data, digest = members.data, hashlib.sha256()
    formula = [data.source.get(name) for name in ("formula", "domain", "noise")]
    settings = version(), type(members.net), list(members.axes), members.jitter
    digest.update(repr((settings, formula if "sample" in members.axes else None)).encode())
    arrays = [data.inputs, data.targets, *members.axes.values()]
    for task in members.shapes():
        start = task.start
        digest.update(
            repr(
                (astuple(start.shape), start.shape.activations, task.recipe, start.classes)
            ).encode()
        )
        arrays += [start.parameters, *astuple(start.x_scaling), *astuple(start.y_scaling)]
    for array in arrays:
        digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.hexdigest()[:24]
