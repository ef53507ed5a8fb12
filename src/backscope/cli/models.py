"""`backscope predict` and `backscope export`."""

import sys
from pathlib import Path

import backscope as bs
from backscope.cli.options import File, Json, Reading, given
from backscope.cli.output import Output
from backscope.errors import one_of
from backscope.wording import listed, printable


def predict(
    run: Path,
    file: File,
    /,
    *,
    out: Path | None = None,
    reading: Reading = Reading(),
    json: Json = False,
) -> None:
    """Add a run's predictions to a table. Its columns are matched by name.

    Parameters
    ----------
    run
        A saved run.
    out
        A .csv, .tsv, .xlsx or .parquet file. Without it, CSV is printed.
    """
    from backscope.interop.predictions import predictions
    from backscope.tables.new_rows import read_new_rows
    from backscope.tables.writing import FORMATS, write_table, write_text

    trained = bs.load(run)
    network = trained.network
    with Output(json, run, file, data=trained.data) as output:
        if out:
            one_of("table format", output.file(out).suffix.lower(), FORMATS)
        rows = read_new_rows(str(file), network.encoding or trained.data.encoding, **given(reading))
        added = predictions(network, rows)
        if out or json:
            output.notes(rows.notes)
        if out:
            write_table(rows.cells, added, out, rows.numbers)
        elif json:
            output.facts["predictions"] = {name: each.to_list() for name, each in added.items()}
        else:
            for note in rows.notes:
                print(printable(note), file=sys.stderr)
            write_text(rows.cells, added, sys.stdout.buffer)


def export(run: Path, /, out: Path, *, json: Json = False) -> None:
    """Write a run's model for another tool.

    Parameters
    ----------
    run
        A saved run.
    out
        Its ending chooses: .onnx, .pt (PyTorch), .json, .txt (a formula) or .csv (the history).
    """
    loaded = bs.load(run)
    with Output(json, run) as output:
        bs.export(loaded, output.file(out))
        if out.suffix.lower() != ".csv":
            output.facts["inputs"] = names = loaded.network.x_names
            output.say(f"The model's inputs are, in order: {listed(names, 40)}.")
