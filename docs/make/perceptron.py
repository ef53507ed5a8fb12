"""The figure of docs/perceptron.md."""

from pathlib import Path

import numpy as np

import backscope as bs


def main():
    x = np.random.default_rng(3).uniform(-2, 2, (24, 2)).round(1)
    learning = bs.perceptron(x, x @ [1, 2] > 0.6).train(start=[3, -4, 0])
    bs.animate(learning, Path(__file__).parents[1] / "figures" / "perceptron.gif", fps=2)


if __name__ == "__main__":
    main()
