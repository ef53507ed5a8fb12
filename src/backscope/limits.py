"""The largest input that is accepted. Anything larger is refused before it is allocated."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ROWS = 50_000_000
COLUMNS = 10_000
CELLS = 500_000_000  # rows times chosen columns
TABLE_BYTES = 8_000_000_000  # of a file that is read; unpacked, for a workbook
LINE_BYTES = 10_000_000
CLASSES = 1_000
LAYERS = 100
PARAMETERS = 10_000_000
FORMULA_LENGTH = 2_000
MEMBERS = 100_000_000  # of one sweep
RECORDED = 500_000_000  # numbers that it records: members times measures times steps
RUN_FILE_BYTES = 8_000_000_000  # unpacked
RUNS_IN_A_FIGURE = 10
SHEET_LAYERS, SHEET_UNITS, SHEET_ROWS = 4, 5, 4  # of a worksheet's network and batch
SHEETS = 1_000
ANSWER_BYTES = 10_000_000
KINKS = 100  # of a broken line
RESAMPLES = 100_000  # sets of kinks in each round of the search for intervals
TRUTH_INPUTS = 16  # of a Boolean expression, or of a whole truth table
UNIT_INPUTS = 100  # of other rows for a perceptron
TRUTH_CELLS = 1_100_000  # those rows times their inputs
COUNTED_INPUTS = 6  # of the threshold functions that are counted
PERCEPTRON_STEPS = 1_000_000
LAB_UPLOAD_BYTES = 10_000_000
LAB_UPLOADS = 32  # held in memory at once
LAB_TABLE_BYTES = 200_000_000  # unpacked
LAB_ROWS = 100_000
LAB_CELLS = 10_000_000
LAB_PARAMETERS = 5_000
LAB_WORK = 5_000_000_000  # of one run: steps x (parameters + 20) x (batch + 8)
LAB_MAP_WORK = 20_000_000_000  # of all the runs of a basin map

_lowered: ContextVar[dict[str, int]] = ContextVar("lowered limits")


def in_force(name: str) -> int:
    """The limit of this name, as it stands for the present thread or task."""
    return int(_lowered.get({}).get(name, globals()[name]))


@contextmanager
def lowered(**values: int) -> Iterator[None]:
    """Lower some limits for the work inside the `with`, and for nothing else in the process."""
    token = _lowered.set(values)
    try:
        yield
    finally:
        _lowered.reset(token)
