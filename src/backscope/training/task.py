"""A start, its data and a recipe, made ready for the engine."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from backscope.arrays import Flags, Floats, Ints, fixed_sample, one_hot, sealed
from backscope.data.dataset import Data
from backscope.engine import layout
from backscope.engine.machine import Machine
from backscope.engine.planning import Method
from backscope.errors import InputError, real, whole
from backscope.network.binding import bind_to_data
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.training.recipe import Options, Recipe, resolve_defaults
from backscope.wording import counted

_WINDOW_ROWS = 1_024  # over which the error is averaged, in the search for bursts; or a whole pass


@dataclass(frozen=True, eq=False)
class Rows:
    """Some of the data in training units, each (rows, columns).

    For several classes, `y` holds only each row's place among them, and `outputs` their number.
    """

    x: Floats
    y: Floats
    outputs: int

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Ints | Flags | slice) -> "Rows":
        return Rows(self.x[rows], self.y[rows], self.outputs)

    @property
    def by_class(self) -> bool:
        return bool(self.y.shape[1] < self.outputs)

    def in_full(self) -> "Rows":
        """With a column of targets for each output."""
        return Rows(self.x, one_hot(self.y, self.outputs), self.outputs) if self.by_class else self

    def thinned(self, most: int) -> "Rows":
        """At most `most` rows, always the same ones."""
        return self if len(self) <= most else self[fixed_sample(len(self), most)]


@dataclass(frozen=True, eq=False)
class Task:
    """All that decides a run."""

    start: Network
    data: Data
    held: Flags  # the rows that training does not see
    recipe: Recipe
    training: Rows
    held_out: Rows

    @classmethod
    def of(cls, start: Network, data: Data, held: Flags, recipe: Recipe) -> "Task":
        x = start.x_scaling.to_training(data.inputs)
        if start.classes and start.sizes[-1] > 1 and not start.y_scaling:
            y = start.class_places(data).astype(np.float64)[:, None]
        else:
            y = start.y_scaling.to_training(start.targets(data))
        rows = Rows(x, y, start.sizes[-1])
        _check_loss(start, rows, recipe.loss)
        return cls(
            start, data, sealed(held), recipe, rows[~held] if held.any() else rows, rows[held]
        )

    def starting(self, parameters: Floats) -> "Task":
        return replace(self, start=self.start.with_parameters(parameters))

    def changed(self, **settings: object) -> "Task":
        """The same rows and start, with other settings in the recipe."""
        return replace(self, recipe=replace(self.recipe, **settings))  # type: ignore[arg-type]

    @property
    def batches(self) -> int:
        """Steps in one pass."""
        return -(-len(self.training) // self.recipe.batch_size)

    @property
    def step_work(self) -> int:
        """Roughly the multiplications in one step, its overhead included."""
        return (self.start.shape.count + 20) * (self.recipe.batch_size + 8)

    @cached_property
    def free(self) -> Flags:
        """Which of the flat parameters training may change."""
        free = self.start.shape.trainable.copy()
        for name in self.recipe.frozen:
            free[self.start.shape.select(name)] = False
        return sealed(free)

    @cached_property
    def method(self) -> Method:
        recipe = self.recipe
        descent = layout.MOMENTUM if recipe.momentum else layout.PLAIN
        layers = list(zip(*self.start.shape.split(self.free), strict=True))
        by_block = all(part.all() or not part.any() for layer in layers for part in layer)
        return Method(
            batch=recipe.batch_size,
            loss=recipe.loss,
            optimizer=layout.ADAM if recipe.optimizer == "adam" else descent,
            shuffle=recipe.shuffle and self.batches > 1,
            halving=recipe.halving,
            plain=by_block and not recipe.weight_decay,
            fixed=tuple((not weights.any(), not biases.any()) for weights, biases in layers),
            window=min(self.batches, -(-_WINDOW_ROWS // recipe.batch_size)),
        )

    def machine(self, lanes: int = 1) -> Machine:
        """The engine, loaded with the start."""
        machine, recipe = Machine(self.start.shape.wiring, self.method, lanes), self.recipe
        machine.configure(recipe.learning_rate, recipe.momentum, recipe.weight_decay, self.free)
        machine.feed(self.training.x, self.training.y, [recipe.order_seed])
        machine.parameters.T[:] = self.start.parameters
        return machine

    def loss(self, machine: Machine, rows: Rows | None = None) -> Floats:
        """The loss of the machine's network (or of each lane's), in the user's units."""
        rows = self.training if rows is None else rows
        losses = machine.losses(rows.x, rows.y)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(sum(map(np.multiply, self.units, losses)))

    @cached_property
    def units(self) -> Floats:
        """For each output, the user's loss over the loss in training units."""
        power = {"absolute": 1, "cross-entropy": 0}.get(self.recipe.loss, 2)
        with np.errstate(over="ignore"):
            return self.start.y_scaling.scale**power

    @cached_property
    def constant_loss(self) -> float:
        """The loss of the best constant answer: for squared error, the targets' variance."""
        y, loss = self.training.y, self.recipe.loss
        shares = np.empty(0)
        if self.training.by_class:
            shares = np.bincount(y[:, 0].astype(int), minlength=self.training.outputs) / len(y)
        if loss == "cross-entropy":
            shares = shares if len(shares) else y.mean(axis=0)
            if self.start.shape.activations[-1].name == "sigmoid":
                shares = np.concatenate([shares, 1 - shares])
            return float(-shares[shares > 0] @ np.log(shares[shares > 0]))
        if loss == "absolute" and len(shares):
            return float(np.minimum(shares, 1 - shares).sum())
        if loss == "absolute":
            return float(np.abs(y - np.median(y, axis=0)).mean(axis=0) @ self.units)
        variances = shares * (1 - shares) if len(shares) else y.var(axis=0)
        return float(variances @ self.units) * (0.5 if loss == "half-squared" else 1.0)

    def is_sound(self, loss: Floats, state: Floats) -> Flags:
        """Whether a run (or each lane's) has not diverged."""
        ceiling = 1e60 * max(self.constant_loss, float(self.units.max()))
        return np.asarray(np.isfinite(loss) & (loss <= ceiling) & np.isfinite(state).all(axis=0))


def make_blank_task(net: Shape | Network, data: Data, options: Options) -> Task:
    """The task that `options` ask for. A shape's start is left as zeros, to be drawn."""
    if not isinstance(net, Shape | Network):
        raise InputError(f"The network comes from bs.hinge or bs.mlp; not a {type(net).__name__}.")
    if not isinstance(data, Data):
        raise InputError(
            f"The data comes from bs.Data(x, y), bs.read or bs.sample; not a {type(data).__name__}."
        )
    held = held_rows(len(data), options)
    seen = ~held if held.any() else slice(None)
    start, data = bind_to_data(net, data, seen, options.get("scale"), options.get("loss"))
    if start.classes and not data.classes:
        data = data.with_classes(start.classes)  # so that whatever is trained on it next agrees
    targets = data.targets
    yes_or_no = bool(start.classes) or bool(((targets == 0) | (targets == 1)).all())
    task = Task.of(
        start, data, held, resolve_defaults(options, start, int((~held).sum()), yes_or_no)
    )
    if not task.free.any():
        raise InputError("Every weight and bias is frozen, so there is nothing to train.")
    if not np.isfinite(task.units).all() or not task.units.all():
        raise InputError("The targets are too large or too small to square; change their units.")
    return task


def held_rows(rows: int, options: Options) -> Flags:
    share = real("The held-out share", options.get("held_out", 0.0), 0, 1)
    held = np.zeros(rows, bool)
    if share:
        count = max(1, round(share * rows))
        if count >= rows:
            raise InputError(f"Holding out {share:g} of {counted(rows, 'row')} leaves none.")
        rng = np.random.default_rng([whole("seed", options.get("seed", 0)), 1])
        held[rng.choice(rows, count, replace=False)] = True
    return held


def _check_loss(network: Network, rows: Rows, loss: str) -> None:
    output, y = network.shape.activations[-1], rows.y
    if loss != "cross-entropy":
        return
    if not output.gives_probabilities:
        raise InputError(
            f"cross-entropy needs a softmax output or a sigmoid from 0 to 1, not {output}."
        )
    if rows.by_class:
        return
    if y.min() < 0 or y.max() > 1:
        raise InputError(
            f"cross-entropy needs class labels or targets from 0 to 1, but these run from "
            f"{y.min():g} to {y.max():g}; pass classes=True with the data if they are labels."
        )
    if output.name == "softmax" and not np.allclose(y.sum(axis=1), 1):
        raise InputError("softmax with cross-entropy needs each row's targets to add up to 1.")
