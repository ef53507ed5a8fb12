"""The rows that a threshold unit is asked to separate."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Flags, Floats, Values, sealed
from backscope.data.dataset import Data
from backscope.errors import InputError
from backscope.inputs.values import as_array
from backscope.threshold.boolean import corners, tabulated
from backscope.wording import counted, listed


@dataclass(frozen=True, eq=False)
class Truth:
    """A truth table. It may leave rows out, and its inputs may be any numbers."""

    names: tuple[str, ...]
    x: Floats  # (rows, inputs)
    fires: Flags
    labels: tuple[str, ...] = ("0", "1")

    @classmethod
    def of(cls, source: Any, y: Any = None) -> "Truth":
        if isinstance(source, Mapping) and y is None:
            source, y = list(source), list(source.values())
        if isinstance(source, Data) or y is not None:
            return cls._of_data(source if y is None else Data(source, y))
        if isinstance(source, str) and not re.fullmatch(r"[\s,]*[01][01\s,]*", source):
            names, fires = tabulated(source)
        else:
            bits = list(map(int, re.findall("[01]", source))) if isinstance(source, str) else source
            fires = as_array("The truth table", bits)
            if fires.ndim == 2 and fires.shape[1] > 1:
                return cls._of_data(Data(fires[:, :-1], fires[:, -1]))
            if len(fires).bit_count() != 1 or not set(fires.ravel().tolist()) <= {0, 1}:
                raise InputError(
                    f"A truth table lists 2, 4, 8, 16... outputs, each 0 or 1, but this has "
                    f"{counted(len(fires), 'value')}: {listed(fires.tolist()[:9])}."
                )
            names = [f"x{i + 1}" for i in range(len(fires).bit_length() - 1)]
        x = corners(len(names)).astype(float)
        return cls(tuple(names), sealed(x), sealed(fires.ravel().astype(bool)))

    @classmethod
    def _of_data(cls, data: Data) -> "Truth":
        data = data.without_guesses()[0]
        values = np.unique(data.targets)
        if data.targets.shape[1] > 1 or len(values) > 2:
            raise InputError(
                "A threshold unit has one output with two values, but the data has "
                f"{counted(data.targets.shape[1], 'target')} with {len(values):,} values."
            )
        if data.inputs.size > limits.TRUTH_CELLS or len(data.x_names) > limits.UNIT_INPUTS:
            raise InputError(
                f"The table has {len(data):,} rows of {len(data.x_names):,} inputs, and the limits "
                f"are {limits.TRUTH_CELLS:,} cells and {limits.UNIT_INPUTS} inputs."
            )
        sizes = np.abs(data.inputs[data.inputs != 0])
        if ((sizes > 1e100) | (sizes < 1e-100)).any():
            raise InputError(
                "Inputs other than 0 must be from 1e-100 to 1e100 in size; rescale them."
            )
        if data.classes:
            labels = [str(data.classes[int(value)]) for value in values]
        else:
            values = values if len(values) == 2 else np.sort([values[0], float(values[0] <= 0)])
            labels = [plain(value) for value in values]
        return cls(
            data.x_names, data.inputs, sealed(data.targets[:, 0] == values[-1]), tuple(labels)
        )

    @cached_property
    def vectors(self) -> Floats:
        """Each row with -1 appended, and negated if it must not fire: then all need W . X > 0."""
        signs = np.where(self.fires, 1.0, -1.0)[:, None]
        vectors: Floats = np.c_[self.x, -np.ones(len(self.x))] * signs + 0.0
        return sealed(vectors)

    @cached_property
    def exact(self) -> tuple[Values, int]:
        """`vectors` as Python integers, and their common denominator."""
        return integers(self.vectors)

    def row(self, index: int) -> str:
        return bracketed(self.x[index])


def integers(values: Floats) -> tuple[Values, int]:
    """Numerators over one denominator. A number is taken as it prints, so 0.1 is a tenth."""
    distinct, places = np.unique(values, return_inverse=True)
    fractions = [Fraction(repr(value)) for value in distinct.tolist()]
    unit = math.lcm(*{each.denominator for each in fractions})
    numerators = np.array(
        [each.numerator * (unit // each.denominator) for each in fractions], object
    )
    return numerators[places].reshape(values.shape), unit


def plain(value: float) -> str:
    return f"{value + 0.0:.12g}"


def bracketed(values: Floats) -> str:
    return f"({', '.join(map(plain, values))})"
