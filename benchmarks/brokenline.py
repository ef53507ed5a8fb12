"""The broken-line fit: known optima, pwlf, a million points, proof times and the choice of k.

    python benchmarks/brokenline.py DATA [--only PART] [--full]

DATA holds optima.csv (file, kinks, sse, exhaustive) and, in xy/, the files that it names.
The exit status is 1 if a goal is missed.
"""

import argparse
import csv
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from timing import table

import backscope as bs


def timed(function, *args, **options):
    start = time.perf_counter()
    return function(*args, **options), time.perf_counter() - start


def columns(folder, name):
    return np.loadtxt(folder / "xy" / name, delimiter=",", skiprows=1, usecols=(0, 1)).T


def generated(random, points, kinks, noise):
    """A line with clear kinks: well apart, and each turns the slope by 1 to 3 a segment."""
    corners = np.arange(kinks + 2.0)
    corners[1:-1] += random.uniform(-0.2, 0.2, kinks)
    turns = random.uniform(1, 3, kinks + 1) * random.choice([-1, 1], kinks + 1)
    heights = np.append(0, np.cumsum(np.cumsum(turns) * np.diff(corners)))
    x = random.uniform(0, kinks + 1, points)
    return x, np.interp(x, corners, heights) + random.normal(0, noise, points)


def optima(folder, full):
    """Match every exhaustive optimum to 1e-6, and match or beat the others."""
    with (folder / "optima.csv").open() as file:
        known = list(csv.DictReader(file))
    rows, met = [], True
    for effort in 0, 1:
        matched = beaten = proved = slowest = 0
        for row in known:
            x, y = columns(folder, row["file"])
            line, seconds = timed(bs.fit, x, y, int(row["kinks"]), effort=effort)
            sse = float(row["sse"])
            allowed = 1e-6 * sse + 1e-18 * np.var(y)
            matched += abs(line.sse - sse) <= allowed
            beaten += line.sse < sse - allowed and row["exhaustive"] == "false"
            met &= line.lower_bound <= sse + allowed
            proved, slowest = proved + line.proved, max(slowest, seconds)
        met &= matched + beaten == len(known)
        rows.append([*map(str, (effort, len(known), matched, beaten, proved)), f"{slowest:.3f} s"])
    table(["effort", "cases", "matched", "beaten", "proved", "slowest"], rows)
    return met


def beside_pwlf(folder, full):
    """Be 100 times as fast as pwlf.fit over kinks 2 to 8, and never have a higher error."""
    import pwlf

    random = np.random.default_rng(1)
    v = random.uniform(-1, 1, 100)
    cases = {
        "mcycle": columns(folder, "mcycle.csv"),
        "noisy V": (v, np.abs(v) + random.normal(0, 0.1, 100)),
        "4 kinks": generated(random, 400, 4, 0.3),
    }
    if full:
        names = sorted(path.name for path in (folder / "xy").glob("*.csv"))
        cases |= {name[:-4]: columns(folder, name) for name in names if name != "lactate.csv"}
    rows, ratios, errors = [], [], []
    for name, (x, y) in cases.items():
        for kinks in range(2, 9):
            peer = pwlf.PiecewiseLinFit(x, y, seed=0)
            _, theirs = timed(peer.fit, kinks + 1)
            runs = [timed(bs.fit, x, y, kinks, effort=0) for _ in range(3)]
            ours = statistics.median(seconds for _, seconds in runs)
            ratios.append(theirs / ours)
            errors.append(runs[0][0].sse / np.sum((peer.predict(x) - y) ** 2))
            times = f"{theirs:.2f} s", f"{ours * 1e3:.1f} ms", f"{ratios[-1]:.0f}x"
            rows.append([name, str(len(x)), str(kinks), *times, f"{errors[-1]:.6f}"])
    table(["data", "rows", "kinks", "pwlf", "Backscope", "ratio", "sse / pwlf's"], rows)
    ratio, lower = statistics.geometric_mean(ratios), sum(error < 1 - 1e-6 for error in errors)
    print(f"\nGeometric mean {ratio:.0f}x; a lower error in {lower} of {len(errors)} cases.")
    return ratio >= 100 and max(errors) <= 1 + 1e-8


def million(folder, full):
    """Fit a million points with five kinks in under 2 s and 500 MB."""
    line, seconds = timed(bs.fit, *generated(np.random.default_rng(2), 10**6, 5, 0.3), 5)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    gap = 1 - line.lower_bound / line.sse
    print(
        f"{seconds:.2f} s, {megabytes:.0f} MB for the whole process, within {gap:.2%} of the best."
    )
    return seconds < 2 and megabytes < 500


def proofs(folder, full):
    """Prove these sizes at the default effort, each in about a second at most."""
    random = np.random.default_rng(3)
    shapes = (np.zeros_like, np.square, np.abs, np.sign, lambda x: np.sin(20 * x))
    rows, met = [], True
    for kinks, points in (3, 300), (2, 2_000), (5, 50):
        runs = []
        for shape in shapes * (10 if full else 2):
            for noise in 1e-3, 0.1, 1:
                x = random.uniform(-1, 1, points)
                runs.append(timed(bs.fit, x, shape(x) + random.normal(0, noise, points), kinks))
        proved, times = sum(line.proved for line, _ in runs), [seconds for _, seconds in runs]
        met &= proved == len(runs) and max(times) < 1
        spent = f"{statistics.median(times):.3f} s", f"{max(times):.3f} s"
        rows.append([str(kinks), str(points), f"{proved} of {len(runs)}", *spent])
    table(["kinks", "points", "proved", "median", "slowest"], rows)
    return met


def choosing(folder, full):
    """Find the true number of kinks on 90% of generated lines, also beside one outlier."""
    random, trials = np.random.default_rng(4), 100 if full else 20
    rows, met = [], True
    for kinks in range(6):
        right = [0, 0]
        for _ in range(trials):
            x, y = generated(random, random.integers(25, 80) * (kinks + 1), kinks, 0.1)
            right[0] += len(bs.fit(x, y, effort=0).kinks) == kinks
            y[random.integers(len(y))] += random.choice([-1, 1]) * 10 ** random.uniform(0, 2)
            right[1] += len(bs.fit(x, y, effort=0).kinks) == kinks
        met &= min(right) >= 0.9 * trials
        rows.append([str(kinks), *(f"{count} of {trials}" for count in right)])
    table(["true kinks", "found", "found with an outlier"], rows)
    return met


PARTS = {part.__name__: part for part in (optima, beside_pwlf, million, proofs, choosing)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--full", action="store_true", help="more cases; pwlf then takes long")
    arguments = parser.parse_args()
    if not arguments.only:  # a process for each part, so that its peak memory is its own
        command = [sys.executable, *sys.argv, "--only"]
        return max(subprocess.run([*command, name], check=False).returncode != 0 for name in PARTS)
    part = PARTS[arguments.only]
    bs.fit(*generated(np.random.default_rng(0), 50, 2, 0.1), 2)  # loads the kernels
    print(f"\n### Broken lines: {part.__name__.replace('_', ' ')}\n\nGoal: {part.__doc__}\n")
    met = part(arguments.data, arguments.full)
    print("\nMet." if met else "\n**Missed.**")
    return not met


if __name__ == "__main__":
    sys.exit(main())
