"""What all records share: every subclass of a kind is one, and none may lack a part."""

import inspect
from typing import Self, TypeVar

_Record = TypeVar("_Record")


class Single:
    """A record without settings. There is one of it, even after copying or pickling."""

    def __new__(cls) -> Self:
        if "_one" not in vars(cls):
            cls._one = super().__new__(cls)
        return cls._one

    _one: Self


def records_of(kind: type[_Record]) -> list[_Record]:
    """One of each subclass of `kind`, in the order of the source."""
    found = []
    for record in kind.__subclasses__():
        if lacking := [part for part in inspect.get_annotations(kind) if not hasattr(record, part)]:
            raise TypeError(f"The {kind.__name__} {record.__name__} lacks {', '.join(lacking)}.")
        found += [record(), *records_of(record)]  # which fails if it lacks an abstract method
    return found
