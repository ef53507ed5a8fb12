"""Who is in a sweep: every combination of the varied settings, each from several starts."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Floats, Ints, Values, fixed_sample
from backscope.data.dataset import Data
from backscope.data.formula import sample
from backscope.data.guessing import is_truth_table
from backscope.errors import InputError, one_of, real, whole
from backscope.network.initializers import draw_parameters
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape
from backscope.training.options import BY_LANE, checked
from backscope.training.task import Task, held_rows, make_blank_task

_APART = ("width", "depth", "sample")  # members that differ in these cannot share lanes
SETTINGS = (*BY_LANE, *_APART)  # what can be varied, beside weights and biases
_PROBES = 32
_TARGETS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Members:
    """Members are numbered like the cells of an array over `axes`, whose last is the start.

    A family is a stretch of members with one shape and one data sample.
    """

    net: Shape | Network
    data: Data
    options: Mapping[str, Any]
    axes: dict[str, Values]
    jitter: float
    _families: dict[int, Task] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        net: Shape | Network,
        data: Data,
        starts: int,
        vary: Mapping[str, Any],
        jitter: float,
        options: Mapping[str, Any],
    ) -> "Members":
        names = sorted(vary, key=lambda name: name not in _APART)
        axes = {name: _axis(name, vary[name]) for name in names}
        size = whole("starts", starts, 1) * math.prod(map(len, axes.values()))
        if size > limits.MEMBERS:
            raise InputError(f"The sweep has {size:,} runs, and the limit is {limits.MEMBERS:,}.")
        if isinstance(net, Network) and axes.keys() & {"width", "depth"}:
            raise InputError("Given weights fix the width and depth; sweep a shape to vary them.")
        if isinstance(net, Shape) and net.init is None:
            net = replace(net, init="random")
        largest = {name: float(axes[name].max()) for name in BY_LANE if name in axes}
        options = checked({**options, **largest})
        axes["start"] = np.arange(int(starts))
        members = cls(net, data, options, axes, real("jitter", jitter, 0))
        for task in members.shapes():  # so that bad settings fail before any work is done
            _check_parameters(task.start.shape, members.parameters)
        return members

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the caches, which hold many copies of the data."""
        return Members, (self.net, self.data, self.options, self.axes, self.jitter)

    def __len__(self) -> int:
        return math.prod(self.dimensions)

    @property
    def dimensions(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    @property
    def family_size(self) -> int:
        return math.prod(len(values) for name, values in self.axes.items() if name not in _APART)

    @property
    def family_dimensions(self) -> tuple[int, ...]:
        return tuple(len(values) if name in _APART else 1 for name, values in self.axes.items())

    @property
    def parameters(self) -> list[str]:
        """The names of the starting weights and biases that are varied."""
        return [name for name in self.axes if name not in (*SETTINGS, "start")]

    def shapes(self) -> Iterator[Task]:
        """One family of each width and depth."""
        sizes = [len(v) if name in ("width", "depth") else 1 for name, v in self.axes.items()]
        for place in itertools.product(*map(range, sizes)):
            yield self.family(int(np.ravel_multi_index(place, self.dimensions)))

    def settings(self, indices: Ints) -> dict[str, Values]:
        """Each varied setting's value for these members."""
        places = np.unravel_index(indices, self.dimensions)
        return {name: self.axes[name][at] for name, at in zip(self.axes, places, strict=True)}

    def family(self, index: int) -> Task:
        """The task that member `index` shares with its family."""
        key = index // self.family_size
        if (task := self._families.get(key)) is None:
            settings = self.settings(np.array([index]))
            own = {name: int(settings[name][0]) for name in _APART if name in settings}
            net, data = self.net, self.data
            if isinstance(net, Shape) and own.keys() & {"width", "depth"}:
                net = net.resized(own.get("width"), own.get("depth"))
            if "sample" in own:
                data = _another_sample(data, own["sample"], self.options)
            if len(self._families) > 8:
                self._families.clear()
            task = self._families[key] = make_blank_task(net, data, self.options)
        return task

    def starts(self, task: Task, settings: dict[str, Values]) -> Floats:
        """(members, parameters). Start k is the same draw in every cell, so cells compare well."""
        shape, numbers = task.start.shape, settings["start"]
        parameters = np.tile(task.start.parameters, (len(numbers), 1))
        size = 256 if shape.count <= 2_000 else 1  # starts drawn from one generator
        for lot in np.unique(numbers // size) if isinstance(self.net, Shape) or self.jitter else ():
            rng, mine = (
                np.random.default_rng([task.recipe.start_seed, 3, lot]),
                numbers // size == lot,
            )
            if isinstance(self.net, Shape):
                parameters[mine] = draw_parameters(shape, task.training.x, rng, size)[
                    numbers[mine] % size
                ]
            if self.jitter:
                noise = rng.normal(0, self.jitter, (size, shape.count)) * task.free
                parameters[mine] += noise[numbers[mine] % size]
        for name in self.parameters:
            parameters[:, shape.select(name)] = settings[name][:, None]
        return parameters

    @property
    def own_orders(self) -> bool:
        """Starts from given weights differ in the order of their samples, and in dropout."""
        return isinstance(self.net, Network) and len(self.axes["start"]) > 1

    @property
    def repeats_itself(self) -> bool:
        """Whether nothing tells the starts apart."""
        return self.own_orders and not self.jitter and not self.family(0).uses_order_seed

    def task(self, index: int) -> Task:
        """Member `index` as a task of its own."""
        family, settings = self.family(index), self.settings(np.array([index]))
        changes = {name: float(settings[name][0]) for name in BY_LANE if name in settings}
        if self.own_orders:
            changes["order_seed"] = family.recipe.order_seed + int(settings["start"][0])
        return family.starting(self.starts(family, settings)[0]).changed(**changes)

    @functools.cached_property
    def probes(self) -> Floats:
        """A few inputs, on which the functions that members reach are compared."""
        inputs = self.family(0).start.inputs(self.data)
        count = min(len(inputs), max(4, _PROBES // self.net.sizes[-1]))
        ranks = ((np.arange(count) + 0.5) * len(inputs) / count).astype(int)
        return np.asarray(inputs[np.argsort(inputs[:, 0], kind="stable")[ranks]])

    @functools.cached_property
    def y_standard(self) -> Scaling:
        start = self.family(0).start
        rows = fixed_sample(len(self.data), _TARGETS_AT_ONCE // start.sizes[-1])
        return Scaling.standard(start.targets(self.data.take(rows)))


def _axis(name: str, values: Any) -> Values:
    if not str(name).startswith(("weights", "biases")):
        one_of("setting to vary", name, (*SETTINGS, "weights[0][1, 0]", "biases[0][1]"))
    if name == "sample" and np.ndim(values) == 0:
        values = range(whole("The number of samples", values, 1, limits.MEMBERS))
    if np.ndim(values) != 1 or not len(values):
        raise InputError(f"The values of {name} must be a list of numbers, not {values!r}.")
    if name in _APART:
        return np.array(
            [whole(name, value, int(name != "sample")) for value in np.asarray(values).tolist()]
        )
    numbers = [real(name, value) for value in values]
    return np.array(
        [checked({name: each})[name] for each in numbers] if name in BY_LANE else numbers
    )


def _check_parameters(shape: Shape, names: list[str]) -> None:
    taken = np.zeros(shape.count, bool)
    for name in names:
        places = shape.select(name)
        if not shape.trainable[places].all():
            raise InputError(
                f"{name} holds a value that is fixed in this {shape}; vary its biases[0][i] or "
                "weights[1][0, i]."
            )
        if taken[places].any():
            raise InputError(f"{name} overlaps another varied parameter; vary each only once.")
        taken[places] = True


def _another_sample(data: Data, seed: int, options: Mapping[str, Any]) -> Data:
    """Fresh points of a formula; for other data, its training rows drawn with replacement."""
    source = dict(data.source)
    if source.pop("call", None) == "sample":
        fresh = sample(**{**source, "seed": seed})
        return fresh.with_classes(data.classes) if data.classes else fresh
    if is_truth_table(data):
        raise InputError("A truth table has no other samples; vary the starts instead.")
    rows, seen = np.arange(len(data)), ~held_rows(len(data), options)
    rows[seen] = np.random.default_rng([seed, 4]).choice(rows[seen], seen.sum())
    return data.take(rows)
