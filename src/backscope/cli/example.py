"""`backscope example`."""

from collections.abc import Sequence
from pathlib import Path

import backscope as bs
from backscope.cli.options import Training, given
from backscope.cli.outcome import Writing, conclude, trained
from backscope.cli.output import Output
from backscope.errors import one_of
from backscope.wording import Table, number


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
        if EXAMPLES[name].variations:
            runs = EXAMPLES[name].beside_variations(run, seed, options)
            _compare(output, folder, runs, EXAMPLES[name].views, writing)


def _compare(
    output: Output,
    folder: Path | None,
    runs: dict[str, "bs.Run"],
    views: Sequence[str],
    writing: Writing,
) -> None:
    losses = {
        label: {"loss": run.loss, "held_out_loss": run.held_out_loss} for label, run in runs.items()
    }
    output.facts["variations"] = losses
    rows = [
        [label, *(number(each) for each in own.values() if each is not None)]
        for label, own in losses.items()
    ]
    output.say(
        "Beside its variations:", Table(["run", "loss", "held-out loss"][: len(rows[0])], rows)
    )
    if folder and writing.pictures:
        bs.plot(runs, output.file(folder / f"compared.{writing.still}"), view=views)
        bs.animate(runs, output.file(folder / f"compared.{writing.moving}"), views)
