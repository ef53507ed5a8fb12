"""Inputs and targets."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Flags, Floats, Ints, Values, sealed
from backscope.data.values import as_array, as_numbers, names_of
from backscope.errors import InputError
from backscope.wording import counted, listed


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Data:
    """Rows of inputs `x` and targets `y`, from arrays, lists or data frames.

    Text, true/false and categorical targets are class labels; `classes=True` says that numbers
    are too, and `classes=False` that they never are.

    >>> Data([[0, 0], [0, 1], [1, 0]], ["no", "yes", "yes"])
    Data(3 rows: x1 and x2 -> y in 2 classes)
    """

    x: Values  # as given
    y: Values
    inputs: Floats  # (rows, inputs); a date is days since 1970
    targets: Floats  # (rows, outputs); for classes, one column: the label's place in `classes`
    x_names: tuple[str, ...]
    y_names: tuple[str, ...]
    dates: tuple[bool, ...]  # for each input
    classes: tuple[Any, ...]  # the sorted labels; empty for numeric targets
    numeric: bool  # the user said that the targets are not classes
    notes: tuple[str, ...]  # what a reader dropped or assumed
    source: dict[str, Any]  # the call that makes this data again, if there is one

    def __init__(
        self,
        x: Any,
        y: Any,
        *,
        x_names: Sequence[str] | None = None,
        y_names: Sequence[str] | None = None,
        classes: bool | None = None,
        dates: Sequence[bool] | None = None,
        notes: Sequence[str] = (),
        source: dict[str, Any] | None = None,
    ) -> None:
        given_x, given_y = as_array("x", x), as_array("y", y)
        if len(given_x) != len(given_y):
            raise InputError(f"x has {counted(len(given_x), 'row')}, but y has {len(given_y):,}.")
        inputs, found = as_numbers("x", given_x)
        labels: tuple[Any, ...] = ()
        if classes or (classes is None and _are_labels(y, given_y)):
            given_y, labels, targets = _encoded(given_y)
        else:
            targets, dated = as_numbers("y", given_y)
            if any(dated):
                raise InputError("y holds dates, which can be inputs but not targets.")
        vars(self).update(
            x=_own(given_x, inputs),
            y=_own(given_y, targets) if not labels else sealed(given_y.copy()),
            inputs=sealed(inputs),
            targets=sealed(targets),
            x_names=_named("x", x_names or names_of(x), inputs.shape[1]),
            y_names=_named("y", y_names or names_of(y), targets.shape[1]),
            dates=found if dates is None else tuple(dates),
            classes=labels,
            numeric=classes is False,
            notes=tuple(notes),
            source=source or {},
        )

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        kinds = f" in {len(self.classes)} classes" if self.classes else ""
        columns = f"{listed(self.x_names)} -> {listed(self.y_names)}"
        return f"Data({counted(len(self), 'row')}: {columns}{kinds})"

    def take(self, rows: Ints | Flags) -> "Data":
        """Some of the rows. The classes stay the same, even if one no longer occurs."""
        part = copy.copy(self)
        for name in ("x", "y", "inputs", "targets"):
            vars(part)[name] = sealed(getattr(self, name)[rows])
        vars(part)["source"] = {}
        return part

    def with_classes(self, classes: tuple[Any, ...]) -> "Data":
        """The same rows, with these sorted labels as the classes; or with none, as numbers."""
        data = copy.copy(self)
        vars(data).update(classes=classes, numeric=not classes)
        if classes:
            places = np.searchsorted(classes, self.y).reshape(-1, 1)
            vars(data)["targets"] = sealed(places.astype(np.float64))
            vars(data)["source"] = self.source | (
                {"classes": True} if "source" in self.source else {}
            )
        return data


def _are_labels(y: Any, array: Values) -> bool:
    categorical = str(getattr(y, "dtype", "")).lower().startswith(("category", "categorical"))
    return array.size == len(array) and (categorical or array.dtype.kind in "bUSOT")


def _encoded(array: Values) -> tuple[Values, tuple[Any, ...], Floats]:
    """The labels in a plain array, the distinct ones in order, and each row's place among them."""
    if array.size != len(array):
        raise InputError(f"Class labels are one column, but y has {array.shape[1]}.")
    if array.dtype.kind in "OT":
        values = array.ravel().tolist()
        for row, value in enumerate(values):
            if not isinstance(value, str | int | float) or value != value:
                raise InputError(f"y[{row}] is missing ({value}); drop that row or label it.")
        if len({isinstance(value, str) for value in values}) > 1:
            text = next(value for value in values if isinstance(value, str))
            raise InputError(
                f"y mixes numbers with text, such as {text!r}; make it one or the other."
            )
        array = np.array(values).reshape(array.shape)
    elif array.dtype.kind == "S":
        array = array.astype(str)
    elif array.dtype.kind != "U":
        as_numbers("y", array)
    labels, places = np.unique(array.ravel(), return_inverse=True)
    if not 2 <= len(labels) <= limits.CLASSES:
        raise InputError(
            f"y has {counted(len(labels), 'distinct label')}, but classification needs from 2 "
            f"to {limits.CLASSES:,}."
        )
    return array, as_labels(labels), places.astype(np.float64).reshape(-1, 1)


def as_labels(distinct: Values) -> tuple[Any, ...]:
    """Whole numbers are ints, even where a file gave floats."""
    whole = distinct.dtype.kind == "f" and not (distinct % 1).any()
    return tuple(map(int, distinct) if whole else distinct.tolist())


def _own(given: Values, numbers: Floats) -> Values:
    """The user's values, safe from later changes. They share `numbers` where nothing is lost."""
    if given.dtype.kind in "Miub":
        return sealed(given.copy())
    return sealed(numbers.reshape(given.shape))


def _named(what: str, names: Sequence[str] | None, columns: int) -> tuple[str, ...]:
    if names is None:
        return (what,) if columns == 1 else tuple(f"{what}{i + 1}" for i in range(columns))
    names = [names] if isinstance(names, str) else names
    if len(names) != columns:
        raise InputError(f"{what} has {counted(columns, 'column')} but {len(names)} names.")
    return tuple(map(str, names))
