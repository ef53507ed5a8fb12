"""The columns that a network's predictions add to a table."""

import numpy as np
import polars as pl

from backscope.arrays import Values
from backscope.data.guarding import PREDICTED
from backscope.network.network import Network
from backscope.tables.new_rows import NewRows

_MOST_CLASSES = 100  # that each get a column of chances


def predictions(network: Network, rows: NewRows) -> dict[str, pl.Series]:
    """For every row of the file, under names that it does not use. Totals and the like get none."""
    places = pl.Series(np.cumsum(rows.usable) - 1).scatter(np.flatnonzero(~rows.usable), None)
    taken, added = {name.casefold() for name in rows.cells.names}, {}
    for name, column in _columns(network, rows).items():
        while name.casefold() in taken:
            name += "'"
        taken.add(name.casefold())
        added[name] = pl.Series(column).gather(places)
    return added


def _columns(network: Network, rows: NewRows) -> dict[str, Values]:
    names = [PREDICTED + name for name in network.y_names]
    if not network.classes:
        return dict(zip(names, network.outputs(rows.inputs).T, strict=True))
    labels = np.array(network.classes)
    if not network.shape.activations[-1].gives_probabilities:
        return {names[0]: labels[network.decisions(rows.inputs)[0]]}
    if len(labels) > _MOST_CLASSES:
        places, chances = network.decisions(rows.inputs)
        return {names[0]: labels[places], "its chance": chances}
    outputs = network.outputs(rows.inputs)
    each = zip(network.classes, network.as_probabilities(outputs).T, strict=True)
    columns = {f"chance of {label}": chances for label, chances in each}
    return {names[0]: labels[network.decide(outputs)]} | columns
