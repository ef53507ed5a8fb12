"""One run, on one core, beside JAX, FANN, PyTorch and scikit-learn."""

from timing import blas_rate, geometric_mean, pin, race, show, times

pin(1)

import numpy as np
import peers
from peers import Job

import backscope as bs

ONE_SAMPLE = [
    Job((1, 4, 1), "hinge"),
    Job((1, 9, 1), "hinge"),
    Job((2, 2, 1), "sigmoid"),
    Job((3, 5, 2), "tanh"),
    Job((2, 16, 16, 1), "sigmoid"),
    Job((7, 23, 3), "tanh"),
    Job((20, 50, 30, 5), "relu"),
]
BATCHES = [
    Job((2, 2, 1), "sigmoid", 4, "sgd"),
    Job((2, 16, 16, 1), "tanh", 16, "adam"),
    Job((5, 27, 3), "relu", 64, "sgd"),
    Job((12, 40, 20, 2), "tanh", 8, "adam"),
    Job((64, 64, 10), "relu", 32, "adam"),
    Job((30, 90, 70, 4), "tanh", 128, "adam"),
    Job((784, 128, 10), "relu", 32, "adam"),
    Job((100, 270, 270, 3), "tanh", 64, "adam"),
]


def compare(job):
    """Seconds a step for each peer, ours first; and the first calls' extra time, ours and JAX's."""
    data, per_pass = job.data(), job.rows // job.batch
    passes = int(np.clip(1e9 / (job.shape.count * job.rows), 30, 1e6 / per_pass))
    steps, few = passes * per_pass, min(passes, max(2, 600 // per_pass)) * per_pass
    start = bs.train(job.shape, data, steps=0, **job.options).network
    calls = {
        "Backscope": (lambda: bs.train(start, data, steps=steps, **job.options).loss, steps),
        "JAX": (peers.jax_training(job, data, [start], steps), steps),
        "PyTorch": (peers.torch_training(job, data, few), few),
        "scikit-learn": (peers.sklearn_training(job, data, few), few),
    }
    if job.batch == 1:
        calls["FANN"] = peers.fann_training(job, data, steps), steps
    results = race(*(call for call, _ in calls.values()), rounds=3)
    ours, theirs = calls["Backscope"][0](), calls["JAX"][0]()
    assert np.isclose(ours, theirs, rtol=0.05, atol=1e-3), (
        f"{job}: the losses differ, {ours} and {theirs}"
    )
    costs = {
        name: best / count
        for (name, (_, count)), (_, best) in zip(calls.items(), results, strict=True)
    }
    return costs, " / ".join(f"{max(first - best, 0):.1f}" for first, best in results[:2])


def table(title, jobs):
    rows, leads, rate = [], [], blas_rate()
    for job in jobs:
        costs, compiling = compare(job)
        ours = costs.pop("Backscope")
        leads.append(min(costs.values()) / ours)
        ratios = [times(cost / ours) for cost in costs.values()]
        if job.batch > 1:
            ratios.append(times(costs["JAX"] * rate / job.multiply_adds))
        rows.append([job, f"{job.shape.count:,}", f"{ours * 1e9:,.0f}", *ratios, compiling])
    bound = ["JAX over the bound"] * (job.batch > 1)
    show(
        title, ["network", "weights", "ns a step", *costs, *bound, "compiling, s: ours / JAX"], rows
    )
    print(f"\nOver the fastest peer, the geometric mean is {geometric_mean(leads)}.")


if __name__ == "__main__":
    table("One sample a step", ONE_SAMPLE)
    table("Mini-batches", BATCHES)
