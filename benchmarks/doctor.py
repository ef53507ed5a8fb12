"""Diagnosis and repair on generated runs, beside published rules and blind searches.

The doctor was tuned on seeds under 1,000. These start at 10,000.
"""

import collections
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import faults
import numpy as np
from timing import show

import backscope as bs
from backscope.training.cost import step_seconds

FIRST_SEED = 10_000


def published_rules(run):
    """What each tool's thresholds would report first, as the kinds that its message could mean."""
    network, rate = run.network, run.recipe.learning_rate
    last = bs.explain(run, run.steps) if run.steps else None
    pulls = network.shape.split(last.pull)[0] if last else [np.ones(1)]
    x = run.data.inputs
    outs, nets = network.activity(x)[:-1], network.activity(x, "net")[:-1]
    names = [each.name for each in network.shape.hidden]
    first, final = np.linalg.norm(pulls[0]), np.linalg.norm(pulls[-1])
    exploding, vanishing = {"rate-too-high"}, {"vanishing-gradient"}
    zeros = np.mean(np.concatenate([each.ravel() for each in pulls]) == 0)
    layers = list(zip(names, outs, nets, strict=True))
    rules = {
        "AutoTrainer": [
            (run.ended == "diverged" or first > 70 * final, exploding),
            ("relu" in names and zeros >= 0.7, {"dead-neurons"}),
            (first < 1e-4 and first < 1e-3 * final, vanishing),
        ],
        "DeepDiagnosis": [
            (run.ended == "diverged", exploding),
            (
                any(
                    f in ("sigmoid", "tanh") and np.mean(abs(net) > 5) > 0.5 for f, _, net in layers
                ),
                {"paralysis"},
            ),
            (
                any(f == "relu" and np.mean(out <= 0) >= 0.7 for f, out, _ in layers),
                {"dead-neurons"},
            ),
            (any(np.abs(each).mean() < 1e-7 for each in pulls), vanishing),
        ],
        "UMLAUT": [
            (rate > 0.01, exploding),
            (rate < 1e-7, {"rate-too-low"}),
            (np.abs(x).max() > 1, {"unscaled-data"}),
        ],
    }
    return {
        tool: next((kinds for fires, kinds in own if fires), set()) for tool, own in rules.items()
    }


def blind_searches(setup, run, budget, rng):
    """Each spends the repair's own budget, and keeps the run with the lowest loss."""
    shape = replace(run.start.shape, init="random", init_size=None)

    def restart():
        return replace(setup, net=shape).having(start_seed=int(rng.integers(2**31)))

    def at_random():
        names = [] if shape.hinge else [rng.choice(["tanh", "relu", "leaky-relu", "sigmoid"])]
        net = shape.resized(min(64, shape.sizes[1] * int(rng.choice([1, 2, 4, 8]))))
        if names:
            output = (
                rng.choice([str(shape.output), "linear"])
                if run.recipe.loss == "squared"
                else shape.output
            )
            net = bs.mlp(net.sizes, activation=names[0], output=output, init="random")
        options = {
            "optimizer": rng.choice(["sgd", "adam"]),
            "learning_rate": 10 ** rng.uniform(-4, 0),
        }
        options |= {"momentum": None, "scale": bool(rng.integers(2))}
        options["steps"] = int(setup.options["steps"] * 10 ** rng.uniform(-1, 1.5))
        return replace(restart(), net=net).having(**options)

    def best(draw):
        runs, left = [run], budget
        while left > 0:
            trial = draw()
            steps = min(
                trial.options["steps"],
                int(left / step_seconds(trial.having(steps=0).train().task)) + 1,
            )
            runs.append(trial.having(steps=steps).train())
            left -= steps * step_seconds(runs[-1].task) + 0.001
        return min(runs, key=lambda each: each.held_out_loss or each.loss)

    longer = (
        run if run.ended == "diverged" else bs.resume(run, int(budget / step_seconds(run.task)))
    )
    return {
        "restarting": best(restart),
        "training longer": longer,
        "random search": best(at_random),
    }


def is_fixed(setup, kind, before, after):
    """Within 5% of the true function (12% for a classifier), or for overfitting, twice as near."""
    limit = 0.12 if before.recipe.loss == "cross-entropy" else 0.05
    limit = max(limit, setup.excess(before.network) / 2) if kind == "overfitting" else limit
    return setup.excess(after.network) < min(limit, setup.excess(before.network))


def examine(job):
    kind, seed = job
    setup, run = faults.faulty(kind, seed) if kind else faults.healthy(seed)
    began = time.perf_counter()
    named = {"Backscope": set(bs.diagnose(run).kinds[:1])}
    seconds = [time.perf_counter() - began]
    with np.errstate(all="ignore"):
        named |= published_rules(run)
    if not kind:
        return kind, named, {}, seconds
    began = time.perf_counter()
    cure = bs.repair(run)
    seconds.append(time.perf_counter() - began)
    budget = sum(trial.work for trial in cure.trials) + 0.3  # and the diagnosis
    runs = {"Backscope": cure.run} | blind_searches(setup, run, budget, np.random.default_rng(seed))
    return (
        kind,
        named,
        {name: is_fixed(setup, kind, run, each) for name, each in runs.items()},
        seconds,
    )


def main(each=24):
    jobs = [(kind, FIRST_SEED + i) for kind in faults.FAULTS for i in range(each)]
    jobs += [(None, FIRST_SEED + i) for i in range(len(jobs))]
    with ProcessPoolExecutor(2) as pool:
        results = list(pool.map(examine, jobs))
    right, fixed = collections.defaultdict(list), collections.defaultdict(list)
    for kind, named, fixes, _ in results:
        for row in [kind, "all faults"] if kind else ["false alarms"]:
            right[row].append([kind in kinds if kind else bool(kinds) for kinds in named.values()])
            fixed[row] += [list(fixes.values())] if kind else []
    for title, table, names in (
        ("Cause named first", right, results[0][1]),
        ("Repaired", fixed, results[0][2]),
    ):
        rows = [row for row in [*faults.FAULTS, "all faults", "false alarms"] if table[row]]
        cells = [
            [row, len(table[row]), *(f"{share:.1%}" for share in np.mean(table[row], axis=0))]
            for row in rows
        ]
        show(title, ["runs", "count", *names], cells)
    for index, name in enumerate(["diagnose", "repair"]):
        seconds = [each[3][index] for each in results if len(each[3]) > index]
        print(f"\n`{name}`: median {np.median(seconds):.2f} s, slowest {max(seconds):.1f} s.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
