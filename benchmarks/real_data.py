"""Default runs on real files, over the best five-kink line: python real_data.py DATA

DATA holds optima.csv (file, kinks, sse) and, in xy/, the files that it names.
"""

import csv
import sys
from pathlib import Path

from timing import show

import backscope as bs


def ratios(path, optimum):
    data = bs.read(path, x=1, y=2)
    poor = bs.train(bs.hinge(6), data, steps=20, learning_rate=1e-4)
    runs = [bs.train(net, data) for net in (None, bs.hinge(6), bs.hinge(6, init="fitted"))]
    runs += [poor, bs.repair(poor).run]
    return path.stem, runs[0].start.shape, *(f"{r.loss * len(data) / optimum:.3f}" for r in runs)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with (folder / "optima.csv").open() as file:
        known = [row for row in csv.DictReader(file) if row["kinks"] == "5" and float(row["sse"])]
    rows = [ratios(folder / "xy" / row["file"], float(row["sse"])) for row in known]
    header = ["file", "the chosen network", "its run", "`hinge(6)`", '`init="fitted"`']
    header += ["`hinge(6)` cut short", "that run, repaired"]
    show("Real data: the training error over the best five-kink line's", header, rows)
