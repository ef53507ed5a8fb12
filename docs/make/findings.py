"""For docs/will-not-train.md: a run with each fault, beside its repair."""

from dataclasses import replace

from writing import figure

import backscope as bs
from backscope.views.figures import panels

WAVE = bs.sample("2*sin(2*x)", domain=(-2, 2), points=120, noise=0.15)
FAR = bs.Data(WAVE.x * 100 + 2000, WAVE.y)
FEW = bs.sample("2*sin(2*x)", domain=(-2, 2), points=45, noise=0.8, seed=1)


def layered(sizes=(1, 8, 1), data=WAVE, shape=None, **options):
    net = bs.mlp(sizes, **{"init": "glorot"} | (shape or {}))
    usual = {"optimizer": "sgd", "learning_rate": 0.03, "steps": 5_000, "scale": False}
    return bs.train(net, data, **usual | options)


def runs():
    deep = {"activation": "sigmoid"}
    return {
        "unreachable-targets": layered(shape={"output": "sigmoid"}),
        "symmetric-start": layered(shape={"init": "zeros"}),
        "unscaled-data": layered(data=FAR),
        "untrained-parameters": layered((1, 4, 1), frozen=["weights[0]", "biases[0]"]),
        "over-regularised": layered(weight_decay=0.5),
        "rate-too-high": layered(optimizer="adam", learning_rate=3),
        "diverged": layered(learning_rate=2),
        "rate-too-low": layered(learning_rate=3e-5),
        "unfinished": layered(steps=30),
        "paralysis": bs.example("paralysis"),
        "vanishing-gradient": layered((1, *[8] * 6, 1), shape=deep),
        "dead-neurons": bs.example("dead-neuron"),
        "coalesced-neurons": bs.example("stuck"),
        "local-minimum": bs.example("xor-stuck"),
        "too-small": layered((1, 1, 1)),
        "overfitting": layered(
            (1, 40, 40, 1),
            FEW,
            {"init": "random"},
            optimizer="adam",
            learning_rate=0.01,
            steps=30_000,
        ),
    }


def main():
    for kind, run in runs().items():
        cure = bs.repair(run)
        if kind not in cure.diagnosis.kinds or not cure.repaired:
            raise RuntimeError(f"The run that shows {kind} no longer does: {cure}")
        view = "loss" if kind in ("diverged", "rate-too-high") else "fit"
        titled = (run, kind), (cure.run, cure.remedy.name)
        figure(
            kind, [replace(*panels(each, view=view), title=title) for each, title in titled], 900
        )
