"""`backscope example`."""

import backscope as bs
from backscope.cli.options import Training, given
from backscope.cli.outcome import Writing, conclude, trained
from backscope.cli.output import Output
from backscope.errors import one_of
from backscope.wording import Table


def example(
    name: str | None = None,
    /,
    *,
    sample_seed: int | None = None,
    training: Training = Training(),
    writing: Writing = Writing(),
) -> None:
    """Train a worked example, or list them all.

    Parameters
    ----------
    name
        Such as stuck.
    sample_seed
        Draw other points than the chosen ones.
    """
    from backscope.examples import CHOSEN_SAMPLE, EXAMPLES, reported_against_computed

    with Output(writing.json) as output:
        if name is None:
            output.facts["examples"] = {name: each.summary for name, each in EXAMPLES.items()}
            output.say(Table(["example", "what it shows"], list(output.facts["examples"].items())))
            return
        folder = writing.folder(one_of("example", name, EXAMPLES))
        seed, options = CHOSEN_SAMPLE if sample_seed is None else sample_seed, given(training)
        output.say(EXAMPLES[name].summary)
        run = trained(output, folder, lambda bar: bs.example(name, seed, progress=bar, **options))
        if not options and (table := reported_against_computed(name, run)):
            output.facts["reported"] = dict(
                zip(("biases", "weights"), EXAMPLES[name].reported or (), strict=True)
            )
            chosen = (
                "; this one was chosen, from 3,000, to end closest" if seed == CHOSEN_SAMPLE else ""
            )
            output.say(f"The article's end values, and ours. Its sample is unknown{chosen}.", table)
        conclude(output, folder, run, writing)
