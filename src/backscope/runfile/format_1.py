"""Format 1: inputs are numbers or dates without gaps, and only the checkpoints are recorded."""

from backscope.files import file_id
from backscope.inputs.columns import InputColumn, InputTable, Notation
from backscope.inputs.encoding import Encoding
from backscope.runfile.parts import Arrays, Header, labelled, run_of
from backscope.training.bursts import unknown_extremes
from backscope.training.recipe import Recipe
from backscope.training.run import Run

_RECIPE_KEYS = (
    *("steps", "until", "learning_rate", "halving", "optimizer", "momentum", "batch_size", "loss"),
    *("weight_decay", "frozen", "held_out", "shuffle", "seed", "start_seed", "order_seed"),
)


def read(header: Header, arrays: Arrays) -> Run:
    told, source = header["data"], header["data"]["source"]
    notation = Notation(  # all that is known of it is what the user said
        unit=None,
        decimal=source.get("decimal"),
        date_order=source.get("date_order"),
        missing=tuple(source.get("missing", ())),
    )
    columns = tuple(
        InputColumn(name, "date" if dated else "number", notation=notation)
        for name, dated in zip(told["x_names"], told["dates"], strict=True)
    )
    data = labelled(arrays["x"], arrays["y"], told)
    table = InputTable(columns, data.cells)
    encoding = Encoding.of(table)
    data = data.replacing(columns=columns, encoding=encoding, file_id=file_id(source.get("source")))
    encoding = encoding.with_means_of(table, ~arrays["held"].astype(bool))
    recipe = Recipe(**{key: header["recipe"][key] for key in _RECIPE_KEYS})
    return run_of(header, arrays, data, encoding, recipe, unknown_extremes(len(arrays["states"])))
