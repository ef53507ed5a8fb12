"""What a story is made of."""

from dataclasses import dataclass

from backscope.insight.rules import pull_both_ways, rule_in_words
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
        told = [" ".join(event.text for event in part) for part in (self.phases, others) if part]
        return [*told, self.key] if self.key else told

    @property
    def key(self) -> str:
        """What the numbered rules and the lettered reasons in its sentences are."""
        rules = sorted({rule for event in self.events for rule in event.rules})
        sentences = [rule_in_words(rule) for rule in rules]
        if any(pull_both_ways(event.rules) for event in self.phases):
            sentences.append("Where two rules oppose each other, samples pull both ways.")
        if any(event.reasons for event in self.events):
            sentences.append("Reasons a, b and c are the three ways in which neurons can part.")
        opening = "A neuron's origin is where its kink is. " * bool(sentences)
        return opening + " ".join(sentences)


def during(first: int, last: int) -> str:
    """The updates that lead from step `first` to step `last`."""
    return f"In step {last:,}" if last == first + 1 else f"In steps {first + 1:,} to {last:,}"
