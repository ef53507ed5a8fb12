"""`export`: a model as a file for another tool."""

import io
import json
from pathlib import Path

from backscope.brokenline.line import BrokenLine
from backscope.data.guarding import check_not_the_data
from backscope.errors import InputError, extra, one_of
from backscope.files import PathLike, replacing
from backscope.interop.onnx_graph import to_onnx
from backscope.interop.plain import Model, formula, to_dict
from backscope.interop.pytorch import to_torch
from backscope.training.run import Run

FORMATS = {".onnx": "onnx", ".pt": "torch", ".json": "json", ".txt": "formula", ".csv": "history"}


def export(model: Model, path: PathLike) -> None:
    """Write `model`, a run, network or fitted line, in the format that `path` ends with.

    .onnx, .pt (a PyTorch Sequential), .json (weights), .txt (a formula) or .csv (a run's
    history). Scaling is folded in, so the models take raw inputs.

    >>> import backscope as bs
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bs.export(bs.example("xor"), f"{folder}/model.json")
    """
    kind = FORMATS[one_of("export format", Path(path).suffix.lower(), FORMATS)]
    if isinstance(model, Run | BrokenLine):
        check_not_the_data(path, model.data)
    if kind == "torch":
        sequential = to_torch(model)
        extra("torch", "torch").save(sequential, saved := io.BytesIO())
        content = saved.getvalue()
    elif kind == "onnx":
        content = to_onnx(model).SerializeToString()
    else:
        content = _text(model, kind).encode()
    with replacing(path) as draft:
        draft.write_bytes(content)


def _text(model: Model, kind: str) -> str:
    if kind == "json":
        return json.dumps(to_dict(model)) + "\n"
    if kind == "formula":
        return formula(model) + "\n"
    if not isinstance(model, Run):
        raise InputError(f"Only a run has a history, not a {type(model).__name__}.")
    history = model.history
    columns = {"step": history.steps, "loss": history.losses}
    if history.held_out_losses is not None:
        columns["held_out_loss"] = history.held_out_losses
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [tuple(columns), *rows])
