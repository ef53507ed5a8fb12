"""A folder of a sweep's finished blocks, from which it resumes after being killed."""

import hashlib
import importlib.metadata
from dataclasses import astuple
from pathlib import Path

import numpy as np

from backscope.arrays import Values
from backscope.errors import InputError
from backscope.files import PathLike, replacing
from backscope.training.members import Members


class Ledger:
    def __init__(self, path: PathLike, members: Members) -> None:
        self._folder, mine = Path(path), _fingerprint(members)
        stamp = self._folder / "settings.sha256"
        if self._folder.is_file():
            raise InputError(f"{path} is a file, but a sweep saves its blocks in a folder.")
        if not stamp.exists() and not any(self._folder.glob("block-*.npz")):
            with replacing(stamp) as draft:
                draft.write_bytes(mine)
        elif not stamp.exists() or stamp.read_bytes() != mine:
            raise InputError(
                f"{path} holds a sweep with other settings or data; choose another folder, or "
                "delete that one."
            )

    def read(self, block: range, into: Values) -> bool:
        """Fill `into` with the block if it was saved. A damaged one is simply done again."""
        try:
            with np.load(self._file(block)) as saved:
                into[:] = saved["summary"]
        except Exception:
            return False
        return True

    def write(self, block: range, summary: Values) -> None:
        with replacing(self._file(block)) as draft:
            np.savez(draft, summary=summary)

    def _file(self, block: range) -> Path:
        return self._folder / f"block-{block.start}-{block.stop}.npz"


def _fingerprint(members: Members) -> bytes:
    task, digest = members.family(0), hashlib.sha256()
    start, data = task.start, members.data
    settings = astuple(start.shape), astuple(task.recipe), list(members.axes), members.jitter
    formula = data.source.get("formula"), data.source.get("noise")
    version = importlib.metadata.version("backscope")
    digest.update(repr((version, type(members.net), settings, formula)).encode())
    arrays = data.inputs, data.targets, start.parameters, *members.axes.values()
    for array in (*arrays, *astuple(start.x_scaling), *astuple(start.y_scaling)):
        digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.hexdigest().encode()
