"""What a sweep can measure of its members, on the way and at their end."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Floats, Ints
from backscope.engine.machine import Machine
from backscope.errors import InputError, one_of, whole
from backscope.network.network import Network
from backscope.sweeps.members import Members
from backscope.training import checkpoints
from backscope.training.curvature import FEW, Curvature, spectrum
from backscope.training.rows import Rows
from backscope.training.surface import Surface
from backscope.training.task import Task

Measure = str | Callable[[Network], float]
_DENSITY = 4  # steps that are recorded, by default, to each doubling
_OUTPUTS_AT_ONCE = 1_000_000
_IN_LANES = 4 * FEW  # free parameters, up to which whole Hessians of a crowd beat Lanczos's method
_OTHER_COLUMNS = "member", "step", "steps", "ended", "success", "settled_loss", "kind"


class Gauges:
    """Reads a machine's members as they are now. Each public method is a measure."""

    def __init__(self, task: Task, machine: Machine) -> None:
        self._task, self._machine = task, machine
        self.starts = np.array(machine.parameters, float)

    def read(self, measure: Measure) -> Floats:
        with np.errstate(all="ignore"):
            if isinstance(measure, str):
                return np.asarray(getattr(self, measure)())
        return self._of_each(
            lambda each: own_value(measure, self._task.start.with_parameters(each))
        )

    def loss(self) -> Floats:
        return np.nan_to_num(self._task.loss(self._machine), nan=np.inf, posinf=np.inf)

    def held_out_loss(self) -> Floats:
        loss = self._task.loss(self._machine, self._task.held_out)
        return np.nan_to_num(loss, nan=np.inf, posinf=np.inf)

    def accuracy(self) -> Floats:
        return self._accuracy(self._task.training)

    def held_out_accuracy(self) -> Floats:
        return self._accuracy(self._task.held_out)

    def gradient_norm(self) -> Floats:
        self._surface.place(self._machine.parameters)
        return np.asarray(np.linalg.norm(self._surface.gradient(self._surface.point), axis=0))

    def distance(self) -> Floats:
        return np.asarray(np.linalg.norm(self._machine.parameters - self.starts, axis=0))

    def sharpness(self) -> Floats:
        if not self._machine.crowd or self._task.free.sum() > _IN_LANES:
            return self._of_each(lambda each: Curvature(self._task, 0, each).sharpness)
        self._surface.place(self._machine.parameters)
        return spectrum(self._surface.bending(self._surface.point).matrix())[..., 0]

    def _accuracy(self, rows: Rows) -> Floats:
        network, right = self._task.start, np.zeros(self._machine.crowd)
        count = max(1, _OUTPUTS_AT_ONCE // (right.size * rows.outputs))
        for first in range(0, len(rows), count):
            part = rows[first : first + count].in_full()
            outputs = np.moveaxis(self._machine.forward(part.x, [-1])[0], (0, 1), (-2, -1))
            ours, true = (network.decide(network.y_scaling.to_user(e)) for e in (outputs, part.y))
            right = right + (ours == true).sum(axis=-1)
        return right / len(rows)

    def _of_each(self, function: Callable[[Floats], float]) -> Floats:
        """NaN for a member that has overflowed."""
        members = np.array(self._machine.parameters, float).reshape(len(self.starts), -1).T
        values = [function(each) if np.isfinite(each).all() else np.nan for each in members]
        return np.array(values, float).reshape(self._machine.crowd)

    @cached_property
    def _surface(self) -> Surface:
        return Surface(self._task, self.starts, self._machine.crowd)


MEASURES = tuple(name for name in vars(Gauges) if not name.startswith("_") and name != "read")


@dataclass(frozen=True, eq=False)
class Asked:
    """What a sweep is to find out about its members, beside how they end."""

    measures: dict[str, Measure]
    steps: Ints  # at which they are recorded
    settles: bool

    @classmethod
    def of(cls, members: Members, record: Any, steps: Any, settles: bool) -> "Asked":
        measures = _named(record, (*members.axes.keys() - {"loss"}, *_OTHER_COLUMNS))
        if steps is not None and not measures:
            raise InputError("record_steps says when to measure; give record too, such as 'loss'.")
        last = 0
        for first in members.firsts(members.apart.keys() - {"sample"}) if measures else ():
            last = max(last, checkpoints.last_step(members.family(first)))
            for measure in measures.values():
                _check(measure, members.task(first))
        asked = cls(measures, _steps(steps, last) if measures else np.zeros(0, np.int64), settles)
        if (size := len(members) * len(measures) * len(asked.steps)) > limits.RECORDED:
            raise InputError(
                f"The sweep would record {size:,} numbers, and the limit is {limits.RECORDED:,}; "
                "give fewer record_steps."
            )
        return asked


def own_value(measure: Callable[[Network], float], network: Network) -> float:
    value = measure(network)
    if not isinstance(value, Real) and getattr(value, "shape", None) not in ((), (1,)):
        raise InputError(f"A measure must return one number, not {value!r:.60}.")
    return float(np.ravel(value)[0])


def _named(record: Any, taken: tuple[str, ...]) -> dict[str, Measure]:
    if isinstance(record, Mapping):
        pairs = [(str(name), measure) for name, measure in record.items()]
    else:
        several = isinstance(record, Iterable) and not isinstance(record, str)
        listed = record if several else [] if record is None else [record]
        pairs = [(str(getattr(each, "__name__", each)).strip("<>"), each) for each in listed]
    measures: dict[str, Measure] = {}
    for name, measure in pairs:
        if not callable(measure):
            one_of("measure", measure, MEASURES)
        if name in (*measures, *taken) or (name in MEASURES and measure != name):
            raise InputError(
                f"The name {name} is taken; give record a dict, with a name for each measure."
            )
        measures[name] = measure
    return measures


def _check(measure: Measure, task: Task) -> None:
    if callable(measure):
        own_value(measure, task.start)
    elif measure.startswith("held_out") and not len(task.held_out):
        raise InputError(f"{measure} needs held-out rows in every run; give held_out, such as 0.2.")
    elif measure.endswith("accuracy") and not task.start.classes:
        raise InputError(f"{measure} needs class labels; pass classes=True with the data.")


def _steps(given: Any, last: int) -> Ints:
    if given is None:
        return checkpoints.marks(last, _DENSITY)
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"record_steps is a list, such as range(0, 1000, 10); not {given!r}.")
    return np.unique([*(whole("A step to record", step, 0, last) for step in given), last])
