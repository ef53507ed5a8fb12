"""How the samples pushed a hinge network's origins over a stretch of its run."""

from dataclasses import dataclass

import numpy as np

from backscope.arrays import Flags, Floats
from backscope.insight.neuron_stats import NeuronStats
from backscope.insight.rules import rules

_MOST_STEPS, _MOST_SAMPLES, _SNAPSHOTS = 100, 2_000, 16


@dataclass(frozen=True, eq=False)
class Pushes:
    """One row a sample that was presented, with the network as it then stood."""

    residuals: Floats  # (samples,)
    weights: Floats  # (samples, neurons)
    active: Flags

    @classmethod
    def between(cls, stats: NeuronStats, first: int, last: int) -> "Pushes":
        """A short stretch is replayed. A long one is judged by all rows, at a few of its steps."""
        run, seen = stats.run, []
        if last - first <= min(_MOST_STEPS, _MOST_SAMPLES // run.recipe.batch_size):
            descent = run.descent_at(first)
            for _ in range(first, last):
                parameters = descent.network.parameters
                rows, (hidden, output) = descent.watch_step()
                seen.append((run.task.training.y[rows] - output.out, parameters, hidden.out))
        else:
            sample = stats.rows.thinned(_MOST_SAMPLES)
            wanted = np.linspace(first, last, 4 * _SNAPSHOTS + 1)[1::2]
            for parameters in stats.parameters[np.searchsorted(stats.steps, wanted)]:
                hidden_out, out = stats.signals(parameters, "out", sample.x)
                seen.append((sample.y - out, parameters, hidden_out))
        residuals, states, outs = zip(*seen, strict=True)
        weights = stats.shape.split(np.array(states))[0][1][:, 0]
        weights = np.repeat(weights, list(map(len, outs)), axis=0)
        return cls(np.concatenate(residuals)[:, 0], weights, np.concatenate(outs) > 0)

    @property
    def rightward(self) -> Floats:
        """(samples, neurons): each push on each origin, up to the rate."""
        return -self.residuals[:, None] * self.weights * self.active

    def main_rules(self, neuron: int) -> tuple[int, ...]:
        """The rule that pushed hardest, and the opposing one if it pushed back a good deal."""
        applied = rules(self.residuals, self.weights, self.active)[:, neuron]
        totals = np.bincount(applied, np.abs(self.rightward[:, neuron]), 5)
        first, second = np.argsort(-totals)[:2].tolist()
        if not totals[first]:
            return ()
        return (first, second) if totals[second] > 0.25 * totals[first] else (first,)
