"""Compiled kernels on disk: one file each, named after all that it was compiled for.

Numba's own store numbers its files and lists them in an index, so an interrupted write can leave
one kernel under another's name. It also watches only the function's own source file.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core import caching, compiler, serialize

from backscope.errors import InputError
from backscope.files import replacing

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_NUMBA_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Takes the place of a dispatcher's cache. A file that is damaged or absent is a miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("backscope")
        self._folder = Path(root, _fingerprint(Path(inspect.getfile(function)).parent))
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        path = self._path(signature, context.codegen())
        try:
            contents = path.read_bytes()
        except OSError:
            return None
        checksum, payload = contents[:_CHECKSUM_BYTES], contents[_CHECKSUM_BYTES:]
        if checksum != _checksum(path, payload):
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path, payload = self._path(signature, compiled.codegen), serialize.dumps(compiled._reduce())
        with contextlib.suppress(InputError), replacing(path) as draft:  # it may not be writable
            draft.write_bytes(_checksum(path, payload) + payload)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        constants = [cell.cell_contents for cell in function.__closure__ or ()]
        versions = sys.version, numba.__version__, llvmlite.__version__
        settings = [getattr(numba.config, name) for name in _NUMBA_SETTINGS]
        machine = codegen.magic_tuple()
        name = function.__module__, function.__qualname__
        key = digest(name, constants, str(signature), versions, settings, machine)
        return self._folder / f"{function.__name__}-{key}.nbc"


def digest(*values: object) -> str:
    """A short name for values whose `repr` says all about them."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


@functools.cache
def _fingerprint(package: Path) -> str:
    """Of all the sources that a kernel may use: its package's, the compiler's, the methods'."""
    here = Path(__file__).parent
    folders = {package, here, here.with_name("methods")}
    sources = sorted(path for folder in folders for path in folder.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
