"""Writing a file so that a failure leaves the earlier one whole."""

import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from backscope.errors import InputError

PathLike = str | os.PathLike[str]
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write, with the same suffix, and move it over `path` if all goes well."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}{target.suffix}")
    check_replaceable(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_replaceable(path: PathLike) -> None:
    """Moving a draft over a file would succeed even if its owner had made it read-only."""
    with suppress(OSError):  # it is not there, or the write will say what is wrong
        if not (Path(path).stat().st_mode & _WRITE_BITS and os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {path}: the file is read-only.")


def check_writable(folder: Path) -> None:
    """Fail before long work whose result could not be written into `folder`."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"Cannot write into {folder}: {existing} is a file.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write into {folder}: permission denied.")


def file_id(path: PathLike | None) -> str:
    """Stands for a file's whole path, so that a saved run knows the file but does not tell it."""
    if path in (None, "-"):
        return ""
    return hashlib.sha256(os.fsencode(Path(path or "").expanduser().resolve())).hexdigest()[:24]
