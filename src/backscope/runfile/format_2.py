"""Format 2: with the encoding of the columns, and the error's extremes between checkpoints."""

from backscope.inputs.columns import InputColumn, InputTable, Notation
from backscope.inputs.encoding import Encoded, Encoding
from backscope.runfile.parts import Arrays, Header, labelled, run_of
from backscope.training.recipe import Recipe
from backscope.training.run import Run

FORMAT, VERSION = "backscope run", 2


def read(header: Header, arrays: Arrays) -> Run:
    told, x = header["data"], arrays["x"]
    columns = tuple(map(_column, told["columns"]))
    if told["x_as_given"]:
        data = labelled(x, arrays["y"], told)
        data = data.replacing(
            columns=columns, encoding=Encoding.of(InputTable(columns, data.cells))
        )
    else:
        data = labelled(InputTable(columns, x.astype(float, copy=False)), arrays["y"], told)
    parts = (
        Encoded(_column(part), part["pooled"], part["had_gaps"], part["marked"])
        for part in header["encoding"]
    )
    encoding = Encoding(tuple(parts), tuple(arrays["input_means"].tolist()))
    # The keys are the names of `train`'s options. One that is absent was not in use.
    recipe = Recipe(**header["recipe"])
    data = data.replacing(file_id=told["file_id"])
    return run_of(header, arrays, data, encoding, recipe, arrays["extremes"].astype(float))


def _column(told: Header) -> InputColumn:
    notation = Notation(
        unit=told["unit"],
        decimal=told["decimal"],
        decimal_assumed=told["decimal_assumed"],
        separator=told["separator"],
        date_order=told["date_order"],
        years=tuple(told["years"]),
        missing=tuple(told["missing"]),
    )
    return InputColumn(told["name"], told["kind"], tuple(told["categories"]), notation)
