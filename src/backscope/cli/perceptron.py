"""`backscope perceptron`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import backscope as bs
from backscope.cli.options import Columns, Flag, Json, given
from backscope.cli.output import Output
from backscope.errors import InputError

if TYPE_CHECKING:
    from backscope.threshold.learning import Learning


def perceptron(
    table: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    train: Flag = False,
    start: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None,
    steps: int = 100_000,
    count: int | None = None,
    xor: Flag = False,
    columns: Columns = Columns(),
    out: Path | None = None,
    json: Json = False,
) -> None:
    """Find a threshold unit for a truth table, or prove that there is none.

    Parameters
    ----------
    table
        An expression such as 'a and not b', the outputs such as 0110, or a file.
    train
        Show the training algorithm, with and without repeating each failed vector.
    start
        The weights and then the threshold to train from. By default, zeros.
    steps
        The most additions that training makes.
    count
        Count the threshold functions of up to this many inputs.
    xor
        Compute XOR with two layers, and with one sine unit.
    out
        A folder for the pictures.
    """
    if table is None and (train or start or out or (count is None and not xor)):
        raise InputError("Give a table, such as 'a and not b' or 0110; or --count 5, or --xor.")
    in_file = table is not None and (bool(given(columns)) or _is_file(table))
    with Output(json, table if in_file else None) as output:
        if table is not None:
            data = columns.read(table).without_guesses()[0] if in_file else None
            unit = bs.perceptron(table if data is None else data)
            output.notes(() if data is None else data.notes)
            output.say(unit)
            truth = unit.truth
            output.facts |= {
                "inputs": truth.names,
                **{name: getattr(unit, name) for name in ("separable", "weights", "threshold")},
                "conflict": [
                    {"row": row, "x": truth.x[row], "fires": truth.fires[row], "times": times}
                    for row, times in unit.multiples.items()
                ],
            }
            if out and (unit.separable or len(truth.names) == 2):
                bs.plot(unit, output.file(out / "unit.png"))
            for name in ("once", "repeating") if train or start else ():
                learning = unit.train(repeat=name == "repeating", start=start, steps=steps)
                _tell(output, name, learning, out)
        if count is not None:
            census = bs.threshold_functions(count)
            output.say(census)
            output.facts |= {"counts": census.counts, "bounds": census.bounds}
        if xor:
            found = bs.xor()
            output.say(found)
            names = "hidden", "layered", "sine", "trained"
            output.facts["xor"] = {name: getattr(found, name) for name in names}


def _is_file(table: str) -> bool:
    """No expression has a dot. Unlike Path, os.path takes one that is too long for a name."""
    return table == "-" or "." in table or os.path.isfile(table)  # noqa: PTH113


def _tell(output: Output, name: str, learning: Learning, out: Path | None) -> None:
    output.say(learning)
    fields = "ended", "steps", "rows", "weights", "predicted", "repeats"
    output.facts[name] = {field: getattr(learning, field) for field in fields}
    if out:
        bs.plot(learning, output.file(out / f"{name}.png"))
        bs.animate(learning, output.file(out / f"{name}.gif"), fps=2)
