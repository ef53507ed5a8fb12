"""The data that a model came from is never overwritten, wherever that file is by now."""

from pathlib import Path

from backscope.data.dataset import Data
from backscope.errors import InputError
from backscope.files import PathLike, file_id

PREDICTED = "predicted "  # begins the names of the columns that `predict` adds
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


def check_not_the_data(path: PathLike, data: Data) -> None:
    """The file is known by its path; and if it was moved, copied or piped in, by its columns."""
    target = Path(path)
    if target.is_file() and (file_id(target) == data.file_id or _has_the_columns(target, data)):
        raise InputError(
            f"Writing {path} would overwrite the data that the model was trained on, or other rows "
            "with its columns; choose another name."
        )


def _has_the_columns(path: Path, data: Data) -> bool:
    if path.resolve().suffix.lower() not in _TABLES:
        return False
    from backscope.tables.formats import column_names  # Polars is slow to import

    layout = {key: data.source[key] for key in data.source.keys() & {"header", "sheet", "encoding"}}
    names, inputs = set(column_names(path, **layout)), set(data.encoding.column_names)
    added = names - inputs - set(data.y_names)
    return names >= inputs and not any(name.startswith(PREDICTED) for name in added)
