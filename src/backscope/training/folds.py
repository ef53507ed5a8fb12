"""Which rows can be left out of training, to stand for rows that no one has seen."""

import numpy as np

from backscope.arrays import Flags, Floats, Ints
from backscope.data.guessing import is_truth_table
from backscope.training.rows import Rows
from backscope.training.task import Task

ENOUGH_ROWS = 3_000  # left out in all: more would hardly sharpen a mean
TOO_FEW_ROWS = 6  # to learn anything about one row from the others
_FOLDS, _MOST_FOLDS, _FEW_ROWS = 5, 15, 300
_LEVELS = 3  # of a truth table's targets, unless they are whole numbers
_MEASURED = 0.5  # of the distinct rows: a column with so many values never repeats by chance
_ONE_TARGET = 0.95  # of the distinct rows have inputs of their own


def has_unseen_rows(task: Task) -> bool:
    """Not if the rows are all that there is to know, as in a truth table."""
    if len(np.unique(originals(task.training.thinned(ENOUGH_ROWS)))) <= TOO_FEW_ROWS:
        return False
    if not is_truth_table(task.data):
        return True
    # Measurements on a grid of settings look like a truth table, but they have noise.
    y = task.data.targets if not task.data.classes else np.zeros(1)
    return bool((y % 1).any() and len(np.unique(y)) > _LEVELS)


def originals(rows: Rows) -> Ints:
    """For each row, the first of which it is a copy; as a rule, itself.

    Rows of a few categories repeat by chance, and each of those is an observation of its own.
    """
    inputs, own = _fingerprints(rows.x, 0), np.arange(len(rows))
    whole = inputs + _fingerprints(rows.y, 1)
    distinct = _count_distinct(whole)
    if distinct == len(rows) or _count_distinct(inputs) < _ONE_TARGET * distinct:
        return own
    _, firsts, places = np.unique(whole, return_index=True, return_inverse=True)
    some = rows[firsts].thinned(ENOUGH_ROWS)
    values = max(len(np.unique(column)) for column in (*some.x.T, *some.y.T))
    return np.asarray(firsts[places]) if values > _MEASURED * len(some) else own


def folds_of(rows: Rows, seed: int = 0, fewest: int = 1) -> list[Flags]:
    """The rows that each twin leaves out, for as many twins as give `ENOUGH_ROWS` or all of them.

    The fewer the rows, the more it costs to go without a fifth, so the smaller the folds. Copies
    of a row go with it, or a twin would know them all along.
    """
    firsts = originals(rows)
    ranks = np.cumsum(firsts == np.arange(len(rows)))  # among the rows that are no copies, from 1
    count, places = int(ranks[-1]), ranks[firsts] - 1
    most = min(int(np.clip(_FEW_ROWS * _FOLDS // count, _FOLDS, _MOST_FOLDS)), count)
    size = min(count / most, ENOUGH_ROWS / fewest)
    parts = (np.random.default_rng([seed, 2]).permutation(count) // size)[places]
    return [parts == fold for fold in range(min(most, int(np.ceil(ENOUGH_ROWS / size))))]


def _count_distinct(values: Ints) -> int:
    return int(np.count_nonzero(np.diff(np.sort(values)))) + 1


def _fingerprints(table: Floats, seed: int) -> Ints:
    """A number for each row that only an equal row shares. Whole numbers add up in any order."""
    bits = np.ascontiguousarray(table).view(np.int64)
    factors = np.random.default_rng(seed).integers(2**62, size=table.shape[1]) * 2 + 1
    return np.asarray((bits ^ (bits >> 31)) @ factors)
