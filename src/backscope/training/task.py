"""A start, its data and a recipe, made ready for the engine."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from backscope.arrays import Flags, Floats, Ints, sealed
from backscope.data.dataset import Data
from backscope.engine import layout
from backscope.engine.machine import Crowd, Machine
from backscope.engine.planning import Method, state_size
from backscope.errors import InputError
from backscope.methods.losses import Loss
from backscope.methods.precisions import FLOAT64, PRECISIONS
from backscope.network.binding import bind_to_data
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape
from backscope.training.recipe import Recipe, resolve_defaults
from backscope.training.rows import Rows
from backscope.wording import counted, listed, number

_WINDOW_ROWS = 1_024  # over which the error is averaged, in the search for bursts; or a whole pass


@dataclass(frozen=True, eq=False)
class Task:
    """All that decides a run."""

    start: Network
    data: Data
    held: Flags  # the rows that training does not see
    recipe: Recipe
    training: Rows
    held_out: Rows

    def __post_init__(self) -> None:
        if (precision := self.recipe.precision) != FLOAT64.name:
            _check_range("starting weights", self.start.parameters, precision)
            rounded = self.start.with_parameters(self.start.parameters.astype(precision))
            object.__setattr__(self, "start", rounded)

    @classmethod
    def of(cls, start: Network, data: Data, held: Flags, recipe: Recipe) -> "Task":
        x = start.x_scaling.to_training(data.inputs)
        if start.classes and start.sizes[-1] > 1 and not start.y_scaling:
            y = start.class_places(data).astype(np.float64)[:, None]
        else:
            y = start.y_scaling.to_training(start.targets(data))
        rows = Rows(x, y, start.sizes[-1], _row_weights(start, data, held, recipe.class_weight))
        _check_loss(start, rows, recipe.loss_function)
        _check_layers(start.shape, recipe)
        if recipe.precision != FLOAT64.name:
            _check_range("inputs", x, recipe.precision)
            _check_range("targets", y, recipe.precision)
        return cls(
            start, data, sealed(held), recipe, rows[~held] if held.any() else rows, rows[held]
        )

    def starting(self, parameters: Floats) -> "Task":
        return replace(self, start=self.start.with_parameters(parameters))

    def on(self, rows: Rows) -> "Task":
        """The same start and recipe, trained on other rows."""
        task = replace(self, training=rows)
        return task.changed(batch_size=len(rows)) if len(rows) < self.recipe.batch_size else task

    def in_training_units(self) -> "Task":
        """The same training, with its losses as the engine has them."""
        plain = Scaling.none(self.start.sizes[-1])
        return replace(self, start=replace(self.start, y_scaling=plain))

    def changed(self, **settings: object) -> "Task":
        """The same rows and start, with other settings in the recipe."""
        return replace(self, recipe=self.recipe.changed(**settings))

    @property
    def batches(self) -> int:
        """Steps in one pass."""
        return int(-(-len(self.training) // self.recipe.batch_size))

    @property
    def state_size(self) -> int:
        """Numbers in a checkpoint: the parameters, and what the optimizer remembers."""
        return state_size(self.start.shape.count, self.recipe.update_rule)

    @cached_property
    def free(self) -> Flags:
        """Which of the flat parameters training may change."""
        free = self.start.shape.trainable.copy()
        for name in self.recipe.frozen:
            free[self.start.shape.select(name)] = False
        return sealed(free)

    @cached_property
    def method(self) -> Method:
        recipe, shape = self.recipe, self.start.shape
        layers = list(zip(*shape.split(self.free), strict=True))
        by_block = all(part.all() or not part.any() for layer in layers for part in layer)
        return Method(
            batch=recipe.batch_size,
            loss=recipe.loss_function,
            optimizer=recipe.update_rule,
            shuffle=recipe.shuffle and self.batches > 1,
            window=min(self.batches, -(-_WINDOW_ROWS // recipe.batch_size)),
            plain=by_block and not (recipe.weight_decay or recipe.l1),
            fixed=tuple((not weights.any(), not biases.any()) for weights, biases in layers),
            schedule=recipe.rate_schedule,
            timing=recipe.timing,
            drops=tuple(share > 0 for share in self.dropouts),
            l1=recipe.l1 > 0,
            layer_rates=bool(recipe.layer_rates),
            weighting=self._weighting,
            averaged=self.averaged,
            spares_biases=not recipe.decay_biases,
            masked=not self.free.all(),
            precision=PRECISIONS[recipe.precision],
        )

    @property
    def uses_order_seed(self) -> bool:
        return self.method.shuffle or any(self.method.drops)

    @property
    def dropouts(self) -> tuple[float, ...]:
        """For each hidden layer."""
        shares = self.recipe.dropout
        return shares if isinstance(shares, tuple) else (shares,) * len(self.start.shape.hidden)

    @property
    def _weighting(self) -> int:
        """As in PyTorch, only the cross-entropy of a softmax is divided by the rows' weights."""
        if self.training.weights is None:
            return layout.UNWEIGHTED
        return layout.OVER_WEIGHTS if self._one_term else layout.OVER_ROWS

    @property
    def _one_term(self) -> bool:
        """Whether the loss is a softmax's cross-entropy, which is no sum of separate losses."""
        softmax = self.start.shape.activations[-1].shares_out
        return softmax and self.recipe.loss_function.for_probabilities

    @property
    def averaged(self) -> int:
        """What the sum of a row's losses over the outputs is divided by."""
        return self.start.sizes[-1] if self.recipe.average_outputs and not self._one_term else 1

    def divisor(self, rows: Rows) -> float:
        """What the sum of these rows' weighted losses is divided by, if they are one batch."""
        if self._weighting == layout.OVER_WEIGHTS and rows.weights is not None:
            return float(rows.weights.sum())
        return len(rows) * self.averaged

    def machine(self, crowd: Crowd = (), method: Method | None = None) -> Machine:
        """The engine, loaded with the start."""
        machine = Machine(self.start.shape.wiring, method or self.method, crowd)
        machine.configure(vars(self.recipe), self.free)
        self.feed(machine, self.recipe.order_seed)
        machine.parameters.T[:] = self.start.parameters
        return machine

    def feed(self, machine: Machine, seeds: int | Ints) -> None:
        machine.feed(self.training.x, self.training.y, self.training.weights, seeds)

    def loss(self, machine: Machine, rows: Rows | None = None) -> Floats:
        """The loss of the machine's network (or of each lane's), in the user's units."""
        rows = self.training if rows is None else rows
        return self.mean_loss(machine.total_losses(rows.x, rows.y, rows.weights), rows)

    def mean_loss(self, totals: Floats, rows: Rows) -> Floats:
        """In the user's units, from each output's total over `rows` in the engine's."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(sum(map(np.multiply, self.units, totals / self.divisor(rows))))

    @cached_property
    def units(self) -> Floats:
        """For each output, the user's loss over the loss in training units."""
        with np.errstate(over="ignore"):
            return self.start.y_scaling.scale**self.recipe.loss_function.power

    @cached_property
    def constant_loss(self) -> float:
        """The loss of the best constant answer: for squared error, the targets' variance."""
        rows, softmax = self.training, self.start.shape.activations[-1].shares_out
        weight = len(rows) if rows.weights is None else rows.weights.sum()
        losses = rows.constant_losses(self.recipe.loss_function, softmax)
        return float(losses @ self.units * (weight / self.divisor(rows)))

    @property
    def negligible_loss(self) -> float:
        return self.constant_loss * self.recipe.loss_function.negligible

    def is_sound(self, loss: Floats, state: Floats) -> Flags:
        """Whether a run (or each lane's) has not diverged."""
        ceiling = 1e60 * max(self.constant_loss, float(self.units.max()))
        return np.asarray(np.isfinite(loss) & (loss <= ceiling) & np.isfinite(state).all(axis=0))


def make_blank_task(net: Shape | Network, data: Data, options: Mapping[str, Any]) -> Task:
    """The task that `options` ask for. A shape's start is left as zeros, to be drawn."""
    if not isinstance(net, Shape | Network):
        raise InputError(f"The network comes from bs.hinge or bs.mlp; not a {type(net).__name__}.")
    check_data(data)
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


def check_data(data: object) -> None:
    if not isinstance(data, Data):
        raise InputError(
            f"The data comes from bs.Data(x, y), bs.read or bs.sample; not a {type(data).__name__}."
        )


def held_rows(rows: int, options: Mapping[str, Any]) -> Flags:
    share = options.get("held_out", 0.0)
    held = np.zeros(rows, bool)
    if share:
        count = max(1, round(share * rows))
        if count >= rows:
            raise InputError(f"Holding out {share:g} of {counted(rows, 'row')} leaves none.")
        rng = np.random.default_rng([options.get("seed", 0), 1])
        held[rng.choice(rows, count, replace=False)] = True
    return held


def _row_weights(network: Network, data: Data, held: Flags, class_weight: Any) -> Floats | None:
    if class_weight is None:
        return None
    if not network.classes and network.sizes[-1] == 1 and np.isin(data.targets, (0, 1)).all():
        network = replace(network, classes=(0, 1))
    if not network.classes:
        raise InputError("class_weight needs class labels; pass classes=True with the data.")
    places, count = network.class_places(data), len(network.classes)
    if class_weight == "balanced":  # so that each class of the training rows counts alike
        rows = np.bincount(places[~held], minlength=count)
        class_weight = rows.sum() / (np.count_nonzero(rows) * np.maximum(rows, 1))
    if len(class_weight) != count or min(class_weight) <= 0:
        raise InputError(
            f"class_weight needs a weight over 0 for each of {listed(network.classes)}, "
            f"but it has {listed(map(number, class_weight))}."
        )
    return np.array(class_weight)[places, None]


def _check_range(what: str, values: Floats, precision: str) -> None:
    if (largest := max(values.max(), -values.min())) > float(np.finfo(precision).max):
        raise InputError(
            f"The {what} reach {largest:g}, which {precision} cannot hold; scale the data, or "
            "train in float64."
        )


def _check_layers(shape: Shape, recipe: Recipe) -> None:
    hidden = len(shape.hidden)
    if recipe.dropout and not hidden:
        raise InputError(f"dropout follows each hidden layer, and a {shape} has none.")
    for name, count, noun, hint in (
        ("dropout", hidden, "hidden layer", " To compare shares in a sweep, use vary."),
        ("layer_rates", hidden + 1, "layer", ""),
    ):
        values = getattr(recipe, name)
        if isinstance(values, tuple) and values and len(values) != count:
            raise InputError(
                f"{name} has {counted(len(values), 'value')}, but the network has "
                f"{counted(count, noun)}.{hint}"
            )


def _check_loss(network: Network, rows: Rows, loss: Loss) -> None:
    output, y = network.shape.activations[-1], rows.y
    if not loss.for_probabilities:
        return
    if not output.gives_probabilities:
        raise InputError(
            f"{loss.name} needs a softmax output or a sigmoid from 0 to 1, not {output}."
        )
    if rows.by_class:
        return
    if y.min() < 0 or y.max() > 1:
        raise InputError(
            f"{loss.name} needs class labels or targets from 0 to 1, but these run from "
            f"{y.min():g} to {y.max():g}; pass classes=True with the data if they are labels."
        )
    if output.shares_out and not np.allclose(y.sum(axis=1), 1):
        raise InputError(f"softmax with {loss.name} needs each row's targets to add up to 1.")
