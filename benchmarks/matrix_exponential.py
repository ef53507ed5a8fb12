"""SimpleChains.jl's workload beside JAX, on both cores: a 4-32-16-4 tanh network learns the
exponential of 2x2 matrices from 10,000 samples, with full-batch Adam.
"""

from timing import blas_rate, pin, race, show, times

pin(2)

from dataclasses import replace

import numpy as np
import peers
from scipy.linalg import expm

import backscope as bs

STEPS = 1_000

if __name__ == "__main__":
    job = peers.Job((4, 32, 16, 4), "tanh", 10_000, "adam", rows=10_000, rate=3e-4)
    x = np.random.default_rng(0).normal(size=(job.rows, 4))
    data = bs.Data(x, expm(x.reshape(-1, 2, 2)).reshape(-1, 4))
    start = bs.train(job.shape, data, steps=0, **job.options).network
    calls = (
        lambda: bs.train(start, data, steps=STEPS, **job.options).loss,
        peers.jax_training(job, data, [start], STEPS),
    )
    relu = replace(job, activation="relu").shape
    results = race(*calls, lambda: bs.train(relu, data, steps=STEPS, **job.options), rounds=3)
    ours, theirs, without_tanh = (best for _, best in results)
    losses = [f"{call():.6f}" for call in calls]
    bound = STEPS * job.multiply_adds / blas_rate() + ours - without_tanh
    row = f"{1e6 * ours / STEPS:.0f}", times(theirs / ours), times(theirs / bound), *losses
    show(
        "The matrix exponential",
        ["µs a step", "JAX", "JAX over the bound", "our loss", "JAX's loss"],
        [row],
    )
