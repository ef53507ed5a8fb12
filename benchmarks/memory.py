"""The most memory that a very long run and a very wide sweep take, each in its own process."""

import multiprocessing
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

from timing import seconds, show

import backscope as bs

TARGET = "2*relu(x) - relu(x-1) - 2*relu(x-2) - relu(x-3)"
OPTIONS = {"optimizer": "sgd", "learning_rate": 0.01, "batch_size": 1}


def long_run(steps):
    run = bs.train(bs.hinge(4), bs.sample(TARGET), steps=steps, **OPTIONS)
    assert run.steps == steps == run.history.steps[-1]
    run.at(steps // 3)


def wide_sweep(starts):
    with tempfile.TemporaryDirectory() as folder:
        data = bs.sample(TARGET)
        grid = bs.sweep(bs.hinge(4), data, starts=starts, steps=2_000, path=folder, **OPTIONS)
        bs.endings(grid).to_csv(f"{folder}/members.csv")
    assert grid.run(-1).loss == grid.losses[starts - 1]


def measured(work, size):
    took = seconds(lambda: work(size))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"{peak * (1 if sys.platform == 'darwin' else 1024) / 1e6:.0f}", f"{took:.1f}"


def apart(work, size):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, work, size).result()


JOBS = [  # with the size, and the goal in MB
    ("10^6 steps, with history and a replay", long_run, 10**6, ""),
    ("10^9 steps, with history and a replay", long_run, 10**9, 300),
    ("10^6 starts of 2,000 steps, saved, grouped and written as CSV", wide_sweep, 10**6, 500),
]

if __name__ == "__main__":
    # A smaller job of each kind goes first, since compiling takes memory of its own.
    warming = [
        ("compiling, unless cached", *job, "") for job in [(long_run, 10**8), (wide_sweep, 10**5)]
    ]
    rows = [(name, *apart(work, size), goal) for name, work, size, goal in warming + JOBS]
    show("Memory of a 1-4-1 hinge network", ["work", "peak, MB", "seconds", "goal, MB"], rows[2:])
