"""`load`, which opens a file of any released format."""

import json
import zipfile
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Values
from backscope.errors import InputError, one_of
from backscope.files import PathLike
from backscope.runfile import format_1, format_2
from backscope.runfile.format_2 import FORMAT, VERSION
from backscope.training.run import Run

_READERS = {1: format_1.read, 2: format_2.read}


def load(path: PathLike) -> Run:
    """The run that `save` wrote to `path`, in this version or an earlier one.

    >>> import backscope as bs
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bs.save(bs.example("xor", steps=50), f"{folder}/run.npz")
    ...     bs.load(f"{folder}/run.npz").steps
    50
    """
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
    return _READERS[header["version"]](header, arrays)
