"""`backscope diagnose` and `backscope repair`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import backscope as bs
from backscope.cli.options import Json
from backscope.cli.outcome import Writing, judge
from backscope.cli.output import Output, progress

Subject = Annotated[str, Parameter(help="A saved run, or the name of an example.")]
GoodEnough = Annotated[float | None, Parameter(help="A loss at which the run counts as healthy.")]


def diagnose(run: Subject, /, *, good_enough: GoodEnough = None, json: Json = False) -> None:
    """Say whether a run is healthy, and if not, why."""
    with Output(json) as output:
        diagnosis = judge(output, opened(run), good_enough)
        output.facts = diagnosis.facts()


def repair(
    run: Subject, /, *, good_enough: GoodEnough = None, writing: Writing = Writing()
) -> None:
    """Find the smallest change that makes a run train, by trying many."""
    before, folder = opened(run), writing.folder("repaired")
    with Output(writing.json, run) as output:
        path = folder and output.file(folder / "run.npz")
        with progress("Trying remedies") as update:
            cure = bs.repair(before, good_enough=good_enough, progress=update)
        output.facts |= cure.facts()
        output.say(cure)
        if cure.remedy is None:
            output.forget(path)
            return
        if path:
            bs.save(cure.run, path)
        if command := command_for(cure.run, path):
            output.facts["command"] = command
            output.say("The same as a command:", f"    {command}")
        if folder and writing.pictures:
            bs.report(cure, output.file(folder / "run.html"))
            bs.plot(cure.run, output.file(folder / f"run.{'svg' if writing.svg else 'png'}"))
            bs.animate(cure.run, output.file(folder / f"fit.{'mp4' if writing.mp4 else 'gif'}"))


def opened(name: str) -> bs.Run:
    from backscope.examples import EXAMPLES

    return bs.example(name) if name in EXAMPLES and not Path(name).exists() else bs.load(name)


def command_for(run: bs.Run, saved: Path | None) -> str | None:
    """The `train` command that makes `run` again, if its data has a file or formula."""
    from backscope.training.script import activations_of, options_of, was_drawn

    source, shape, options = dict(run.data.source), run.start.shape, options_of(run)
    call, file = source.pop("call", None), source.pop("source", None)
    if call == "sample":
        source["sample_seed"] = source.pop("seed")
    elif file in (None, "-"):
        return None
    net: dict[str, Any]
    if was_drawn(run.task) and shape.hidden:
        layered = {"hidden": shape.sizes[1:-1], **activations_of(shape)}
        net = (
            {"hinge": shape.sizes[1], "output_bias": shape.output_bias} if shape.hinge else layered
        )
        net |= {"init": shape.init, "init_size": shape.init_size}
    elif saved:
        net, options = {"start": saved}, options | {"scale": None}
    else:
        return None
    flags = [word for pair in (source | net | options).items() for word in _flag(*pair)]
    return shlex.join(["backscope", "train", *([str(file)] if file else []), *flags])


def _flag(name: str, value: Any) -> list[str]:
    name = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [] if value is None else [f"--{name}" if value else f"--no-{name}"]
    values = list(map(str, value if isinstance(value, list | tuple) else [value]))
    if name == "domain" or not (name == "missing" or any(each[:1] == "-" for each in values)):
        return [f"--{name}", *values]
    return [f"--{name}={each}" for each in values]
