"""Many starts beside JAX's vmap, on both cores."""

from timing import geometric_mean, pin, race, show, times

pin(2)

import peers
from peers import Job

import backscope as bs
from backscope.wording import number

# With the starts and the passes.
ONE_SAMPLE = [
    (Job((1, 4, 1), "hinge"), 4_096, 20),
    (Job((1, 9, 1), "hinge"), 1_000, 20),
    (Job((2, 2, 1), "sigmoid"), 4_096, 10),
    (Job((3, 6, 2), "tanh"), 1_000, 10),
    (Job((5, 14, 14, 1), "sigmoid"), 1_000, 6),
]
BATCHES = [
    (Job((3, 10, 1), "tanh", 32, "adam"), 1_000, 50),
    (Job((6, 9, 9, 2), "relu", 8, "adam"), 1_000, 20),
    (Job((12, 20, 1), "sigmoid", 64, "sgd"), 800, 40),
    (Job((5, 48, 2), "relu", 128, "adam"), 400, 60),
    (Job((14, 28, 28, 4), "tanh", 16, "adam"), 200, 30),
    (Job((32, 72, 3), "relu", 64, "adam"), 100, 60),
    (Job((10, 100, 50, 1), "relu", 32, "sgd"), 64, 40),
]


def from_one_core_to_two(job, starts, passes):
    data, options = job.data(), job.options | {"steps": passes * job.rows // job.batch}

    def sweep(workers):
        return lambda: bs.sweep(job.shape, data, starts=starts, workers=workers, **options)

    (_, one), (_, two) = race(sweep(1), sweep(2), rounds=3)
    return f"{one / two:.2f}x"


def table(title, jobs):
    rows, leads = [], []
    for job, starts, passes in jobs:
        single, double = peers.beside_jax(job, passes, starts)
        leads.append((single.lead, double.lead))
        size = f"{starts:,} × {passes * job.rows // job.batch:,}"
        own = number(single.ours * 1e9), single.rate, times(single.lead)
        cores = from_one_core_to_two(job, starts, passes)
        rows.append([job, size, *own, cores, double.rate, times(double.lead)])
    header = ["network", "starts × steps", "ns an update", "GFLOP/s", "JAX", "1 core to 2"]
    show(title, [*header, "float64: GFLOP/s", "JAX"], rows)
    single, double = map(geometric_mean, zip(*leads, strict=True))
    print(f"\nThe geometric mean is {single} over JAX, and {double} in float64.")


if __name__ == "__main__":
    table("Sweeps, one sample a step", ONE_SAMPLE)
    table("Sweeps with batches", BATCHES)
