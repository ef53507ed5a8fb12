"""How often a fit's 95% intervals hold the true kinks and slopes."""

import numpy as np

import backscope as bs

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
