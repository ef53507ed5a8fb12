"""How the learning rate changes over a run. To add a schedule, add its class and nothing else."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from backscope.methods.arithmetic import Number, cos, where
from backscope.methods.records import Single, records_of


class Timing(NamedTuple):
    """Counts of steps."""

    done: Number
    halving: Number
    length: Number
    warmup: Number


class Schedule(Single, ABC):
    name: ClassVar[str]
    in_words: ClassVar[str]  # to follow the rate
    torch: ClassVar[str | None]  # its class in torch.optim.lr_scheduler
    needs: ClassVar[str | None] = None  # the option without which it has no meaning

    @abstractmethod
    def factor(self, timing: Timing) -> Number:
        """On the learning rate, for the next update."""

    def rate(self, learning_rate: Number, timing: Timing) -> Number:
        """With the warm-up, over which a second factor rises in equal steps to 1."""
        rate, update = learning_rate * self.factor(timing), timing.done + 1.0
        warmup = where(update < timing.warmup, timing.warmup, update)
        return rate * (update / warmup)


class Constant(Schedule):
    name, in_words, torch = "constant", "", None

    def factor(self, timing: Timing) -> Number:
        return 1.0


class Halving(Schedule):
    name, in_words, torch, needs = "halving", "falling", None, "halving"

    def factor(self, timing: Timing) -> Number:
        return timing.halving / (timing.halving + timing.done)


class Cosine(Schedule):
    """Half a wave, down to zero at its length. As in PyTorch, it rises again after that."""

    name, in_words = "cosine", "on a cosine schedule"
    torch, needs = "CosineAnnealingLR", "schedule_steps"

    def factor(self, timing: Timing) -> Number:
        return 0.5 * (1.0 + cos(math.pi * timing.done / timing.length))


SCHEDULES = {each.name: each for each in records_of(Schedule)}  # type: ignore[type-abstract]
