"""The figure of docs/perceptron.md."""

import numpy as np
from writing import DOCS

import backscope as bs


def main():
    x = np.random.default_rng(3).uniform(-2, 2, (24, 2)).round(1)
    learning = bs.perceptron(x, x @ [1, 2] > 0.6).train(start=[3, -4, 0])
    bs.animate(learning, DOCS / "figures" / "perceptron.gif", fps=2)
