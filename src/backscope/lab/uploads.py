"""The files that were sent to the lab. They stay in its memory."""

import functools
import hashlib
import io
from typing import Any, NamedTuple

from backscope import limits
from backscope.errors import InputError
from backscope.tables.formats import read_cells
from backscope.tables.workbook import sheet_names


class Upload(NamedTuple):
    name: str
    contents: bytes

    def columns(self, **layout: Any) -> tuple[str, ...]:
        """There are none if it cannot be read with this header, sheet and encoding."""
        return _columns(self.contents, **layout)

    def sheets(self) -> list[str]:
        return _sheet_names(self.contents)


_sheet_names = functools.lru_cache(maxsize=4)(sheet_names)


@functools.lru_cache(maxsize=4)
def _columns(contents: bytes, **layout: Any) -> tuple[str, ...]:
    try:
        return read_cells(io.BytesIO(contents), **layout).names
    except InputError:
        return ()


_held: dict[str, Upload] = {}


def keep(name: str, contents: bytes) -> str:
    """Hold a table, in place of the one unused for longest, and return its token.

    The token follows from the contents, so a link works again once its file is uploaded again.
    """
    if not contents.strip():
        raise InputError("The file is empty.")
    token = hashlib.sha256(contents).hexdigest()[:16]
    _held.pop(token, None)
    _held[token] = Upload(name, contents)
    for old in list(_held)[: -limits.LAB_UPLOADS]:
        _held.pop(old, None)
    return token


def held(token: str) -> Upload | None:
    if found := _held.pop(token, None):
        _held[token] = found
    return found
