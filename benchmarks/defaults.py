"""`train` with no options, on fresh rows, beside a regularised linear model and a scaled MLP.

The defaults were tuned on seeds under 100.
"""

import statistics
import sys
import time

import numpy as np
import problems
from timing import show

import backscope as bs

SEEDS = 100, 101, 102


def ours(problem):
    """The fresh loss, the seconds taken, and the run."""
    began = time.perf_counter()
    run = bs.train(None, bs.Data(problem.x, problem.y, classes=problem.classes))
    seconds = time.perf_counter() - began
    answer = run.network.probabilities if problem.classes else run.network.predict
    return problem.loss(answer(problem.fresh_x)), seconds, run


def main(*seeds):
    ratios, notes, starts = {}, {}, []
    for seed in seeds or SEEDS:
        for name, splits in problems.problems(seed):
            losses, seconds, runs = zip(*map(ours, splits), strict=True)
            linear, network = np.mean([problems.peers(each) for each in splits], axis=0)
            ratios.setdefault(name, []).append(np.mean(losses) / min(linear, network))
            better = "linear" if linear < network else "MLP"
            notes.setdefault(name, [better, runs[0].start.shape, f"{seconds[0]:.2f}"])
            starts += [run.regular_history[0] / run.task.constant_loss for run in runs]
    rows = [
        [name, " ".join(f"{each:.2f}" for each in own), *notes[name]]
        for name, own in ratios.items()
    ]
    header = ["problem", "on each sample", "first sample: better peer", "our network", "seconds"]
    show("Our loss on fresh rows, over the better peer's", header, rows)
    every = [each for own in ratios.values() for each in own]
    linear = [each for name, own in ratios.items() for each in own if notes[name][0] == "linear"]
    print(
        f"\nGeometric mean {statistics.geometric_mean(every):.2f}, and "
        f"{statistics.geometric_mean(linear):.2f} where the linear model is the better peer. "
        f"{sum(each > 1.35 for each in every)} of {len(every)} are over 1.35, and the worst is "
        f"{max(every):.2f}. No run starts under {min(starts):.2f} of a constant answer's loss."
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
