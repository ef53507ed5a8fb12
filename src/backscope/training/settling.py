"""`settle`: the point that a run is heading for, and what kind of point that is."""

import contextlib
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from backscope.arrays import Floats
from backscope.errors import InputError
from backscope.network.network import Network
from backscope.training.curvature import NEGLIGIBLE, spectrum
from backscope.training.probe import Probe
from backscope.training.run import Run, check_run
from backscope.training.surface import Bending, Surface
from backscope.training.task import Task
from backscope.wording import Printable, number

Kind = Literal["minimum", "flat minimum", "saddle", "runaway", "not settled"]
KINDS: tuple[Kind, ...] = get_args(Kind)

# Gradients are measured against the loss of a constant answer, and distances in training units.
_LEVEL, _AT_REST = 1e-6, 1e-12  # the gradient at the end of the first descent, and of the second
_FIRST_STEP, _LONGEST_STEP = 0.01, 0.5  # short, so as to stay in the run's own valley
# Near a minimum the second descent would hardly move the weights: not by this share, or this far.
_GROWTH, _FAR = 0.02, 0.5
_ATTAINED = 1e-4  # of the gradient: a loss under this is at its zero, and not on a tail to it
_AROUND, _LEVEL_AROUND, _MOST_AROUND = 1e-4, 1e-5, 100  # gradients sampled about a corner
_PROGRESS, _STALLS = 1e-7, 3  # a corner holds if so many searches from it gain under this share
_NUDGE, _NUDGES, _CAME_BACK, _CLEARLY_LOWER = 1e-3, 2, 0.1, 0.99
_CURVES_DOWN = 1e-4  # of the sharpness; a flat direction's eigenvalue is as large as the gradient
_MOST_FOR_MATRICES = 300  # free parameters
_GRADIENTS, _WORK, _FEWEST_GRADIENTS = (
    40_000,
    1e11,
    300,
)  # the budget; work is rows times parameters

_IN_WORDS: dict[Kind, str] = {
    "minimum": "a minimum: every small change raises the loss",
    "flat minimum": "a flat minimum: no small change lowers the loss, and some leave it as it is",
    "saddle": "a saddle: the gradient vanishes, but some small changes lead down",
    "runaway": "no point at all: the loss levels out only as the weights grow without end",
    "not settled": "a point that was not reached: the loss was still falling at the search's end",
}


@dataclass(frozen=True, eq=False, repr=False)
class Settled(Printable):
    """Where `settle` ended.

    network, loss: the weights there, and their training loss in the user's units.
    kind: "minimum", "flat minimum", "saddle", "runaway" or "not settled".
    on_a_corner: whether the loss has no gradient there, as where a ReLU's kink lies on a row.
    distance: from the run's end, in training units.

    >>> import backscope as bs
    >>> bs.settle(bs.example("one-neuron")).kind
    'minimum'
    """

    network: Network
    loss: float
    kind: Kind
    on_a_corner: bool
    distance: float

    def blocks(self) -> list[str]:
        text = (
            f"The run is heading for {_IN_WORDS[self.kind]}. The search ended "
            f"{number(self.distance)} from the run's weights, at a loss of {number(self.loss, 4)}."
        )
        corner = " The loss has a corner there, so this rests on trials nearby, not on a Hessian."
        return [text + corner * self.on_a_corner]


def settle(run: Run) -> Settled:
    """Take `run` on to where its descent leads, by a second-order method on all training rows.

    It minimises the loss with the run's L1 and weight decay, but without dropout or AdamW's decay.

    >>> import backscope as bs
    >>> start = bs.mlp([1, 2, 1], init="zeros")
    >>> bs.settle(bs.train(start, bs.sample("sin(x)"), steps=10)).kind
    'saddle'
    """
    check_run(run)
    if run.ended == "diverged":
        raise InputError(f"The run diverged after step {run.steps:,}, so it is heading nowhere.")
    return settled_from(run.task, run.network.parameters)


def settled_from(task: Task, parameters: Floats, effort: float = 1.0) -> Settled:
    """With a share `effort` of the usual budget."""
    with np.errstate(all="ignore"):
        search = _Search(Surface(task, parameters), effort)
        point, kind, on_a_corner = search.settle()
    found = search.surface.parameters_at(point)
    distance = float(np.linalg.norm(found - parameters))
    network = task.start.with_parameters(found)
    return Settled(network, Probe(task).loss(found), kind, on_a_corner, distance)


class _Spent(Exception):
    """The budget has run out."""


class _Search:
    def __init__(self, surface: Surface, effort: float) -> None:
        task, recipe = surface.task, surface.task.recipe
        self.surface, self._scale = surface, task.constant_loss or 1.0
        self._budget = effort * np.clip(_WORK / surface.work, _FEWEST_GRADIENTS, _GRADIENTS)
        self._limit = self._budget
        decay = np.full(len(task.free), 0.0 if recipe.update_rule.shrinks else recipe.weight_decay)
        for biases in task.start.shape.split(decay)[1]:
            biases *= recipe.decay_biases
        self._decay, self._l1 = decay[task.free], recipe.l1
        kinked = any(each.kinked for each in task.start.shape.activations)
        self._has_corners = bool(kinked or recipe.l1 or recipe.loss_function.kinked)
        self._rng = np.random.default_rng(0)
        self._lowest, self._bent = (np.inf, surface.point), dict[bytes, Bending]()

    def settle(self) -> tuple[Floats, Kind, bool]:
        """The point, its kind, and whether it is on a corner."""
        near, level = self._descend(self.surface.point, _LEVEL)
        if not level:
            return near, "not settled", False
        point = self._descend(near, _AT_REST, 0.5)[0]
        value, slope = self._value(point), np.linalg.norm(self._slopes(point))
        on_a_corner = self._has_corners and bool(slope > _LEVEL_AROUND * self._scale)
        before, after = np.linalg.norm([near, point], axis=1)
        grew = after - before > min(_GROWTH * before, _FAR)
        if (grew and value > _ATTAINED * slope) or self._falls_outwards(point, value):
            return point, "runaway", False
        if not on_a_corner and len(point) <= _MOST_FOR_MATRICES:
            values = spectrum(self.surface.bending(point).matrix() + np.diag(self._decay))
            lowest = values[-1] / max(values[0], self._scale)
            if lowest > NEGLIGIBLE or lowest < -_CURVES_DOWN:
                return point, "minimum" if lowest > 0 else "saddle", False
        return point, self._after_nudges(point, value), on_a_corner

    def _falls_outwards(self, point: Floats, value: float) -> bool:
        """A run can be so far out that its gradient has already vanished."""
        task, factors = self.surface.task, np.ones(len(self.surface.task.free))
        output = task.start.shape.activations[-1]
        if not (output.shares_out or output.failing == "saturates") or value > _LEVEL * self._scale:
            return False
        for layers in task.start.shape.split(factors):
            layers[-1][:] = 2.0  # which makes every answer surer
        return self._value(factors[task.free] * point) <= value / 2

    def _after_nudges(self, point: Floats, value: float) -> Kind:
        """Where the Hessian cannot tell: push it a little, and see where it goes from there."""
        kind: Kind = "minimum"
        lower = value * (_CLEARLY_LOWER if self._has_corners else 1)  # corners make many small pits
        for _ in range(_NUDGES):
            nudge = self._rng.normal(0, _NUDGE, len(point))
            end = self._descend(point + nudge, _AT_REST, 0.1)[0]
            if self._value(end) < lower - _LEVEL * self._scale:
                return "saddle"
            if np.linalg.norm(end - point) > _CAME_BACK * np.linalg.norm(nudge):
                kind = "flat minimum"
        return kind if self._has_corners or len(point) > _MOST_FOR_MATRICES else "flat minimum"

    def _descend(self, point: Floats, level: float, share: float = 1.0) -> tuple[Floats, bool]:
        """The lowest point found with a `share` of the budget, and whether it is that `level`."""
        self._limit = self.surface.gradients_taken + share * self._budget
        self._lowest = self._value(point), point
        with contextlib.suppress(_Spent):
            descend = self._over_corners if self._has_corners else self._by_newton
            return descend(point, level * self._scale)
        return self._lowest[1], False

    def _by_newton(self, point: Floats, level: float) -> tuple[Floats, bool]:
        """Conjugate gradients keep to the directions that descent itself would take, so a run
        that is heading for a saddle arrives there.
        """
        from scipy.optimize import minimize

        steps = {"initial_trust_radius": _FIRST_STEP, "max_trust_radius": _LONGEST_STEP}
        options = {"gtol": level, "maxiter": _GRADIENTS, **steps}
        found = minimize(
            self._value, point, (), "trust-ncg", self._gradient, hessp=self._times, options=options
        )
        return found.x, bool(np.linalg.norm(found.jac) <= level)

    def _over_corners(self, point: Floats, level: float) -> tuple[Floats, bool]:
        """BFGS follows a crease for a long way. Where it stops, the gradients all around either
        cancel, or show a way on (gradient sampling: Burke, Lewis and Overton, 2005).
        """
        stalls = 0
        while stalls < _STALLS:
            before, point = self._lowest[0], self._by_bfgs(point, level)
            if np.linalg.norm(self._gradient(point)) <= level:
                return point, True
            way = self._shortest_gradient_around(point)
            if (slope := np.linalg.norm(way)) <= _LEVEL_AROUND * self._scale:
                return point, True
            for length in np.geomspace(_FIRST_STEP, _AROUND / 100, 9):
                self._value(point - length / slope * way)
            lowest, point = self._lowest
            stalls = 0 if lowest < before * (1 - _PROGRESS) else stalls + 1
        return point, bool(np.isfinite(lowest))

    def _by_bfgs(self, point: Floats, level: float) -> Floats:
        from scipy.optimize import minimize

        def at(move: Floats) -> tuple[float, Floats]:  # its first step has a length of one
            moved = point + _FIRST_STEP * move
            return self._value(moved) / self._scale, _FIRST_STEP / self._scale * self._gradient(
                moved
            )

        options = {
            "gtol": _FIRST_STEP * level / self._scale / len(point) ** 0.5,
            "maxiter": _GRADIENTS,
        }
        if len(point) <= _MOST_FOR_MATRICES:
            minimize(at, np.zeros_like(point), (), "BFGS", True, options=options)
        else:
            minimize(at, np.zeros_like(point), (), "L-BFGS-B", True, options=options | {"ftol": 0})
        return self._lowest[1]

    def _shortest_gradient_around(self, point: Floats) -> Floats:
        """The shortest weighted mean of the gradients at some points nearby."""
        from scipy.optimize import nnls

        count = min(2 * len(point) + 10, _MOST_AROUND)
        offsets = self._rng.normal(0, _AROUND / len(point) ** 0.5, (count, len(point)))
        around = np.array([self._gradient(point + each) for each in (*offsets, *-offsets)]).T
        if not np.isfinite(around).all() or not around.any():
            return np.asarray(around[:, 0])
        system = np.vstack([around / np.abs(around).max(), np.ones(2 * count)])
        shares = nnls(system, np.append(np.zeros(len(point)), 1.0), maxiter=100 * count)[0]
        return np.asarray(around @ shares / shares.sum())

    def _value(self, point: Floats) -> float:
        penalty = self._decay @ point**2 / 2 + self._l1 * np.abs(point).sum()
        value = float(np.nan_to_num(self.surface.loss(point) + penalty, nan=np.inf))
        if value < self._lowest[0]:
            self._lowest = value, point.copy()
        return value

    def _gradient(self, point: Floats) -> Floats:
        self._spend()
        return self._slopes(point)

    def _slopes(self, point: Floats) -> Floats:
        return np.asarray(
            self.surface.gradient(point) + self._decay * point + self._l1 * np.sign(point)
        )

    def _times(self, point: Floats, direction: Floats) -> Floats:
        self._spend()
        if (key := point.tobytes()) not in self._bent:
            self._bent = {key: self.surface.bending(point)}
        return np.asarray(self._bent[key].times(direction) + self._decay * direction)

    def _spend(self) -> None:
        if self.surface.gradients_taken > self._limit:
            raise _Spent
