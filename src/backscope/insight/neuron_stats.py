"""The condition of a network's neurons over a run: dead, saturated or merged, and since when."""

import bisect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from backscope.arrays import Flags, Floats, Ints
from backscope.network.network import Network
from backscope.training import checkpoints
from backscope.training.probe import Probe
from backscope.training.run import Run

CLOSE = 0.03  # origins within this share of the data's range count as one
_SIGNALS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Group:
    """Some neurons of one layer, and the step from which they have been in their condition."""

    layer: int
    neurons: tuple[int, ...]
    since: int


class NeuronStats:
    """A run looked at on a sample of its steps and training rows."""

    def __init__(self, run: Run) -> None:
        self.run, self.network, self.shape = run, run.network, run.start.shape
        self.rows = run.task.training.thinned(max(1_000, 5_000_000 // self.shape.count)).in_full()
        self.steps: Ints = checkpoints.marks(run.steps, 32) if self.shape.hinge else run.checkpoints
        self.parameters = run.trace(self.steps)
        self._probe = Probe(run.task)

    def signals(self, parameters: Floats, field: str, x: Floats | None = None) -> list[Floats]:
        """Each layer's "net", "out" or "slope" as (rows, units)."""
        return self._probe.signals(parameters, self.rows.x if x is None else x, field)

    def dead(self) -> list[Group]:
        """ReLU neurons that fire on no training row."""
        return self._lasting("dies", self._silent)

    def saturated(self) -> list[Group]:
        """Sigmoid and tanh neurons that are flat on nine rows in ten."""
        return self._lasting("saturates", self._flat)

    def flat_shares(self, parameters: Floats) -> list[Floats]:
        """For each layer's units, the share of rows on which the slope is nearly zero."""
        pairs = zip(self.signals(parameters, "slope"), self.shape.activations, strict=True)
        return [each.is_flat(slope).mean(axis=0) for slope, each in pairs]

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The least and greatest value of the first input, in the user's units."""
        x = self.run.task.training.x[:, :1]
        low, high = self.network.x_scaling.to_user(np.array([x.min(0), x.max(0)]))[:, 0]
        return float(low), float(high)

    @property
    def range(self) -> float:
        return self.extent[1] - self.extent[0] or 1.0

    @cached_property
    def origins(self) -> Floats:
        """(steps, neurons), for one input."""
        return self.network.origins_of(self.parameters)

    def coalesced(self) -> list[Group]:
        """Chains of live one-input ReLU neurons whose origins have met and stayed together."""
        if self.shape.sizes[::2] != (1, 1) or len(self.shape.hidden) != 1:
            return []
        if not self.shape.hidden[0].kinked:
            return []
        facing = np.sign(self.network.weights[0][:, 0])
        # Left of the data there is no kink, so the part of a gap that lies there does not count.
        origins, late = (
            np.maximum(self.origins, self.extent[0]),
            self.steps >= 0.75 * self.run.steps,
        )
        inside = np.median(self.origins[late], axis=0) > self.extent[0] - 2 * CLOSE * self.range
        late = np.median(origins[late], axis=0)
        order = [
            int(i) for i in np.lexsort((late, facing)) if inside[i] and late[i] < self.extent[1]
        ]
        gaps = np.abs(np.diff(late[order]))
        # Close origins can also be at work, on a narrow peak or a cliff: one neuron would not do.
        slopes = np.abs(self.network.weights[1][0] * self.network.weights[0][:, 0])[order]
        detail = np.minimum(slopes[1:], slopes[:-1]) * gaps / self.network.x_scaling.scale
        working = detail > 0.1 * self.rows.y.std()
        cuts = (gaps > CLOSE * self.range) | (np.diff(facing[order]) != 0) | working
        groups = []
        for chain in np.split(np.array(order), np.flatnonzero(cuts) + 1):
            if len(chain) > 1:
                gaps = np.diff(np.sort(origins[:, chain]), axis=1).max(axis=1)
                since = self.since(gaps <= 1.2 * CLOSE * self.range)
                groups.append(Group(0, tuple(sorted(chain.tolist())), since))
        return groups

    def since(self, holds: Any) -> int:
        """The step from which `holds`, one truth a sampled step, is true to the end."""
        failures = np.flatnonzero(~holds)
        return int(self.steps[min(failures[-1] + 1, len(holds) - 1)]) if len(failures) else 0

    def _silent(self, parameters: Floats) -> list[Flags]:
        slopes = self.signals(parameters, "slope")
        return [~slope.any(axis=0) & dead for slope, dead in zip(slopes, self._dead, strict=True)]

    @cached_property
    def _dead(self) -> list[Flags]:
        """At the end, by every row: the sample could miss the few that a neuron fires on."""
        x, shape = self.run.task.training.x, self.shape
        if shape.sizes[0] == len(shape.hidden) == 1 and shape.activations[-1].failing != "dies":
            x = np.array([x.min(axis=0), x.max(axis=0)])  # a ramp that fires, fires at an end
        dead = [np.ones(size, bool) for size in shape.sizes[1:]]
        at_once = max(100, _SIGNALS_AT_ONCE // sum(shape.sizes[1:]))
        for first in range(0, len(x), at_once):
            slopes = self.signals(self.parameters[-1], "slope", x[first : first + at_once])
            dead = [was & ~now.any(axis=0) for was, now in zip(dead, slopes, strict=True)]
            if not any(layer.any() for layer in dead):
                break
        return dead

    def _flat(self, parameters: Floats) -> list[Flags]:
        return [shares >= 0.9 for shares in self.flat_shares(parameters)]

    def _lasting(self, failing: str, test: Callable[[Floats], list[Flags]]) -> list[Group]:
        layers = [i for i, each in enumerate(self.shape.activations) if each.failing == failing]
        final = test(self.parameters[-1]) if layers else []

        def group(layer: int) -> Group:
            def all_are(parameters: Floats) -> bool:
                return bool(test(parameters)[layer][final[layer]].all())

            first = bisect.bisect_left(self.parameters, True, key=all_are)
            return Group(
                layer, tuple(np.flatnonzero(final[layer]).tolist()), int(self.steps[first])
            )

        return [group(layer) for layer in layers if final[layer].any()]


def copies_in(*networks: Network, whole_layer: bool = False) -> Group | None:
    """A layer's neurons that have the same weights as another, in each of `networks`."""
    for layer, units in enumerate(networks[0].sizes[1:-1]):
        traits = np.hstack(
            [np.c_[n.weights[layer], n.biases[layer], n.weights[layer + 1].T] for n in networks]
        )
        with np.errstate(invalid="ignore"):
            traits = np.round(traits / np.maximum(np.abs(traits).max(axis=0), 1e-300), 9) + 0.0
        _, kinds, counts = np.unique(traits, axis=0, return_inverse=True, return_counts=True)
        copies = np.flatnonzero(counts[kinds] > 1)
        if len(copies) >= (units if whole_layer else 1):
            return Group(layer, tuple(copies.tolist()), 0)
    return None
