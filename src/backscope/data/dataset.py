"""Inputs and targets."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Flags, Floats, Ints, Values, sealed
from backscope.data.given import columns_of, named, plain_array, table_of
from backscope.errors import InputError
from backscope.inputs.columns import InputColumn, InputTable
from backscope.inputs.encoding import Encoding
from backscope.inputs.values import as_array, as_dates, as_numbers, check_finite, names_of
from backscope.wording import counted, listed, printable


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Data:
    """Rows of inputs `x` and targets `y`, from arrays, lists or data frames.

    Text, true/false and categorical targets are class labels; `classes=True` says that numbers
    are too, and `classes=False` that they never are. Text among the inputs is categories. In a
    data frame, or beside categories, gaps are filled. The `notes` say what was done.

    x, y: the inputs and targets, as they were given.
    x_names, y_names: of the network's inputs, and of the targets.
    inputs: (rows, inputs) in numbers; a date is days since 1970.
    targets: (rows, outputs); for classes, one column, with the label's place in `classes`.
    classes: the sorted labels; empty for numeric targets.
    notes: what was dropped, assumed, encoded or filled.
    columns, cells, encoding: your own input columns, their values, and the way to `inputs`.
    given_x: `x`, where floats would lose its dates, digits or shape.
    numeric: whether you said that the targets are not classes.
    source, file_id: the call that makes this data again, and a hash of its file's path, if any.

    >>> Data([[0, 0], [0, 1], [1, 0]], ["no", "yes", "yes"])
    Data(3 rows: x1 and x2 -> y in 2 classes)
    >>> Data([[1, "red"], [None, "blue"], [3, "red"]], [5, 6, 7]).inputs.tolist()
    [[1.0, 1.0], [2.0, 0.0], [3.0, 1.0]]
    """

    columns: tuple[InputColumn, ...]
    cells: Floats
    given_x: Values | None
    encoding: Encoding
    inputs: Floats
    y: Values
    targets: Floats
    y_names: tuple[str, ...]
    classes: tuple[Any, ...]
    numeric: bool
    notes: tuple[str, ...]
    source: dict[str, Any]
    file_id: str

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
        table, given_x, read_so = _checked_inputs(x, x_names, dates)
        given_y = as_array("y", y)
        if len(table.cells) != len(given_y):
            raise InputError(
                f"x has {counted(len(table.cells), 'row')}, but y has {len(given_y):,}."
            )
        labels: tuple[Any, ...] = ()
        if classes or (classes is None and _are_labels(y, given_y)):
            given_y, labels, targets = _encoded(given_y)
        else:
            targets, dated = as_numbers("y", given_y)
            if any(dated):
                raise InputError("y holds dates, which can be inputs but not targets.")
        encoding = Encoding.of(table)
        vars(self).update(
            columns=table.columns,
            cells=sealed(table.cells),
            given_x=given_x,
            encoding=encoding,
            inputs=sealed(encoding.inputs(table)),
            y=_own(given_y, targets) if not labels else sealed(given_y.copy()),
            targets=sealed(targets),
            y_names=named("y", y_names or names_of(y), targets.shape[1]),
            classes=labels,
            numeric=classes is False,
            notes=(*notes, *read_so, *encoding.notes(table)),
            source=source or {},
            file_id="",
        )

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        kinds = f" in {len(self.classes)} classes" if self.classes else ""
        columns = f"{listed(self.encoding.column_names)} -> {listed(self.y_names)}"
        return printable(f"Data({counted(len(self), 'row')}: {columns}{kinds})")

    @property
    def table(self) -> InputTable:
        return InputTable(self.columns, self.cells)

    @property
    def x(self) -> Values:
        """The input columns as they were given, with their categories and gaps."""
        if self.given_x is not None:
            return self.given_x
        if self.inputs is not self.cells:
            return sealed(self.table.as_given())
        return self.cells[:, 0] if len(self.columns) == 1 else self.cells

    @property
    def x_names(self) -> tuple[str, ...]:
        """For each column of `inputs`, such as "age" or "port = Cherbourg"."""
        return self.encoding.input_names

    @property
    def dates(self) -> tuple[bool, ...]:
        """For each column of `inputs`."""
        return self.encoding.dates

    def replacing(self, **fields: Any) -> "Data":
        changed = copy.copy(self)
        vars(changed).update(fields)
        return changed

    def take(self, rows: Ints | Flags) -> "Data":
        """Some of the rows. The classes and the encoding stay, even if one no longer occurs."""
        cells = sealed(self.cells[rows])
        return self.replacing(
            cells=cells,
            given_x=None if self.given_x is None else sealed(self.given_x[rows]),
            inputs=cells if self.inputs is self.cells else sealed(self.inputs[rows]),
            y=sealed(self.y[rows]),
            targets=sealed(self.targets[rows]),
            source={},
        )

    def encoded_by(self, encoding: Encoding) -> "Data":
        """The same rows as a network with this encoding sees them."""
        if encoding is self.encoding:
            return self
        table = encoding.matched(self.table)
        inputs = sealed(encoding.inputs(table))
        if inputs is self.inputs and encoding.parts == self.encoding.parts:
            return self
        return self.replacing(
            columns=table.columns,
            cells=sealed(table.cells),
            given_x=self.given_x if table.cells is self.cells else None,
            encoding=encoding,
            inputs=inputs,
        )

    def without_guesses(self) -> tuple["Data", Flags]:
        """For a result that is to be exact: no categories, and the rows with no gap, which it
        also returns.
        """
        if self.encoding.plain:
            return self, np.ones(len(self), bool)
        texts = [column.name for column in self.columns if column.kind == "category"]
        table = self.table.only([i for i, c in enumerate(self.columns) if c.kind != "category"])
        if not table.columns:
            raise InputError(f"{texts[0]} holds text, but this needs numbers or dates as inputs.")
        whole = np.asarray(~np.isnan(table.cells).any(axis=1))
        if not whole.any():
            raise InputError("Every row has a gap among its inputs, and this needs whole rows.")
        outdated = self.encoding.notes(self.table)
        notes = [note for note in self.notes if note not in outdated]
        if texts:
            notes.append(f"Left out {listed(texts)} (text).")
        if not whole.all():
            notes.append(f"Dropped {counted(int((~whole).sum()), 'row')} with a gap.")
        table = InputTable(table.columns, sealed(table.cells[whole]))
        exact = self.take(whole).replacing(
            columns=table.columns,
            cells=table.cells,
            given_x=_with_its_dates(table),
            encoding=Encoding.of(table),
            inputs=table.cells,
            notes=tuple(notes),
        )
        return exact, whole

    def with_classes(self, classes: tuple[Any, ...]) -> "Data":
        """The same rows, with these sorted labels as the classes; or with none, as numbers."""
        if not classes:
            return self.replacing(classes=(), numeric=True)
        places = np.searchsorted(classes, self.y).reshape(-1, 1).astype(np.float64)
        source = self.source | ({"classes": True} if "source" in self.source else {})
        return self.replacing(classes=classes, numeric=False, targets=sealed(places), source=source)


def _checked_inputs(
    x: Any, names: Sequence[str] | None, dates: Sequence[bool] | None
) -> tuple[InputTable, Values | None, list[str]]:
    """The columns that can be inputs, `Data.given_x`, and notes on how they were read."""
    if isinstance(x, InputTable):
        return x, None, []
    if (array := plain_array(x)) is not None:
        cells, dated = as_numbers("x", array)
        kinds = zip(named("x", names or names_of(x), len(dated)), dates or dated, strict=True)
        columns = tuple(InputColumn(name, "date" if each else "number") for name, each in kinds)
        return InputTable(columns, cells), _own(array, cells), []
    given = columns_of(x)
    table, notes = table_of(given, named("x", names or names_of(x), len(given)))
    if not table.columns:
        raise InputError(f"x must hold numbers, dates or categories. {' '.join(notes)}")
    if len(given) == 1 and table.columns[0].kind != "category":
        check_finite("x", table.cells[:, 0])
    return table, _with_its_dates(table), notes


def _with_its_dates(table: InputTable) -> Values | None:
    return (
        sealed(as_dates(table.cells[:, 0])) if [c.kind for c in table.columns] == ["date"] else None
    )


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
