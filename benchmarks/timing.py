"""What the benchmarks share: timing, core pinning and tables."""

import functools
import os
import statistics
import time


def pin(cores):
    """Give this process, and so every library in it, only `cores` cores. Call it first."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def race(*contenders, rounds=5):
    """Each one's (first call, best later call). They take turns, so noise falls on all alike."""
    first = [seconds(work) for work in contenders]
    later = [[seconds(work) for work in contenders] for _ in range(rounds)]
    return list(zip(first, map(min, zip(*later, strict=True)), strict=True))


@functools.cache
def blas_rate(precision):
    """The multiply-adds a second that BLAS reaches on large matrices, with this process's cores."""
    import numpy as np

    a, b = np.random.default_rng(0).normal(size=(2, 1_500, 1_500)).astype(precision)
    return len(a) ** 3 / race(lambda: a @ b)[0][1]


def show(title, header, rows):
    rows = list(rows)
    print(f"\n### {title}\n")
    table(header, rows)


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.1f}x"


def geometric_mean(ratios):
    return times(statistics.geometric_mean(ratios))
