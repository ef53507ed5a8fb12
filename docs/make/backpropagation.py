"""The README's animation, and the figures and tables of docs/backpropagation.md."""

from dataclasses import replace

import numpy as np
from writing import DOCS, figure, table

import backscope as bs
from backscope.examples import EXAMPLES, distance_from_reported
from backscope.views.figures import panels


def listed(values):
    return ", ".join(f"{round(value, 2) + 0.0:g}" for value in values)


def example_row(name):
    run, (biases, weights) = bs.example(name), EXAMPLES[name].reported
    distances = [distance_from_reported(name, bs.example(name, seed)) for seed in range(100)]
    ours = run.network.biases[0], run.network.weights[1][0]
    values = map(listed, (biases, ours[0], weights, ours[1]))
    return f"`{name}`", f"{run.steps:,}", *values, f"{np.median(distances):.3f}"


def landmarks():
    def paths(name):
        runs = [bs.example(name, seed) for seed in range(100)]
        traces = np.array([run.trace(range(run.steps + 1)) for run in runs])
        weights, biases = runs[0].start.shape.split(traces)
        return biases[0], weights[1][:, :, 0]

    (b, w), (pair, _) = paths("one-neuron"), paths("two-neurons")
    rows = [
        ("`one-neuron`: the step at which the weight passes 0", 4, (w > 0).argmax(axis=1)),
        ("and 1", 16, (w > 1).argmax(axis=1)),
        ("its weight at step 316", 1.84, w[:, 316]),
        ("its origin then", 0.9, -b[:, 316]),
        ("`two-neurons`: the first bias's peak", 1.25, pair[..., 0].max(axis=1)),
        ("the second's", 0.14, pair[..., 1].max(axis=1)),
        ("and its lowest", -2.16, pair[..., 1].min(axis=1)),
    ]
    return [(name, reported, listed([np.median(ours)])) for name, reported, ours in rows]


def main():
    bs.animate(bs.example("stuck"), DOCS / "figures/stuck.gif", frames=60)
    figure(
        "target",
        panels(bs.hinge(weights=[2, -1, -2, -1], biases=[0, -1, -2, -3]), domain=(-0.5, 4)),
    )
    both = [
        replace(*panels(bs.example(name), view="origins"), title=name)
        for name in ("stuck", "spread")
    ]
    figure("origins", both)
    header = ["example", "steps", "reported biases", "computed", "reported weights", "computed"]
    rows = [example_row(name) for name, example in EXAMPLES.items() if example.reported]
    table("backpropagation", "examples", [*header, "100 samples"], rows)
    table("backpropagation", "landmarks", ["landmark", "reported", "computed"], landmarks())
