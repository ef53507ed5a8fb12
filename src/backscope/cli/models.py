"""`backscope predict` and `backscope export`."""

import sys
from pathlib import Path

import backscope as bs
from backscope.cli.options import File, Json, Reading, given
from backscope.cli.output import Output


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
    from backscope.data.formats import read_cells
    from backscope.data.reader import read_inputs
    from backscope.interop.predictions import predictions, write_table, write_text

    trained = bs.load(run)
    network, source = trained.network, trained.data.source
    remembered = {name: source[name] for name in source.keys() & {"missing", "date_order"}}
    settings = remembered | given(reading)
    layout = {name: settings.pop(name, None) for name in ("header", "sheet", "encoding")}
    cells = read_cells(str(file), decimal=reading.decimal, **layout)
    inputs = read_inputs(cells, network.x_names, **settings)
    added = predictions(network, inputs)
    notes = [note.replace("Dropped", "Made no prediction for") for note in inputs.notes]
    if not (out or json):
        print(*notes, sep="\n", end="\n" * bool(notes), file=sys.stderr)
        write_text(inputs.cells.hstack(added), sys.stdout.buffer)
        return
    with Output(json, run, file) as output:
        output.notes(notes)
        if out:
            write_table(inputs.cells.hstack(added), output.file(out))
        else:
            output.facts["predictions"] = added.to_dict(as_series=False)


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
    with Output(json, run, loaded.data.source.get("source")) as output:
        bs.export(loaded, output.file(out))
