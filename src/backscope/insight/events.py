"""What a story is made of."""

from dataclasses import dataclass

from backscope.wording import Printable


@dataclass(frozen=True)
class Event:
    """Something that happened in a run.

    kind: "phase", "sign-change", "parting", "coalescing", "leaving", "dying", "saturating"...
    step, last_step: when it began and ended.
    text: a sentence about it.
    neurons: those that took part, counted from 0.
    rules: of a hinge network's four, those that did most of the moving.
    reasons: for a parting: "a", "b" or "c", the strongest first.

    >>> import backscope as bs
    >>> bs.story(bs.example("stuck")).events[0].kind
    'phase'
    """

    kind: str
    step: int
    last_step: int
    text: str
    neurons: tuple[int, ...] = ()
    rules: tuple[int, ...] = ()
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Story(Printable):
    """What `story` found. Printing it gives the sentences.

    events: the `phases` in order, and then the rest in order.

    >>> import backscope as bs
    >>> "coalescing" in [event.kind for event in bs.story(bs.example("stuck")).events]
    True
    """

    events: tuple[Event, ...]

    @property
    def phases(self) -> tuple[Event, ...]:
        return tuple(event for event in self.events if event.kind == "phase")

    def blocks(self) -> list[str]:
        others = [event for event in self.events if event.kind != "phase"]
        return [" ".join(event.text for event in part) for part in (self.phases, others) if part]


def during(first: int, last: int) -> str:
    """The updates that lead from step `first` to step `last`."""
    return f"In step {last:,}" if last == first + 1 else f"In steps {first + 1:,} to {last:,}"
