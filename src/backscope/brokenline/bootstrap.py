"""How far the kinks and slopes could move with other noise."""

from dataclasses import dataclass

import numpy as np

from backscope.arrays import Floats, Values, sealed
from backscope.brokenline.optimum import Optimum
from backscope.brokenline.sample import Axis, Constraints, Rows, Sample
from backscope.brokenline.search import Progress, search
from backscope.errors import InputError
from backscope.wording import counted


@dataclass(frozen=True, eq=False)
class Intervals:
    """Percentile intervals, as rows of (low, high)."""

    kinks: Values  # (kinks, 2); dates if x holds dates
    slopes: Floats  # (kinks + 1, 2), for each segment's own slope
    level: float
    resamples: int


def bootstrap(
    line: Optimum,
    axis: Axis,
    rows: Rows,
    constraints: Constraints,
    *,
    level: float,
    resamples: int,
    seed: int,
    progress: Progress,
) -> Intervals:
    """The wild bootstrap: flip the sign of each residual at random, and fit again.

    x stays as it is, so the constraints still hold, and noise may differ from row to row.
    """
    kinks, n = len(line.cuts) - 2, len(rows.x)
    spare = n - 2 * kinks - 2
    if spare < 1:
        raise InputError(
            f"A line with {counted(kinks, 'kink')} can pass through all of "
            f"{counted(n, 'row')}, which leaves no noise to draw intervals from."
        )
    fitted = line.polyline.at(rows.x)
    noise = (rows.y - fitted) * np.sqrt(n / spare)  # residuals are smaller than the noise
    random = np.random.default_rng(seed)
    places, slopes = np.empty((resamples, kinks)), np.empty((resamples, kinks + 1))
    for i in range(resamples):
        y = fitted + np.where(random.random(n) < 0.5, noise, -noise)
        sample = Sample(rows._replace(y=y), constraints)
        results = [(problem, search(problem, kinks, line.cuts)) for problem in sample.problems]
        problem, found = min(results, key=lambda result: result[1].error)
        again = sample.polyline(problem, found.cuts)
        places[i], slopes[i] = again.corners[1:-1], again.slopes
        if progress:
            progress(i + 1, resamples)
    tails = [(1 - level) / 2, (1 + level) / 2]
    low_high = (np.quantile(draws, tails, axis=0).T for draws in (places, slopes))
    return Intervals(sealed(axis.values(next(low_high))), sealed(next(low_high)), level, resamples)
