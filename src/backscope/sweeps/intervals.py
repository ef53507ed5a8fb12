"""95% intervals for a share of runs, where runs may have a start or a sample in common."""

from collections.abc import Sequence

import numpy as np

from backscope.arrays import Flags, Floats

_Z = 1.959964


def interval(hits: Flags, sampled: Sequence[int]) -> tuple[Floats, Floats]:
    """For the share of `hits` in each cell, which is its first axis. NaN if none is `sampled`.

    Runs with the same place on a sampled axis are alike, and count for fewer independent ones: as
    many as would give the share the same variance (Korn and Graubard, 1998).
    """
    within = tuple(range(1, hits.ndim))
    share, runs = hits.mean(axis=within), hits[0].size
    if not sampled:
        return np.full_like(share, np.nan), np.full_like(share, np.nan)
    draws = [hits.shape[axis] for axis in sampled]
    if draws == [runs]:
        return wilson(share, runs)
    from scipy.special import stdtrit

    parts = [
        hits.mean(axis=tuple(set(within) - {axis})).var(axis=1, ddof=1) / hits.shape[axis]
        for axis in sampled
    ]
    # Student's t allows for a variance that rests on few draws.
    widened = sum(p * (stdtrit(n - 1, 0.975) / _Z) ** 2 for p, n in zip(parts, draws, strict=True))
    with np.errstate(all="ignore"):
        independent = np.where(share * (1 - share) > 0, share * (1 - share) / widened, min(draws))
    return wilson(share, np.clip(independent, min(draws), runs))


def wilson(share: Floats, runs: int | Floats) -> tuple[Floats, Floats]:
    """For independent runs (Wilson, 1927)."""
    centre = (runs * share + _Z**2 / 2) / (runs + _Z**2)
    reach = _Z * np.sqrt(runs * share * (1 - share) + _Z**2 / 4) / (runs + _Z**2)
    return np.where(share > 0, centre - reach, 0.0), np.where(share < 1, centre + reach, 1.0)
