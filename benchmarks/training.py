"""One run, on both cores, beside JAX, PyTorch, scikit-learn and FANN."""

from timing import blas_rate, geometric_mean, pin, race, show, times

pin(2)

import numpy as np
import peers
from peers import Job

from backscope.wording import number

ONE_SAMPLE = [
    Job((1, 6, 1), "hinge"),
    Job((1, 9, 1), "relu"),
    Job((2, 2, 1), "sigmoid"),
    Job((4, 6, 3), "tanh"),
    Job((2, 16, 16, 1), "sigmoid"),
    Job((9, 29, 2), "tanh"),
    Job((25, 45, 35, 4), "relu"),
]
BATCHES = [
    Job((2, 3, 1), "sigmoid", 4, "sgd"),
    Job((2, 16, 16, 1), "tanh", 16, "adam"),
    Job((5, 27, 3), "relu", 64, "sgd"),
    Job((12, 40, 20, 2), "tanh", 8, "adam"),
    Job((6, 50, 50, 1), "relu", 500, "adam", rows=2_000),
    Job((64, 64, 10), "relu", 32, "adam"),
    Job((30, 90, 70, 4), "tanh", 128, "adam"),
    Job((13, 100, 100, 2), "relu", 50, "sgd", rows=1_000),
    Job((48, 144, 144, 7), "relu", 200, "adam", rows=2_000),
]
LARGE = [
    Job((400, 200, 100, 10), "relu", 100, "adam", rows=2_000),
    Job((60, 300, 300, 1), "tanh", 64, "adam"),
    Job((1_000, 100, 20), "relu", 32, "adam"),
    Job((300, 800, 800, 10), "relu", 256, "adam", rows=2_048),
]
_WORK = 2e10  # multiply-adds in a timed call, within these steps:
_FEWEST_STEPS, _MOST_STEPS = 100, 400_000


def other_peers(job):
    """Seconds a step, each in its default precision. PyTorch is compiled where that is faster."""
    data, per_pass = job.data(), job.rows // job.batch
    steps = max(2, min(600, int(_WORK / job.multiply_adds)) // per_pass) * per_pass
    ways = [peers.torch_training(job, data, steps, each) for each in (False, True)[: job.batch]]
    calls = [peers.sklearn_training(job, data, steps), *ways]
    sklearn, *torch = (best / steps for _, best in race(*calls, rounds=2))
    costs = {"PyTorch": min(torch), "scikit-learn": sklearn}
    if job.batch == 1:
        costs["FANN"] = race(peers.fann_training(job, data, 100 * steps))[0][1] / (100 * steps)
    return costs


def table(title, jobs):
    rows, leads = [], []
    for job in jobs:
        steps = np.clip(_WORK / job.multiply_adds, _FEWEST_STEPS, _MOST_STEPS / job.batch**0.5)
        single, double = peers.beside_jax(job, int(steps * job.batch / job.rows))
        costs = {"JAX": single.jax} | other_peers(job)
        leads.append((min(costs.values()) / single.ours, double.lead))
        ratios = [times(cost / single.ours) for cost in costs.values()]
        own = f"{job.shape.count:,}", number(single.ours * 1e6), single.rate
        rows.append([job, *own, *ratios, double.rate, times(double.lead)])
    header = ["network", "weights", "µs a step", "GFLOP/s", *costs, "float64: GFLOP/s", "JAX"]
    show(title, header, rows)
    single, double = map(geometric_mean, zip(*leads, strict=True))
    print(f"\nThe geometric mean is {single} over the fastest peer, and {double} in float64.")


if __name__ == "__main__":
    single, double = (f"{2 * blas_rate(each) / 1e9:.0f}" for each in ("float32", "float64"))
    print(f"\nBLAS reached {single} GFLOP/s in float32, and {double} in float64.")
    table("One sample a step", ONE_SAMPLE)
    table("Batches, up to 30,000 weights", BATCHES)
    table("100,000 weights and more", LARGE)
