"""What a story is made of."""

from dataclasses import dataclass

from backscope.wording import Printable


@dataclass(frozen=True)
class Event:
    """Something that happened from `step` to `last_step`. Neurons are indices, from 0."""

    kind: (
        str  # "phase", "sign-change", "parting", "coalescing", "leaving", "dying", "saturating"...
    )
    step: int
    last_step: int
    text: str
    neurons: tuple[int, ...] = ()
    rules: tuple[int, ...] = ()  # of the four, those that did most of the moving
    reasons: tuple[str, ...] = ()  # for a parting: "a", "b" or "c", the strongest first


@dataclass(frozen=True, repr=False)
class Story(Printable):
    events: tuple[Event, ...]  # the phases in order, and then the rest in order

    @property
    def phases(self) -> tuple[Event, ...]:
        return tuple(event for event in self.events if event.kind == "phase")

    def blocks(self) -> list[str]:
        others = [event for event in self.events if event.kind != "phase"]
        return [" ".join(event.text for event in part) for part in (self.phases, others) if part]


def during(first: int, last: int) -> str:
    """The updates that lead from step `first` to step `last`."""
    return f"In step {last:,}" if last == first + 1 else f"In steps {first + 1:,} to {last:,}"
