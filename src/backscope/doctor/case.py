"""The patient: a finished run or someone's trained network, and how its fit is measured."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from backscope.arrays import Floats, Ints, fixed_sample
from backscope.data.dataset import Data
from backscope.errors import InputError, one_of
from backscope.insight.neuron_stats import NeuronStats
from backscope.methods.activations import Linear, Sigmoid, Softmax
from backscope.methods.losses import LOSSES
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape
from backscope.training.descent import Descent
from backscope.training.options import overridden
from backscope.training.probe import Probe
from backscope.training.recording import run_task
from backscope.training.run import Run
from backscope.training.script import all_options
from backscope.training.starts import draw_start
from backscope.training.task import Task
from backscope.training.training import make_task

_MOST_JUDGED = 3_000  # rows on which fits are compared
_MOST_TRAINED = 50_000  # rows that experiments train on
_USUAL_STEPS = 2_000  # assumed where the length of training is unknown


@dataclass(frozen=True, eq=False)
class Case:
    """Without a recorded history, `run` has no steps, and `task` is a guess at how it began."""

    run: Run
    task: Task
    steps: int
    recorded: bool
    known_recipe: bool

    @classmethod
    def of(cls, subject: Run | Network, data: Data | None, options: Mapping[str, Any]) -> "Case":
        if isinstance(subject, Run):
            if data is not None or options:
                raise InputError("A run holds its own data and settings, so give it alone.")
            meant = subject.recipe.steps or _USUAL_STEPS
            steps = meant if subject.ended == "diverged" else max(subject.steps, 1)
            return cls(subject, subject.task, steps, True, True)
        if not isinstance(subject, Network) or data is None:
            raise InputError(
                "Give a run, or a trained network and its data; bs.from_sklearn and "
                "bs.from_torch make a network from a model."
            )
        own = subject.framework.options if subject.framework else {}
        options = overridden(own, options)
        if options.get("schedule") and not options.keys() & {"steps", "passes", "schedule_steps"}:
            options["steps"] = _USUAL_STEPS
        task = make_task(_reading_logits(subject, data, options.get("loss")), data, options)
        steps = task.recipe.steps or _USUAL_STEPS
        task = task.changed(steps=steps, until=None)
        if not options.get("schedule"):
            task = task.changed(halving=options.get("halving", 0))
        case = cls(run_task(task.changed(steps=0)), task, steps, False, "learning_rate" in options)
        shape = replace(task.start.shape, init="random" if task.start.shape.hinge else "glorot")
        return replace(case, task=case.retask(shape, task.data))

    @property
    def network(self) -> Network:
        return self.run.network

    @property
    def shape(self) -> Shape:
        return self.task.start.shape

    @cached_property
    def stats(self) -> NeuronStats:
        return NeuronStats(self.run)

    @cached_property
    def data(self) -> Data:
        """The rows that experiments train on, with any classes made explicit."""
        return self._some(np.flatnonzero(~self.task.held), _MOST_TRAINED)

    @cached_property
    def judged_rows(self) -> Ints:
        """The places in `data` of the rows on which fits are compared."""
        return fixed_sample(len(self.data), _MOST_JUDGED)

    @cached_property
    def judged(self) -> Data:
        return self.data.take(self.judged_rows)

    @cached_property
    def held(self) -> Data | None:
        rows = np.flatnonzero(self.task.held)
        return self._some(rows, _MOST_JUDGED) if len(rows) else None

    def relative_errors(self, network: Network, data: Data | None = None) -> Floats:
        """Each row's error, over the targets' variance (or for an absolute loss, their deviation).

        Classes are judged by the squared error of their probabilities, which one confident
        mistake cannot dominate.
        """
        data = self.judged if data is None else data
        with np.errstate(all="ignore"):
            errors = self.errors(network.outputs(data.inputs) - self.targets(data))
            if (weights := self._row_weights(data)) is not None:
                errors *= weights
            return np.minimum(np.nan_to_num(errors / self.variance, nan=np.inf), 1e100)

    def relative_error(self, network: Network) -> float:
        return float(self.relative_errors(network).mean())

    def targets(self, data: Data) -> Floats:
        return self._targets if data is self.judged else self.network.targets(data)

    @cached_property
    def classifies(self) -> bool:
        return bool(((self._targets == 0) | (self._targets == 1)).all())

    @property
    def absolute(self) -> bool:
        """Whether errors count by their size, as in the run's loss, and not by their square."""
        return self.task.recipe.loss_function.power == 1

    def _row_weights(self, data: Data) -> Floats | None:
        """With class weights, a fit is judged by what it was asked for. Their mean is 1."""
        if self._class_weights is None:
            return None
        return np.asarray(self._class_weights[self.network.class_places(data)])

    @cached_property
    def _class_weights(self) -> Floats | None:
        if (weights := self.task.training.weights) is None:
            return None
        by_class = np.ones(len(self.network.classes))
        by_class[self.task.training.y[:, 0].astype(int)] = weights[:, 0] / weights.mean()
        return by_class

    @cached_property
    def variance(self) -> float:
        y = self._targets
        centre = (
            np.median(y, axis=0)
            if self.absolute
            else np.average(y, 0, self._row_weights(self.judged))
        )
        spread = float(np.average(self.errors(y - centre), 0, self._row_weights(self.judged)))
        return spread if spread > 1e-12 else 1.0  # constant targets are judged against their size

    def loss(self, network: Network) -> float:
        """The run's own loss, for any network."""
        recipe = self.task.recipe.changed(dropout=0.0, layer_rates=())  # it may have other layers
        task = Task.of(network, self.task.data, self.task.held, recipe)
        return Probe(task).loss(network.parameters)

    def retask(self, net: Shape | Network, data: Data | None = None, **changes: Any) -> Task:
        """The case's recipe with `changes`, on the experiments' rows unless `data` is given."""
        options: Any = all_options(self.task) | {"until": None} | ({} if data else {"held_out": 0})
        rows = data or self.data
        # A change cancels what went with the old value, but a new rate keeps its fall.
        cancelling = changes.keys() & {"optimizer", "steps", "halving"}
        options = overridden(options, {key: changes[key] for key in cancelling})
        if len(net.sizes) != len(self.shape.sizes):
            options["layer_rates"] = None
        if isinstance(net, Shape) and "scale" not in changes and net.output == self.shape.output:
            task = self._redrawn(net, rows, options | changes | {"scale": None})
        else:
            task = make_task(net, rows, options | changes)
        return task if data else task.changed(batch_size=min(task.recipe.batch_size, 2_048))

    def _redrawn(self, shape: Shape, data: Data, options: Any) -> Task:
        """New weights, but the network's own scaling and whatever it has frozen."""
        blank = make_task(
            replace(self.network, shape=shape, parameters=np.zeros(shape.count)), data, options
        )
        task = draw_start(replace(blank, start=replace(blank.start, shape=shape)))
        if not task.recipe.frozen or shape.sizes != self.shape.sizes:
            return task
        return task.starting(np.where(task.free, task.start.parameters, self.network.parameters))

    def at_end(self) -> Descent:
        """Training as the run left it."""
        return Descent(self.retask(self.network, scale=None), self.run.steps, self.run.states[-1])

    @cached_property
    def _targets(self) -> Floats:
        return self.network.targets(self.judged)

    def errors(self, residuals: Floats) -> Floats:
        """Each row's error. Every output counts alike, whatever its units."""
        residuals = residuals / self._sizes
        return np.asarray((np.abs(residuals) if self.absolute else residuals**2).sum(axis=1))

    @cached_property
    def _sizes(self) -> Floats | float:
        return 1.0 if self.classifies else Scaling.standard(self._targets).scale

    def _some(self, rows: Ints, most: int) -> Data:
        return self.task.data.take(rows[fixed_sample(len(rows), most)]).with_classes(
            self.network.classes
        )


def _reading_logits(network: Network, data: Data, loss: str | None) -> Network:
    """A classifier from elsewhere often leaves its softmax or sigmoid to the loss function."""
    if not network.framework or network.shape.output != Linear():
        return network
    met = make_task(network, data, {}).start
    targets = met.targets(data)
    if (loss and not LOSSES[one_of("loss", loss, LOSSES)].for_probabilities) or not (
        (targets == 0) | (targets == 1)
    ).all():
        return network
    squash = Softmax() if (targets.sum(axis=1) == 1).all() else Sigmoid()
    squashed = replace(network, shape=replace(network.shape, output=squash))
    errors = [np.mean((each.outputs(data.inputs) - targets) ** 2) for each in (squashed, network)]
    return network if loss is None and errors[1] < min(errors[0], 0.8 * targets.var()) else squashed
