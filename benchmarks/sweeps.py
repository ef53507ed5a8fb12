"""Many starts beside JAX's vmap on both cores, and from one core to two."""

from timing import geometric_mean, pin, race, show, times

pin(2)

import numpy as np
import peers
from peers import Job

import backscope as bs

JOBS = [  # with the starts and the passes
    (Job((1, 4, 1), "hinge"), 4_096, 40),
    (Job((1, 7, 1), "hinge"), 1_000, 20),
    (Job((2, 2, 1), "sigmoid"), 4_096, 20),
    (Job((3, 6, 2), "tanh"), 1_000, 20),
    (Job((2, 16, 16, 1), "sigmoid"), 1_000, 8),
    (Job((2, 8, 1), "tanh", 16, "adam"), 1_000, 30),
    (Job((4, 12, 12, 2), "relu", 8, "adam"), 1_000, 8),
]


def compare(job, starts, passes):
    data, steps = job.data(), passes * job.rows // job.batch

    def sweep(workers):
        return bs.sweep(job.shape, data, starts=starts, steps=steps, workers=workers, **job.options)

    members = bs.sweep(job.shape, data, starts=starts, steps=0, **job.options).members
    theirs = peers.jax_training(job, data, [members.task(i).start for i in range(starts)], steps)
    results = race(lambda: sweep(2), theirs, lambda: sweep(1), rounds=3)
    assert np.allclose(sweep(2).losses, theirs(), rtol=0.02), f"{job}: the losses differ"
    two, jax, one = (best for _, best in results)
    compiling = " / ".join(f"{max(first - best, 0):.1f}" for first, best in results[:2])
    cost = f"{two / starts / steps * 1e9:.1f}"
    return (
        jax / two,
        job,
        f"{starts:,} × {steps:,}",
        cost,
        times(jax / two),
        f"{one / two:.2f}x",
        compiling,
    )


if __name__ == "__main__":
    header = ["network", "starts × steps", "ns an update", "JAX", "1 core to 2"]
    rows = [compare(*each) for each in JOBS]
    show("Sweeps", [*header, "compiling, s: ours / JAX"], [row[1:] for row in rows])
    print(f"\nOver JAX, the geometric mean is {geometric_mean(row[0] for row in rows)}.")
