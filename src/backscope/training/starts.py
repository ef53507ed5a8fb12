"""Choosing where a shape starts. It depends on the shape, the rows and the seed, and no more."""

import math
from dataclasses import replace

import numpy as np

from backscope.arrays import Floats
from backscope.network.initializers import draw_parameters
from backscope.network.shape import Shape
from backscope.threads import in_threads
from backscope.training.descent import Descent
from backscope.training.folds import has_unseen_rows
from backscope.training.options import OF_THE_PROBLEM, REGULARISERS
from backscope.training.recipe import resolve_defaults
from backscope.training.task import Task
from backscope.training.validation import evidence

_TRIAL_ROWS = 5_000
_NEEDS_LUCK = 100  # parameters; a larger network does about as well from any start
_QUIET = 0.1  # on the last layer's weights, so that a start answers little more than a constant
_STEEPEST = 10.0  # times the usual weights, for neurons on one input
_LUCK = 5.0  # nats of evidence that the best of so many starts gains by fitting noise
_ALWAYS_SPARE = 0.25  # of the rows: descent never spends them all on its weights
LEFT_TO_LEARN = 0.5  # of a constant answer's loss, at the start
_SMALL_ROUND = 16, 300
_CURVE, _CURVE_ROUND = 1_000, (3, 1_500)  # parameters, for a curve that may need a steep start
_KINKED_ROUNDS = (192, 400), (48, 2_000), (8, 10_000)  # for a broken line of neurons
_KINKED_PARAMETERS = 25  # a larger one has fewer starts, for the same work
_FITTED_STEPS, _FITTED_WORK = 4_000, 100_000_000  # in which a fitted start must reach its line
_AS_GOOD = 1.02  # as the best line's loss


def draw_start(task: Task) -> Task:
    """`task` with the start that its shape's `init` and its seed give."""
    shape, rng = task.start.shape, np.random.default_rng([task.recipe.start_seed, 0])
    if shape.init not in ("searched", "fitted"):
        return task.starting(draw_parameters(shape, task.training.x, rng, 1)[0])
    trial = _by_default(task).on(task.training.thinned(_TRIAL_ROWS)).in_training_units()
    return task.starting(_fitted(trial, rng) if shape.starts_fitted else _searched(trial, rng))


def rounds_for(shape: Shape) -> list[tuple[int, int]]:
    """For each round of a search, how many starts are in it and the step that they train to.

    There are none where it matters too little where the shape starts.
    """
    if shape.draws_broken_line:
        share = _KINKED_PARAMETERS / max(shape.count, _KINKED_PARAMETERS)
        return [(math.ceil(share * count), step) for count, step in _KINKED_ROUNDS]
    if shape.hidden and shape.count <= _NEEDS_LUCK:
        return [_SMALL_ROUND]
    return [_CURVE_ROUND] if shape.hidden and shape.sizes[0] == 1 and shape.count <= _CURVE else []


def lower_rate_to_hold_start(task: Task) -> Task:
    """`task` at a rate low enough not to throw a fitted start's steep neurons out of place."""
    trial = task.on(task.training.thinned(_TRIAL_ROWS))
    trial = trial.changed(**dict.fromkeys(REGULARISERS, 0.0))  # these are meant to move it
    goal = _AS_GOOD * Descent(trial).loss() + 1e-6 * task.constant_loss
    for rate in task.recipe.learning_rate / np.array([1, 1e2, 1e4, 1e6]):
        if Descent(trial.changed(learning_rate=rate)).advance(500).loss() <= goal:
            break
    return task.changed(learning_rate=rate)


def _by_default(task: Task) -> Task:
    """The same problem with the default way of training."""
    problem = {name: getattr(task.recipe, name) for name in OF_THE_PROBLEM}
    problem |= {"seed": task.recipe.start_seed}
    return replace(task, recipe=resolve_defaults(problem, task.start, len(task.training), False))


def _searched(task: Task, rng: np.random.Generator) -> Floats:
    """The winner of a knock-out among random starts. The better ones train on in each round."""
    if not (rounds := rounds_for(task.start.shape)):
        return np.asarray(_drawn(task, rng, 1)[0])
    field = [Descent(task.starting(start)) for start in _drawn(task, rng, rounds[0][0])]
    field = [each for each in field if each.loss() >= LEFT_TO_LEARN * task.constant_loss] or field
    for count, step in rounds:
        field = _ranked(field[:count], step) if count > 1 else field
    return field[0].task.start.parameters


def _ranked(field: list[Descent], step: int) -> list[Descent]:
    """By their loss at `step`. Those that only luck tells apart keep their order."""
    task, rows = field[0].task, len(field[0].task.training)
    losses = np.array(in_threads(lambda each: each.advance(step - each.step).loss(), field))
    spare_rows = max(rows - task.free.sum(), _ALWAYS_SPARE * rows)
    behind = evidence(task, spare_rows, losses, losses.min())
    behind = np.maximum(behind, _LUCK if has_unseen_rows(task) else 0)
    return [field[at] for at in np.argsort(behind, kind="stable")]


def _drawn(task: Task, rng: np.random.Generator, count: int) -> Floats:
    """Random starts, of which the first answers about the best constant.

    What random weights make of the inputs is noise that training on few rows never removes, so the
    more inputs there are, the smaller the first layer's weights.
    """
    shape, rows = task.start.shape, task.training
    starts = draw_parameters(replace(shape, init="random"), rows.x, rng, count)
    weights, biases = shape.split(starts)
    weights[0] /= np.sqrt(shape.sizes[0])
    biases[0] /= np.sqrt(shape.sizes[0])
    weights[-1] *= _QUIET
    if shape.hidden and shape.sizes[0] == 1:
        _steepen(task, starts, rng)
    if task.start.classes and task.recipe.loss_function.for_probabilities:
        each = None if rows.weights is None else rows.weights[:, 0]
        odds = np.log(np.bincount(rows.y[:, 0].astype(int), each, len(task.start.classes)) + 1)
        biases[-1][:] = odds - odds.mean() if shape.sizes[-1] > 1 else odds[1] - odds[0]
    return starts


def _steepen(task: Task, starts: Floats, rng: np.random.Generator) -> None:
    """Neurons run together while a flat curve grows steep, so some curves should start steep.

    The gentle ones come first, so that a steep one has to win clearly.
    """
    shape, steepness = task.start.shape, np.linspace(0, 1, len(starts))[:, None]
    (facing, outgoing, *_), (shifts, *_) = shape.split(starts)
    if shape.hinge:
        shifts[:, 0] = -task.training.x.min()  # its line is flat up to the first origin
        slopes = rng.normal(0, shape.sizes[1], shifts.shape) * steepness
        outgoing[:, 0] += np.diff(slopes, axis=1, prepend=0)
    else:
        facing[..., 0] *= _STEEPEST**steepness
        shifts *= _STEEPEST**steepness
        if shape.hidden[0].reach[1] == np.inf:  # or the start would be as many times larger
            outgoing /= _STEEPEST ** steepness[..., None]


def _fitted(task: Task, rng: np.random.Generator) -> Floats:
    """The origins of the best broken line, with as small a share of its weights as will do."""
    from backscope.brokenline.hinged import WIDEST, best_network

    rows, shape = task.training, task.start.shape
    if shape.sizes[1] > WIDEST or not np.ptp(rows.x):
        return np.asarray(draw_parameters(replace(shape, init="spread"), rows.x, rng, 1)[0])
    best = best_network(task.start, rows.x, rows.y).parameters
    goal = _AS_GOOD * Descent(task.starting(best)).loss() + 1e-4 * task.constant_loss
    learnt = (np.arange(shape.count) >= 2 * shape.sizes[1]) & shape.trainable
    steps = min(_FITTED_STEPS, _FITTED_WORK // (len(rows) * shape.count))
    for share in (0.0, 0.5, 0.9):
        start = np.where(learnt, share * best + rng.normal(0, 0.01, shape.count), best)
        if Descent(task.starting(start)).advance(steps).loss() <= goal:
            return start
    return best + learnt * rng.normal(0, 1e-9, shape.count)
