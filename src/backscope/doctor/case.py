"""The patient: a finished run or someone's trained network, and how to train it again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from backscope.arrays import Ints, fixed_sample
from backscope.data.dataset import Data
from backscope.doctor.thresholds import USUAL_STEPS
from backscope.errors import InputError, one_of
from backscope.insight.neuron_stats import NeuronStats, copies_in
from backscope.methods.activations import Linear, Sigmoid, Softmax, Tanh, as_activation
from backscope.methods.losses import LOSSES
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape
from backscope.training.descent import Descent
from backscope.training.making import make_task
from backscope.training.options import overridden
from backscope.training.probe import Probe
from backscope.training.recording import run_task
from backscope.training.run import Run
from backscope.training.script import all_options
from backscope.training.starts import draw_start
from backscope.training.task import Task

SHAPING = "hidden", "activation", "output", "output_bias", "init"
_MOST_TRAINED = 50_000  # rows that experiments train on
_LARGEST_BATCH = 2_048  # in an experiment; a larger one has much the same gradient
_ESSENTIALS = "optimizer", "learning_rate", "batch_size", "steps"
_CHOSEN_STARTS = "searched", "fitted"  # too dear to draw again unless something changes them
_STARVED = 0.1  # of the highest layer rate
_FITS_RAW = 0.8  # of the variance: outputs that do better as they are were never meant as logits


@dataclass(frozen=True, eq=False)
class Case:
    """Without a recorded history, `run` has no steps, and `task` is a guess at how it began."""

    run: Run
    task: Task
    steps: int
    recorded: bool = True
    assumed: tuple[str, ...] = ()  # the options that no one told us
    balanced: bool = False  # whether it is judged as if its classes were equally common

    @classmethod
    def of(cls, subject: Run | Network, data: Data | None, options: Mapping[str, Any]) -> "Case":
        if isinstance(subject, Run):
            if data is not None or options:
                raise InputError("A run holds its own data and settings, so give it alone.")
            meant = subject.recipe.steps or USUAL_STEPS
            steps = meant if subject.ended == "diverged" else max(subject.steps, 1)
            return cls(subject, subject.task, steps)
        if not isinstance(subject, Network) or data is None:
            raise InputError(
                "Give a run, or a trained network and its data; bs.from_sklearn and "
                "bs.from_torch make a network from a model."
            )
        return cls._of_network(subject, data, options)

    @classmethod
    def _of_network(cls, network: Network, data: Data, options: Mapping[str, Any]) -> "Case":
        own = network.framework.options_for(len(data)) if network.framework else {}
        options = overridden(own, options)
        told = {name for name, value in options.items() if value is not None}
        told |= {"steps"} if told & {"passes", "schedule_steps"} else set()
        if options.get("schedule") and "steps" not in told:
            options["steps"] = USUAL_STEPS
        task = make_task(_reading_logits(network, data, options.get("loss")), data, options)
        steps = max(task.recipe.steps or USUAL_STEPS, 1)
        task = task.changed(steps=steps, until=None)
        if not options.get("schedule"):
            task = task.changed(halving=options.get("halving") or 0)
        assumed = tuple(name for name in _ESSENTIALS if name not in told)
        case = cls(run_task(task.changed(steps=0)), task, steps, False, assumed)
        # Neurons that are all copies were so from the start, which no new draw would show.
        return case if copies_in(network, whole_layer=True) else case.from_start(0)

    def from_start(self, seed: int) -> "Case":
        """With another guess at how it began."""
        shape = replace(self.shape, init=self.ordinary_init, init_size=None)
        return replace(self, task=self._task(shape, self.task.data, {"start_seed": seed}))

    def with_classes_balanced(self) -> "Case":
        return replace(self, balanced=True)

    @property
    def network(self) -> Network:
        return self.run.network

    @property
    def shape(self) -> Shape:
        return self.task.start.shape

    @property
    def rate(self) -> float:
        return float(self.task.recipe.learning_rate)

    @property
    def ordinary_init(self) -> str:
        """A way to draw a start that has no fault of its own."""
        if self.network.framework:
            return self.network.framework.init
        return "spread" if self.shape.hinge else "glorot"

    @property
    def absent(self) -> tuple[str, ...]:
        return self.network.framework.absent if self.network.framework else ()

    @property
    def frozen(self) -> list[str]:
        """The parameters that it has, but may not change."""
        return [name for name in self.task.recipe.frozen if name not in self.absent]

    @property
    def starved(self) -> list[int]:
        """The layers whose rate is far under another's."""
        rates = self.task.recipe.layer_rates
        return [layer for layer, rate in enumerate(rates) if rate <= _STARVED * max(rates)]

    @cached_property
    def stats(self) -> NeuronStats:
        return NeuronStats(self.run)

    @cached_property
    def data(self) -> Data:
        """The rows that experiments train on, with any classes made explicit."""
        return self.some(np.flatnonzero(~self.task.held), _MOST_TRAINED)

    def some(self, rows: Ints, most: int) -> Data:
        data = self.task.data.take(rows[fixed_sample(len(rows), most)])
        return data.with_classes(self.network.classes)

    def loss(self, network: Network) -> float:
        """The run's own loss, for any network."""
        recipe = self.task.recipe.changed(dropout=0.0, layer_rates=())  # it may have other layers
        task = Task.of(network, self.task.data, self.task.held, recipe)
        return Probe(task).loss(network.parameters)

    def draws(self, changes: Mapping[str, Any]) -> bool:
        """Whether each seed has a start of its own. A new shape or scaling always needs one."""
        if "start" in changes:
            return False
        own = self.shape.init not in (None, *_CHOSEN_STARTS)
        return own or bool(changes.keys() & {*SHAPING, "scale"})

    def changed(self, changes: Mapping[str, Any], seed: int = 0, in_full: bool = False) -> Task:
        """The task with `changes`: options, the words of `mlp` and `hinge`, or a "start" network.

        Seed 0 is the user's own. It trains on the experiments' rows, unless `in_full`.
        """
        recipe = self.task.recipe
        options = {key: each for key, each in changes.items() if key not in (*SHAPING, "start")}
        options["order_seed"] = recipe.order_seed + seed
        net: Shape | Network = changes.get("start", self.task.start)
        if self.draws(changes):
            net = self._reshaped(changes)
            options["start_seed"] = recipe.start_seed + seed + ("init" in changes)
        if in_full:
            return self._task(net, self.task.data, options)
        task = self._task(net, self.data, options | {"held_out": 0})
        return task.changed(batch_size=min(task.recipe.batch_size, _LARGEST_BATCH))

    def at_end(self) -> Descent:
        """Training as the run left it."""
        return Descent(self.changed({"start": self.network}), self.run.steps, self.run.states[-1])

    def _reshaped(self, changes: Mapping[str, Any]) -> Shape:
        shape = self.shape
        sizes = changes.get("hidden", shape.sizes[1:-1])
        hidden = shape.hidden or (Tanh(),)
        if "activation" in changes:
            hidden = (as_activation(changes["activation"]),)
        usual = self.ordinary_init if self.network.framework else "spread"
        init = changes.get("init", usual if shape.init in (None, "fitted") else shape.init)
        return replace(
            shape,
            sizes=(shape.sizes[0], *sizes, shape.sizes[-1]),
            hidden=(hidden * len(sizes))[: len(sizes)],
            output=as_activation(changes.get("output", shape.activations[-1])),
            output_bias=changes.get("output_bias", shape.output_bias),
            init=init,
            init_size=shape.init_size if init == shape.init else None,
        )

    def _task(self, net: Shape | Network, data: Data, changes: dict[str, Any]) -> Task:
        # A change cancels what went with the old value, but a new rate keeps its fall.
        cancelling = {
            key: changes[key] for key in changes.keys() & {"optimizer", "steps", "halving"}
        }
        options = overridden(all_options(self.task) | {"until": None}, cancelling) | changes
        if len(net.sizes) != len(self.shape.sizes):
            options["layer_rates"] = None
        scale = changes.get("scale")
        if isinstance(net, Network):
            task = make_task(net, data, options | {"scale": None})
            return replace(task, start=replace(task.start, shape=net.shape))  # it keeps its init
        if scale is True or (net.output != self.shape.output and not self.network.framework):
            return self._keeping_frozen(make_task(net, data, options))
        like = replace(self.network, shape=net, parameters=np.zeros(net.count))
        if scale == "inputs":
            like = replace(like, x_scaling=Scaling.standard(self.data.inputs))
        blank = make_task(like, data, options | {"scale": None})
        return self._keeping_frozen(
            draw_start(replace(blank, start=replace(blank.start, shape=net)))
        )

    def _keeping_frozen(self, task: Task) -> Task:
        if not task.recipe.frozen:
            return task
        same = task.start.sizes == self.shape.sizes  # or else only absent ones are frozen
        kept = self.network.parameters if same else 0.0
        return task.starting(np.where(task.free, task.start.parameters, kept))


def _reading_logits(network: Network, data: Data, loss: str | None) -> Network:
    """A classifier from elsewhere often leaves its softmax or sigmoid to the loss function."""
    if not network.framework or network.shape.output != Linear():
        return network
    targets = make_task(network, data, {}).start.targets(data)
    for_values = loss and not LOSSES[one_of("loss", loss, LOSSES)].for_probabilities
    if for_values or not np.isin(targets, (0, 1)).all():
        return network
    squash = Softmax() if (targets.sum(axis=1) == 1).all() else Sigmoid()
    squashed = replace(network, shape=replace(network.shape, output=squash))
    with_it, raw = (
        np.mean((each.outputs(data.inputs) - targets) ** 2) for each in (squashed, network)
    )
    return network if loss is None and raw < min(with_it, _FITS_RAW * targets.var()) else squashed
