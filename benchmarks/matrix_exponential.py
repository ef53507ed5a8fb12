"""SimpleChains.jl's workload beside JAX, on both cores: a 4-32-16-4 tanh network learns the
exponential of 2x2 matrices from 10,000 samples, with full-batch Adam.
Its authors ran it in float32.
"""

from timing import pin, show, times

pin(2)

import numpy as np
import peers
from scipy.linalg import expm

import backscope as bs

STEPS = 1_000


class Exponential(peers.Job):
    def data(self):
        x = np.random.default_rng(0).normal(size=(self.rows, 4))
        return bs.Data(x, expm(x.reshape(-1, 2, 2)).reshape(-1, 4))


if __name__ == "__main__":
    job = Exponential((4, 32, 16, 4), "tanh", 10_000, "adam", rows=10_000, rate=3e-4)
    rows = [
        (each.job.precision, f"{1e6 * each.ours:.0f}", each.rate, times(each.lead))
        for each in peers.beside_jax(job, STEPS)
    ]
    show("The matrix exponential", ["both in", "µs a step", "GFLOP/s", "JAX"], rows)
