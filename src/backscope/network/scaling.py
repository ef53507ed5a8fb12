"""The fixed maps between the user's units and the units that a network trains in."""

from dataclasses import dataclass

import numpy as np

from backscope.arrays import Floats, sealed


@dataclass(frozen=True, eq=False)
class Scaling:
    """training = (user - offset) / scale, column by column."""

    offset: Floats
    scale: Floats

    def __post_init__(self) -> None:
        for name in ("offset", "scale"):
            vars(self)[name] = sealed(np.array(getattr(self, name), np.float64, ndmin=1))

    @classmethod
    def none(cls, columns: int) -> "Scaling":
        return cls(np.zeros(columns), np.ones(columns))

    @classmethod
    def standard(cls, values: Floats, centre: bool = True) -> "Scaling":
        """To a mean of 0 and a standard deviation of 1; without `centre`, zero stays zero."""
        size = np.maximum(values.max(axis=0), -values.min(axis=0))
        size = np.ldexp(1.0, np.frexp(size)[1] - 1)  # exact to divide by; squares cannot overflow
        small = values / size
        offset = small.mean(axis=0) if centre else np.zeros_like(size)
        varies = (values != values[0]).any(axis=0) | (offset != small[0]) & (not centre)
        small -= offset
        spread = np.sqrt(np.einsum("ij,ij->j", small, small) / len(small))
        return cls(offset * size, np.where(varies, spread, 1.0) * size)

    @classmethod
    def within(cls, values: Floats, low: float, high: float) -> "Scaling":
        """So that an output unit limited to (low, high) can reach every value."""
        least, most = values.min(axis=0), values.max(axis=0)
        if low == -np.inf:
            return cls.standard(values)
        if high == np.inf:
            floor = np.minimum(least, 0.0)
            return cls(floor, cls.standard(values - floor, centre=False).scale)
        fits = (least >= low) & (most <= high) & (most - least > 0.1 * (high - low))
        scale = np.where(most > least, most - least, 1.0) / (0.8 * (high - low))
        offset = (least + most) / 2 - scale * (low + high) / 2
        return cls(np.where(fits, 0.0, offset), np.where(fits, 1.0, scale))

    def __bool__(self) -> bool:
        return bool(self.offset.any() or (self.scale != 1).any())

    def to_training(self, values: Floats) -> Floats:
        if not self:
            return values
        scaled = values - self.offset
        scaled /= self.scale
        return scaled

    def to_user(self, values: Floats) -> Floats:
        return values * self.scale + self.offset if self else values
