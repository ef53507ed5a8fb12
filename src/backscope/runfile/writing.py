"""`save`, which writes the newest format."""

import json
from typing import Any

import numpy as np

from backscope.data.dataset import Data
from backscope.data.guarding import check_not_the_data
from backscope.files import PathLike, replacing
from backscope.inputs.columns import InputColumn
from backscope.inputs.encoding import Encoding
from backscope.runfile.format_2 import FORMAT, VERSION
from backscope.training.options import OPTIONS
from backscope.training.run import Run, check_run


def save(run: Run, path: PathLike) -> None:
    """Write to `path` all that is needed to replay and continue `run`, its data included.

    >>> import backscope as bs
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bs.save(bs.example("xor"), f"{folder}/run.npz")
    """
    check_run(run)
    check_not_the_data(path, run.data)
    network, data, shape = run.start, run.data, run.start.shape
    encoding = network.encoding or data.encoding
    header = {
        "format": FORMAT,
        "version": VERSION,
        "shape": {
            "sizes": shape.sizes,
            "hidden": [str(each) for each in shape.hidden],
            "output": str(shape.output),
            "hinge": shape.hinge,
            "output_bias": shape.output_bias,
            "init": shape.init,
            "init_size": shape.init_size,
        },
        "classes": network.classes,
        "encoding": _encoding(encoding),
        "data": _data(data),
        "recipe": {
            key: getattr(run.recipe, key) for key, each in OPTIONS.items() if each.in_recipe
        },
        "ended": run.ended,
        "loss": run.loss,
    }
    arrays: dict[str, Any] = {
        "header": np.array(json.dumps(header, default=str)),
        "x": data.cells if data.given_x is None else data.given_x,
        "y": data.y,
        "held": run.task.held,
        "input_means": encoding.means,
        "x_scaling": [network.x_scaling.offset, network.x_scaling.scale],
        "y_scaling": [network.y_scaling.offset, network.y_scaling.scale],
        "checkpoints": run.checkpoints,
        "states": run.states,
        "extremes": run.extremes,
    }
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def _data(data: Data) -> dict[str, Any]:
    return {
        "columns": [_column(column) for column in data.columns],
        "x_as_given": data.given_x is not None,
        "y_names": data.y_names,
        "classes": data.classes,
        "numeric": data.numeric,
        "notes": data.notes,
        "source": data.source,
        "file_id": data.file_id,
    }


def _encoding(encoding: Encoding) -> list[dict[str, Any]]:
    return [
        _column(part.column)
        | {"pooled": part.pooled, "had_gaps": part.had_gaps, "marked": part.marked}
        for part in encoding.parts
    ]


def _column(column: InputColumn) -> dict[str, Any]:
    notation = column.notation
    return {
        "name": column.name,
        "kind": column.kind,
        "categories": column.categories,
        "unit": notation.unit,
        "decimal": notation.decimal,
        "decimal_assumed": notation.decimal_assumed,
        "separator": notation.separator,
        "date_order": notation.date_order,
        "years": notation.years,
        "missing": notation.missing,
    }
