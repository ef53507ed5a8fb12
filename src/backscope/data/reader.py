"""Reading inputs and targets from a table."""

from typing import Any

from backscope.data.dataset import Data
from backscope.errors import one_of


def read(source: Any, x: Any = None, y: Any = None, *, classes: bool | None = None) -> Data:
    """Read columns `x` and `y` of a clean CSV file."""
    import polars as pl

    table = pl.read_csv(source, try_parse_dates=True, comment_prefix="#", infer_schema_length=None)
    ys = [y] if isinstance(y, str) else list(y or table.columns[-1:])
    xs = [x] if isinstance(x, str) else list(x or [n for n in table.columns if n not in ys])
    table = table.select(one_of("column", name, table.columns) for name in xs + ys).drop_nulls()
    return Data(
        table[xs[0]] if len(xs) == 1 else table[xs],
        table[ys[0]] if len(ys) == 1 else table[ys],
        classes=classes,
        source={"call": "read", "source": str(source), "x": xs, "y": ys},
    )
