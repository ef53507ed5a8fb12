"""Who is in a sweep: every combination of the varied settings, each from several starts."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Floats, Ints, Values
from backscope.data.dataset import Data
from backscope.data.formula import sample
from backscope.data.guessing import is_truth_table
from backscope.errors import InputError, real, whole
from backscope.network.initializers import SIZED, draw_parameters
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.sweeps.axes import OF_THE_SHAPE, SAMPLED, axis_of, is_parameter, of_one_layer
from backscope.training.options import BY_LANE, OPTIONS, checked
from backscope.training.task import Task, check_data, held_rows, make_blank_task

_FAMILIES_KEPT = 8


@dataclass(frozen=True, eq=False)
class Members:
    """Members are numbered like the cells of an array over `axes`, whose last is the start.

    A family is a stretch of members that can share lanes. They have the same value of each setting
    that is `apart`, and those axes come first.
    """

    net: Shape | Network  # or the first of several, as is `data`
    data: Data
    options: Mapping[str, Any]
    axes: dict[str, Values]
    apart: dict[str, tuple[Any, ...]]
    jitter: float
    _families: dict[int, Task] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls, starts: int, vary: Mapping[str, Any], jitter: float, fixed: Mapping[str, Any]
    ) -> "Members":
        """The network and the data are among the settings that are `fixed`, or that `vary`."""
        given = {str(name): axis_of(name, values) for name, values in vary.items()}
        names = sorted(given, key=lambda name: not given[name].apart)
        axes = {name: given[name].shown for name in names}
        size = whole("starts", starts, 1) * math.prod(map(len, axes.values()))
        if size > limits.MEMBERS:
            raise InputError(f"The sweep has {size:,} runs, and the limit is {limits.MEMBERS:,}.")
        apart = {name: given[name].apart for name in names if given[name].apart}
        options = dict(fixed)
        net, data = (apart[n][0] if n in apart else options.pop(n) for n in ("network", "data"))
        options |= {n: float(axes[n].max()) for n in BY_LANE if n in axes and n not in apart}
        axes["start"] = np.arange(int(starts))
        members = cls(net, data, checked(options), axes, apart, real("jitter", jitter, 0))
        for task in members.shapes():  # so that bad settings fail before any work is done
            _check_parameters(task.start.shape, members.parameters)
        return members

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the caches, which hold many copies of the data."""
        return Members, (self.net, self.data, self.options, self.axes, self.apart, self.jitter)

    def __len__(self) -> int:
        return math.prod(self.dimensions)

    @property
    def dimensions(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    @property
    def family_size(self) -> int:
        return len(self) // math.prod(self.dimensions_of(self.apart))

    def dimensions_of(self, names: Collection[str]) -> tuple[int, ...]:
        """Of an array over these settings alone, which broadcasts to the sweep's."""
        return tuple(len(values) if name in names else 1 for name, values in self.axes.items())

    def firsts(self, names: Collection[str]) -> Iterator[int]:
        """The first member with each combination of these settings."""
        for place in itertools.product(*map(range, self.dimensions_of(names))):
            yield int(np.ravel_multi_index(place, self.dimensions))

    @property
    def parameters(self) -> list[str]:
        """The names of the starting weights and biases that are varied."""
        return list(filter(is_parameter, self.axes))

    def shapes(self) -> Iterator[Task]:
        """Every family of the first data sample."""
        return map(self.family, self.firsts(self.apart.keys() - {"sample"}))

    def settings(self, indices: Ints) -> dict[str, Values]:
        """Each varied setting's value for these members, as it is shown."""
        places = np.unravel_index(indices, self.dimensions)
        return {name: self.axes[name][at] for name, at in zip(self.axes, places, strict=True)}

    def of_family(self, index: int) -> dict[str, Any]:
        """The network, the data and the options that member `index` shares with its family."""
        places = dict(zip(self.axes, np.unravel_index(index, self.dimensions), strict=True))
        own = {name: values[places[name]] for name, values in self.apart.items()}
        return {"network": self.net, "data": self.data, **self.options, **own}

    def family(self, index: int) -> Task:
        """The task that member `index` shares with its family."""
        key = index // self.family_size
        if (task := self._families.get(key)) is None:
            if len(self._families) > _FAMILIES_KEPT:
                self._families.clear()
            task = self._families[key] = self._task_of(self.of_family(index))
        return task

    def _task_of(self, given: dict[str, Any]) -> Task:
        net, data = given["network"], given["data"]
        options = checked({name: value for name, value in given.items() if name in OPTIONS})
        if isinstance(net, Network) and (fixed := self.axes.keys() & {*OF_THE_SHAPE, "init_size"}):
            raise InputError(f"Given weights fix the {min(fixed)}; sweep a shape to vary it.")
        if isinstance(net, Shape):
            net = _to_draw_from(net, "init_size" in self.axes)
            if given.keys() & OF_THE_SHAPE:
                net = net.resized(given.get("width"), given.get("depth"))
        if "sample" in given:
            check_data(data)
            data = _another_sample(data, given["sample"], options)
        task = make_blank_task(net, data, options)
        largest = {name: self.axes[name].max() for name in self.axes if of_one_layer(name)}
        return task.changed(**self.own_options(task, largest)) if largest else task

    def own_options(self, task: Task, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Those that differ within a family, for one member's `settings` or for many members'."""
        own = {n: settings[n] for n in BY_LANE if n in settings and n not in self.apart}
        layers = len(task.start.sizes) - 1
        shares = (own["dropout"],) * (layers - 1) if "dropout" in own else task.dropouts
        usual = {"layer_rates": task.recipe.layer_rates or (1.0,) * layers, "dropout": shares}
        for name, value in settings.items():
            if item := of_one_layer(name):
                option, layer = item
                if layer >= len(values := usual[option]):
                    raise InputError(f"A {task.start.shape} has no {name}; layers count from 0.")
                own[option] = usual[option] = (*values[:layer], value, *values[layer + 1 :])
        return own

    def starts(self, indices: Ints) -> Floats:
        """(members, parameters), for one family. Start k is the same draw in every cell, so cells
        compare well.
        """
        task, settings = self.family(int(indices[0])), self.settings(indices)
        shape, numbers, drawn = task.start.shape, settings["start"], self._draws(int(indices[0]))
        parameters = np.tile(task.start.parameters, (len(numbers), 1))
        noise = np.zeros_like(parameters)
        size = 256 if shape.count <= 2_000 else 1  # starts drawn from one generator
        for lot in np.unique(numbers // size) if drawn or self.jitter else ():
            rng = np.random.default_rng([task.recipe.start_seed, 3, lot])
            mine = numbers // size == lot
            places = numbers[mine] % size
            if drawn:
                parameters[mine] = draw_parameters(shape, task.training.x, rng, size)[places]
            if self.jitter:
                noise[mine] = rng.normal(0, self.jitter, (size, shape.count))[places] * task.free
        if "init_size" in settings:
            for weights in shape.split(parameters)[0][shape.hinge :]:
                weights *= settings["init_size"][:, None, None]
        if "start_scale" in settings:
            parameters[:, task.free] *= settings["start_scale"][:, None]
        parameters += noise
        for name in self.parameters:
            parameters[:, shape.select(name)] = settings[name][:, None]
        return parameters

    def _draws(self, index: int) -> bool:
        return isinstance(self.of_family(index)["network"], Shape)

    def has_own_order(self, index: int) -> bool:
        """Starts from given weights differ in the order of their samples, and in dropout."""
        return len(self.axes["start"]) > 1 and not self._draws(index)

    @property
    def repeats_itself(self) -> bool:
        """Whether nothing tells the starts apart."""
        firsts = self.firsts(self.apart.keys() - {"sample"})
        alike = (self.has_own_order(i) and not self.family(i).uses_order_seed for i in firsts)
        return not self.jitter and all(alike)

    @property
    def sampled(self) -> list[str]:
        """The axes along which members differ by chance."""
        names = [name for name in self.axes if name in SAMPLED and len(self.axes[name]) > 1]
        return names[:-1] if "start" in names and self.repeats_itself else names

    def task(self, index: int) -> Task:
        """Member `index` as a task of its own."""
        family, indices = self.family(index), np.array([index])
        settings = {name: values.tolist()[0] for name, values in self.settings(indices).items()}
        changes = self.own_options(family, settings)
        if self.has_own_order(index):
            changes["order_seed"] = family.recipe.order_seed + settings["start"]
        return family.starting(self.starts(indices)[0]).changed(**changes)


def _to_draw_from(shape: Shape, sized: bool) -> Shape:
    """Where its size varies, a start is drawn at a size of 1."""
    if not sized:
        return replace(shape, init=shape.init or "random")
    if shape.init not in (None, *SIZED):
        raise InputError(
            f'init_size goes with init "normal" or "uniform"; for {shape.init!r}, vary start_scale.'
        )
    return replace(shape, init=shape.init or "normal", init_size=1.0)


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
