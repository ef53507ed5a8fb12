"""Every feature through the library and as a whole process, from small inputs to large."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from timing import race, show

import backscope as bs

SIZES = {  # rows and inputs
    "100 × 1": (100, 1),
    "1,000 × 1": (1_000, 1),
    "10,000 × 1": (10_000, 1),
    "1,000,000 × 1": (1_000_000, 1),
    "1,000 × 2": (1_000, 2),
    "1,000 × 12": (1_000, 12),
    "100,000 × 12": (100_000, 12),
}
COMMANDS = [
    "--help",
    "train {file} --no-files",
    "train {file} --out {name}",
    "fit {file} --x 1",
    "explain {name}/run.npz 7",
    "diagnose {name}/poor.npz",
    "repair {name}/poor.npz --no-files",
    "sweep {file} --starts 1000 --steps 1000 --batch-size 8 --no-files",
    "predict {name}/run.npz {file} --out {name}/predicted.csv",
    "export {name}/run.npz {name}/model.json",
]


def write_table(rows, inputs):
    rng = np.random.default_rng(rows + inputs)
    x = rng.uniform(0, 50, (rows, inputs))
    y = np.sqrt(x[:, 0]) * np.cos(x[:, -1] / 7) + rng.normal(0, 0.3, rows)
    path, names = f"{rows}x{inputs}.csv", [*(f"x{i}" for i in range(inputs)), "y"]
    np.savetxt(path, np.c_[x, y], "%.6g", ",", header=",".join(names), comments="")
    return path


def library(path):
    data = bs.read(path)
    inputs = data.inputs.shape[1]
    shape = bs.hinge(6) if inputs == 1 else bs.mlp([inputs, 24, 1])
    run, poor = bs.train(shape, data), bs.train(shape, data, steps=2_000, learning_rate=1e-6)
    bs.save(poor, f"{path[:-4]}/poor.npz")

    def fresh():
        return bs.load("run.npz")  # a run keeps its history, which must not be had for free

    calls = {
        "read": lambda: bs.read(path),
        "train": lambda: bs.train(shape, data),
        "save": lambda: bs.save(run, "run.npz"),
        "load": fresh,
        "predict": lambda: run.network.predict(data.x),
        "explain": lambda: str(bs.explain(run, run.steps // 2 + 1)),
        "story": lambda: bs.story(fresh()),
        "diagnose": lambda: bs.diagnose(fresh()),
        "repair": lambda: bs.repair(poor),
        "sweep": lambda: bs.sweep(shape, data, starts=1_000, steps=1_000, batch_size=8),
        "fit": lambda: bs.fit(data.inputs[:, 0], data.y, kinks=3),
        "plot": lambda: bs.plot(fresh(), "run.png"),
        "animate": lambda: bs.animate(fresh(), "run.gif"),
        "report": lambda: bs.report(fresh(), "run.html"),
    }
    return {name: f"{1e3 * race(call, rounds=1)[0][1]:,.1f}" for name, call in calls.items()}


def process(command, environment=None):
    """Seconds and peak memory. It is started by a small process, whose own memory it inherits."""
    measure = (
        "import resource, subprocess, sys\n"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    words = [sys.executable, "-Sc", measure, sys.executable, "-m", "backscope", *command.split()]
    began = time.perf_counter()
    peak = int(subprocess.check_output(words, env=environment))
    return f"{time.perf_counter() - began:.2f} ({peak / 1e3:,.0f})"


def main():
    paths = {size: write_table(*shape) for size, shape in SIZES.items()}
    timed = [library(path) for path in paths.values()]
    rows = [[name, *(each[name] for each in timed)] for name in timed[0]]
    show("The library, in ms, by rows × inputs", ["call", *paths], rows)

    sizes = ["1,000 × 1", "1,000,000 × 1", "1,000 × 12", "100,000 × 12"]
    rows = []
    for command in COMMANDS:
        lines = [command.format(file=paths[size], name=paths[size][:-4]) for size in sizes]
        process(lines[0])
        rows.append([f"`{command.format(file='FILE', name='RUN')}`", *map(process, lines)])
    show("Whole processes, warm: seconds (peak MB)", ["command", *sizes], rows)

    rows = []
    for index, command in enumerate(
        [
            "example stuck",
            "example xor",
            "fit 100x1.csv",
            "perceptron a^b^c",
            "perceptron --count 5",
        ]
    ):
        empty = os.environ | {"NUMBA_CACHE_DIR": f"cache-{index}", "MPLCONFIGDIR": f"fonts-{index}"}
        rows.append([f"`{command}`", process(command, empty), process(command, empty)])
    show("The very first call, and the next: seconds (peak MB)", ["command", "cold", "warm"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
