"""What a page plays: each run's panels and explanations, frame by frame, and their timeline."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from backscope.arrays import Ints
from backscope.insight.events import Event
from backscope.insight.explanation import Explanation, explain
from backscope.training.probe import Probe
from backscope.training.run import Run
from backscope.views.axes import step_axis, step_place
from backscope.views.catalogue import views_of
from backscope.views.frames import Frames
from backscope.views.overlays import with_best_line, with_other_curve, with_other_loss
from backscope.views.page.glyphs import Json, encoded
from backscope.views.scene import Panel
from backscope.views.updates import Updates, flow, with_pushes, with_samples
from backscope.wording import number

_START = "<p>These are the starting weights. Step 1 is the first update.</p>"
_QUICK = 8_000  # samples plus parameters of a step; larger steps are slow to explain, so fewer are


def steps_for(runs: Sequence[Run], frames: int, wanted: Iterable[int] = ()) -> Ints:
    """The longest run's frames, with every run's last step and the `wanted` ones."""
    longest = max(runs, key=lambda run: run.steps)
    size = max(run.recipe.batch_size + run.start.shape.count for run in runs)
    frames = min(frames, max(12, frames * _QUICK // size))
    extra = np.clip([*wanted, *(run.steps for run in runs)], 0, longest.steps)
    return np.union1d(Frames.paced(longest, frames).steps, extra)


def timeline(steps: Ints, events: Iterable[Event]) -> Json:
    """Places along it run from 0 to 1. Events at one step share a mark."""
    length = step_place(max(steps[-1], 1))
    marks: dict[int, list[str]] = {}
    for event in sorted(events, key=lambda event: event.step):
        marks.setdefault(event.step, []).append(event.text)
    return {
        "steps": steps.tolist(),
        "places": (step_place(steps) / length).tolist(),
        "ticks": [(at / length, text) for at, text in (step_axis(steps[-1]).ticks or {}).items()],
        "events": [(step, " ".join(texts)) for step, texts in marks.items()],
    }


def reel(
    frames: Frames, effort: float = 0, pinned: Run | None = None, sample: int | None = None
) -> Json:
    """`effort` goes into proving the best line; a `pinned` run is drawn over the fit and loss."""
    run, probe = frames.run, Probe(frames.run.task)
    rows = run.task.training.thinned(2_000)
    with np.errstate(all="ignore"):  # a diverging run's numbers overflow
        drawn = _panels(frames, effort, pinned, sample)
        panels = {name: encoded(each) for name, each in drawn.items()}
    losses = [probe.loss(parameters, rows) for parameters in frames.parameters]
    about = "" if len(rows) == len(run.task.training) else "about "
    return {
        "steps": frames.steps.tolist(),
        "cursors": step_place(frames.steps).tolist(),
        "losses": [f"loss {about}{number(loss)}" for loss in losses],
        "panels": panels,
    }


def sample_names(run: Run, most: int) -> list[str]:
    """The places in a batch that can be worked through. A hinge network's words have them all."""
    count = (
        0
        if run.start.shape.hinge or run.recipe.batch_size == 1
        else min(run.recipe.batch_size, most)
    )
    if run.task.batches == 1:
        return [f"row {row}" for row in np.flatnonzero(~run.task.held)[:count]]
    return [f"no. {place + 1} of the batch" for place in range(count)]


def by_sample(frames: Frames, count: int) -> list[Json]:
    """The parts of a reel that depend on the row that is worked through, for the first few."""
    kept = functools.cache(functools.partial(explain, frames.run))

    def parts(sample: int) -> Json:
        def explain_at(step: int) -> Explanation:
            return kept(step).showing(sample)

        words = [
            explain_at(step)._repr_html_() if step else _START for step in frames.steps.tolist()
        ]
        return {"network": encoded(flow(Updates.of(frames, explain_at))), "explanations": words}

    with np.errstate(all="ignore"):
        return list(map(parts, range(count)))


def explanation(run: Run, step: int, sample: int | None = None) -> str:
    """As HTML."""
    if step == 0:
        return _START
    with np.errstate(all="ignore"):
        return explain(run, step).showing(sample)._repr_html_()


def _panels(
    frames: Frames, effort: float, pinned: Run | None, sample: int | None
) -> dict[str, Panel]:
    network = frames.network
    updates = Updates.of(frames, lambda step: explain(frames.run, step).showing(sample))
    views, deep = views_of(network), len(network.shape.hidden) > 1
    fourth = "gradients" if deep else "origins" if "origins" in views else "biases"
    fit, neurons, loss = (views[name](frames) for name in ("fit", "neurons", "loss"))
    if pinned:
        loss = with_other_loss(loss, frames.run, pinned, "pinned run")
    if pinned and network.sizes[0] == 1:
        fit = with_other_curve(fit, frames, pinned, "pinned run")
    if network.shape.hinge:
        fit = with_samples(with_best_line(fit, frames.run, effort), updates)
        neurons = with_pushes(neurons, updates)
    return {
        "fit": fit,
        "neurons": neurons,
        "network": flow(updates),
        "loss": loss,
        "origins": views[fourth](frames),
        "weights": views["weights"](frames),
    }
