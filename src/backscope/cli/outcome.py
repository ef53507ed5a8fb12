"""How the commands that make a run tell of it and write it out."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import backscope as bs
from backscope.cli.options import Flag, Json
from backscope.cli.output import Output, progress
from backscope.errors import extra
from backscope.files import check_writable


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Writing:
    out: Path | None = None
    "The folder to write to. By default, a new one named after the input."
    files: Annotated[bool, Parameter(show_default=False)] = True
    "With --no-files, only print."
    pictures: Annotated[bool, Parameter(show_default=False)] = True
    "With --no-pictures, write the run alone."
    svg: Flag = False
    "Figures as SVG, not PNG."
    mp4: Flag = False
    "Animations as MP4, not GIF."
    json: Json = False

    def folder(self, name: str) -> Path | None:
        """Unless the user names one, a folder that holds no earlier run."""
        if not self.files:
            return None
        if self.mp4:
            extra("imageio_ffmpeg", "video")
        folder = self.out or next(
            path
            for count in itertools.count(1)
            if not (path := Path(f"{name}-run" if count == 1 else f"{name}-{count}-run")).exists()
        )
        check_writable(folder)
        return folder


def trained(
    output: Output, folder: Path | None, work: Callable[[Callable[[int, int], None]], bs.Run]
) -> bs.Run:
    """The run that `work` makes, saved and summed up even if Ctrl-C cuts it short."""
    path = folder and output.file(folder / "run.npz")
    try:
        with progress("Training") as update:
            run = work(update)
    except bs.Interrupted as interruption:
        keep(output, path, interruption.run)
        raise
    keep(output, path, run)
    return run


def keep(output: Output, path: Path | None, run: bs.Run) -> None:
    if path:
        bs.save(run, path)
    network = run.network
    output.notes(run.data.notes)
    output.say(run)
    output.facts |= {
        "network": str(network.shape),
        "recipe": asdict(run.recipe),
        **{name: getattr(run, name) for name in ("ended", "steps", "loss", "held_out_loss")},
        **(
            {"accuracy": run.accuracy, "held_out_accuracy": run.held_out_accuracy}
            if network.classes
            else {}
        ),
        "inputs": network.x_names,
        "weights": network.weights,
        "biases": network.biases,
        **({"origins": network.origins} if network.sizes[0] == 1 else {}),
    }


def tell(output: Output, run: bs.Run) -> None:
    story = bs.story(run)
    output.facts["story"] = [asdict(event) for event in story.events]
    output.say(story)


def judge(output: Output, run: bs.Run, good_enough: float | None = None) -> bs.Diagnosis:
    diagnosis = bs.diagnose(run, good_enough=good_enough)
    output.facts["diagnosis"] = diagnosis.facts()
    output.say(diagnosis)
    return diagnosis


def conclude(output: Output, folder: Path | None, run: bs.Run, writing: Writing) -> None:
    """Tell the story, diagnose, and draw."""
    tell(output, run)
    diagnosis = judge(output, run)
    if not folder or not writing.pictures:
        return
    still, moving = "svg" if writing.svg else "png", "mp4" if writing.mp4 else "gif"
    stills = {"start": ("fit", 0), "end": ("fit", run.steps)}
    neurons = ("neurons",) if run.start.shape.hidden else ()
    stills |= {
        view: (view, run.steps) for view in ("biases", "weights", "loss", "network", *neurons)
    }
    for name, (view, step) in stills.items():
        bs.plot(run, output.file(folder / f"{name}.{still}"), view=view, step=step)
    for view in ("fit", *neurons):
        bs.animate(run, output.file(folder / f"{view}.{moving}"), view)
    bs.report(run, output.file(folder / "run.html"), diagnosis)
