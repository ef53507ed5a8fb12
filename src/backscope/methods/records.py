"""What all records share: every subclass of a kind is one, and none may lack a part."""

import inspect
from typing import TypeVar

_Record = TypeVar("_Record")


def records_of(kind: type[_Record]) -> list[_Record]:
    """One of each subclass of `kind`, in the order of the source."""
    found = []
    for record in kind.__subclasses__():
        if lacking := [part for part in inspect.get_annotations(kind) if not hasattr(record, part)]:
            raise TypeError(f"The {kind.__name__} {record.__name__} lacks {', '.join(lacking)}.")
        found += [record(), *records_of(record)]  # which fails if it lacks an abstract method
    return found
