"""Diagnosis and repair on generated runs, beside published rules and blind searches.

The doctor was tuned on seeds under 1,000. These start at 10,000.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import faults
import numpy as np
from timing import show

import backscope as bs
from backscope.training.cost import step_seconds

FIRST_SEED = 10_000
GROUPS = ["severe", "mild", "two faults", "not spoilt"]
FEW_ROWS = 200
SIZES = f"under {FEW_ROWS} rows", f"{FEW_ROWS} rows or more"
GRADES = "good", "between", "bad"
MOST_SECONDS = 2.0  # of estimated work, for a blind search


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


class Result(NamedTuple):
    groups: tuple
    kinds: list
    grade: str
    causes: frozenset
    named: dict  # by each tool: the kinds that its first message could mean
    seconds: list
    mended: dict  # by each search: whether its run is clearly good
    called_repaired: bool = False
    grade_after: str = ""
    worse: bool = False


def examine(job):
    group, kinds, seed = job
    rng = np.random.default_rng([seed, GROUPS.index(group), *map(list(faults.FAULTS).index, kinds)])
    kinds = faults.two_faults(rng) if group == "two faults" else kinds
    patient = faults.patient(kinds, group == "mild", rng)
    setup, run = patient.setup, patient.run
    began = time.perf_counter()
    named = {"Backscope": set(bs.diagnose(run).kinds[:1])}
    seconds = [time.perf_counter() - began]
    with np.errstate(all="ignore"):
        named |= published_rules(run)
    grade = patient.grade(run.network)
    result = Result(
        (group, SIZES[len(run.data) >= FEW_ROWS]), kinds, grade, patient.causes, named, seconds, {}
    )
    if not named["Backscope"] and grade != "bad":
        return result
    began = time.perf_counter()
    cure = bs.repair(run)
    seconds.append(time.perf_counter() - began)
    runs = {"Backscope": cure.run}
    if grade == "bad":
        budget = sum(trial.work for trial in cure.trials) + 0.3  # and the diagnosis
        runs |= blind_searches(setup, run, min(budget, MOST_SECONDS), rng)
    was, now = (setup.fresh_error(each.network) for each in (run, cure.run))
    return result._replace(
        mended={name: patient.grade(each.network) == "good" for name, each in runs.items()},
        called_repaired=cure.repaired,
        grade_after=patient.grade(cure.run.network),
        worse=now > was,
    )


def share(flags):
    flags = list(flags)
    return f"{np.mean(flags):.1%}" if flags else ""


def is_named(result, tool="Backscope"):
    return bool(result.named[tool] & result.causes)


def by_group(results):
    for group in [*GROUPS, *SIZES, "all"]:
        own = [each for each in results if group in (*each.groups, "all")]
        good, between, bad = ([e for e in own if e.grade == grade] for grade in GRADES)
        yield [
            group,
            f"{len(good)} / {len(between)} / {len(bad)}",
            share(bool(each.named["Backscope"]) for each in good),
            share(not each.named["Backscope"] for each in between),
            share(is_named(each) for each in between if each.causes and each.named["Backscope"]),
            share(not each.named["Backscope"] for each in bad),
            share(is_named(each) for each in bad if each.causes),
            share(each.called_repaired for each in bad),
            share(each.called_repaired and each.grade_after == "bad" for each in bad),
        ]


def report(results):
    header = ["runs", "good / between / bad", "good: false alarm", "between: healthy"]
    header += ["between: cause first, if not", "bad: healthy", "bad: cause first"]
    show("Verdicts", [*header, "bad: repaired", "bad: falsely repaired"], by_group(results))
    bad = [each for each in results if each.grade == "bad"]
    tools, searches, rows = list(bad[0].named), list(bad[0].mended), []
    for kind in [*faults.FAULTS, "all"]:
        own = [each for each in bad if each.causes and (each.kinds == [kind] or kind == "all")]
        named = [share(is_named(each, tool) for each in own) for tool in tools]
        rows.append([kind, len(own), *named, *(share(e.mended[s] for e in own) for s in searches)])
    good = [each for each in results if each.grade == "good"]
    alarms = [share(bool(each.named[tool]) for each in good) for tool in tools]
    rows.append(["false alarms", len(good), *alarms, *[""] * len(searches)])
    header = [f"named by {each}" for each in tools] + [f"good after {each}" for each in searches]
    show(
        "Clearly bad runs, beside published rules and blind searches",
        ["fault", "runs", *header],
        rows,
    )
    tried = [each for each in results if each.mended]
    worse = sum(each.worse for each in tried)
    print(f"\n{worse} of {len(tried)} calls of `repair` gave a run that is worse on fresh rows.")
    for index, name in enumerate(["diagnose", "repair"]):
        seconds = [each.seconds[index] for each in results if len(each.seconds) > index]
        print(f"`{name}`: median {np.median(seconds):.2f} s, slowest {max(seconds):.1f} s.")


def jobs(each, first):
    seeds = range(first, first + each)
    yield from (("severe", [kind], seed) for kind in faults.FAULTS for seed in seeds)
    mild = [kind for kind in faults.FAULTS if kind not in ("coalesced-neurons", "local-minimum")]
    yield from (("mild", [kind], seed) for kind in mild for seed in seeds)
    yield from (("two faults", [], seed) for seed in range(first, first + 6 * each))
    yield from (("not spoilt", [], seed) for seed in range(first, first + 20 * each))


def main(each=10):
    with ProcessPoolExecutor(2) as pool:
        report(list(pool.map(examine, jobs(each, FIRST_SEED))))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
