"""How often a fit's 95% intervals hold the true kinks and slopes."""

import itertools
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from timing import table

import backscope as bs

ROWS = (8, 12, 20, 50, 200)
LINES = {  # kinks and slopes, on x from 0 to 10
    "bend": ([5.3], [0.2, 1.7]),
    "peak": ([4.0], [1.0, -1.0]),
    "plateau": ([6.5], [1.2, 0.0]),
    "zigzag": ([3.0, 7.0], [1.5, -1.0, 2.0]),
    "three kinks": ([2.5, 5.0, 7.5], [2.0, -1.5, 1.5, -2.0]),
}
NOISES = {  # each with a deviation of about 0.5
    "normal": lambda rng, x: rng.normal(0, 0.5, len(x)),
    "heavy tails": lambda rng, x: rng.standard_t(4, len(x)) * 0.35,
    "skewed": lambda rng, x: rng.exponential(0.5, len(x)) - 0.5,
    "growing": lambda rng, x: rng.normal(0, 0.2 + 0.06 * x),
}


def coverage(line, noise, rows, even, trials=1_000):
    """The share of intervals that hold each kink, and then each slope."""
    kinks, slopes = LINES[line]
    rng, held = np.random.default_rng(rows), []
    for _ in range(trials):
        x = np.linspace(0, 10, rows) if even else rng.uniform(0, 10, rows)
        y = slopes[0] * x + np.maximum(x[:, None] - kinks, 0) @ np.diff(slopes)
        spans = bs.fit(x, y + NOISES[noise](rng, x), len(kinks), effort=0).intervals()
        low, high = np.vstack([spans.kinks, spans.slopes]).T
        if len(low) == 2 * len(kinks) + 1:
            held.append((low <= kinks + slopes) & (high >= kinks + slopes))
    return np.mean(held, axis=0)


def row(line, noise):
    cells = []
    for rows in ROWS:
        if rows < 4 * len(LINES[line][0]):  # a segment would have under three rows
            cells.append("")
            continue
        shares = np.append(*(coverage(line, noise, rows, even) for even in (True, False)))
        cells.append(f"{shares.min():.0%} to {shares.max():.0%}")
    return line, noise, *cells


if __name__ == "__main__":
    cases = [(line, "normal") for line in LINES]
    cases += itertools.product(["bend", "peak"], list(NOISES)[1:])
    with ProcessPoolExecutor() as pool:
        found = pool.map(row, *zip(*cases, strict=True))
        table(["line", "noise", *(f"{rows} rows" for rows in ROWS)], found)
