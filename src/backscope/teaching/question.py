"""A question: one step of backpropagation, from a run, given weights, or round ones by seed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from backscope.data.dataset import Data
from backscope.errors import InputError, whole
from backscope.insight.explanation import Explanation, explain
from backscope.insight.update import Update
from backscope.methods.losses import LOSSES
from backscope.network.binding import usual_output
from backscope.network.building import assembled
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.training.options import checked, overridden
from backscope.training.run import Run
from backscope.training.training import train
from backscope.wording import listed

Subject = Run | Network | Shape

_TENTHS = np.array([each for each in range(-9, 10) if each]) / 10
_INPUTS = -1.0, -0.5, 0.5, 1.0, 1.5, 2.0
_VALUES = -1.0, 0.0, 0.5, 1.0, 2.0
_BOUNDED_RATE, _RATE = 0.5, 0.1  # after an output that saturates, and after any other
_MOST_DRAWS = 200
_VISIBLE = 0.003  # a change that four decimals show well
_CLEAR_OF_A_KINK = 0.05


@dataclass(frozen=True, eq=False)
class Question:
    run: Run
    step: int
    seed: int | None = None  # if anything was drawn

    @cached_property
    def update(self) -> Explanation:
        return explain(self.run, self.step)


def pose(
    subject: Subject, data: Data | None, seed: int | None, step: int, options: Mapping[str, Any]
) -> Question:
    """A run brings everything. Otherwise the weights or rows that are not given are drawn."""
    step, given = whole("The step", step, 1), checked(options)
    if isinstance(subject, Run):
        if stray := [*given, *["data"] * (data is not None), *["seed"] * (seed is not None)]:
            raise InputError(f"A run has its own settings, so leave out {listed(stray)}.")
        return Question(subject, step)
    if not isinstance(subject, Shape | Network):
        raise InputError(f"Give a run, a network or a shape; not a {type(subject).__name__}.")
    shape = subject if isinstance(subject, Shape) else subject.shape
    loss = given.get("loss") or usual_loss(shape)
    shape = with_output(shape, loss)
    rate = _BOUNDED_RATE if np.isfinite(shape.activations[-1].reach).all() else _RATE
    usual = {"optimizer": "sgd", "batch_size": "full", "shuffle": False, "scale": False}
    settings = overridden(usual | {"loss": loss, "learning_rate": rate, "steps": step}, given)
    if isinstance(subject, Network) and data is not None:
        return Question(train(subject, data, **settings), step)
    seed = whole("seed", seed or 0)
    rng, questions = np.random.default_rng(seed), list[Question]()
    while len(questions) < _MOST_DRAWS and not (questions and _merit(questions[-1].update) >= 1):
        network = subject if isinstance(subject, Network) else _round_network(shape, rng)
        rows = _round_row(shape, rng) if data is None else data
        questions.append(Question(train(network, rows, **settings), step, seed))
    return max(questions, key=lambda each: _merit(each.update))


def usual_loss(shape: Shape) -> str:
    """As the two sources have it."""
    if shape.activations[-1].shares_out:
        return "cross-entropy"
    return "squared" if shape.hinge else "half-squared"


def with_output(shape: Shape, loss: str) -> Shape:
    """With the output that suits `loss`, if it has none yet."""
    output = shape.output or usual_output(shape.sizes[-1], LOSSES[loss].for_probabilities)
    if LOSSES[loss].for_probabilities and not output.gives_probabilities:
        raise InputError(f"{loss} needs a sigmoid or softmax output, and not {output}.")
    return replace(shape, output=output)


def check_plain_descent(update: Update) -> None:
    recipe = update.task.recipe
    names = "momentum", "weight_decay", "l1", "dropout", "class_weight", "layer_rates"
    others = [name for name in names if getattr(recipe, name)]
    if others := [recipe.optimizer] * recipe.update_rule.adaptive + others:
        raise InputError(
            f"Worked numbers are checked for plain gradient descent, and this step has "
            f"{listed(others)}."
        )


def _round_network(shape: Shape, rng: np.random.Generator) -> Network:
    """No two weights of a layer are the same while that is possible, so a mix-up shows."""
    weights, biases = (
        [rng.choice(_TENTHS, each.shape, replace=each.size > len(_TENTHS)) for each in part]
        for part in shape.split(np.empty(shape.count))
    )
    if shape.hinge:
        weights[0][:], biases[1][:] = 1.0, biases[1] * shape.output_bias
    return assembled(shape, weights, biases)


def _round_row(shape: Shape, rng: np.random.Generator) -> Data:
    output, (inputs, *_, outputs) = shape.activations[-1], shape.sizes
    x = rng.choice(_INPUTS, inputs, replace=inputs > len(_INPUTS))
    if output.shares_out:
        y = np.eye(outputs)[rng.integers(outputs)]
    elif np.isfinite(output.reach).all():
        y = rng.choice(output.reach, outputs)
    else:
        y = rng.choice([each for each in _VALUES if each >= output.reach[0]], outputs)
    return Data([x], [y], classes=False)


def _merit(update: Update) -> float:
    """From 1 on, every layer changes visibly and no unit sits at a kink."""
    shape = update.before.shape
    for activation, layer in zip(shape.activations, update.layers, strict=True):
        if activation.kinked and np.abs(layer.net).min() < _CLEAR_OF_A_KINK:
            return 0.0
    layers = zip(
        *shape.split(np.where(update.task.free, np.abs(update.change), np.nan)), strict=True
    )
    moves = [np.append(weights, biases) for weights, biases in layers]
    typical = [np.nanquantile(each, 0.6) for each in moves if not np.isnan(each).all()]
    return float(min(typical, default=0.0) / _VISIBLE)
