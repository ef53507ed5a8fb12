"""What the lab's page can ask for. Each answer is JSON, with its words as HTML, or a file."""

import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from backscope.data.formula import sample
from backscope.data.presets import PRESETS
from backscope.doctor.diagnosing import diagnose
from backscope.doctor.findings import Diagnosis
from backscope.errors import InputError, one_of, succeeds, whole
from backscope.examples import EXAMPLES
from backscope.insight.differences import differences
from backscope.insight.narration import story
from backscope.lab import basins, form, sketches, targets, uploads
from backscope.lab.edits import EDITS
from backscope.lab.handles import Levers
from backscope.lab.settings import address_of, parsed, run_of, sample_of, training_address
from backscope.lab.values import Settings, numbers, only
from backscope.methods.activations import ACTIVATIONS, FOR_HIDDEN_LAYERS
from backscope.runfile.writing import save
from backscope.training.run import Run
from backscope.training.script import script
from backscope.views.frames import Frames
from backscope.views.page.glyphs import Json, encoded
from backscope.views.page.reel import explanation, reel, sample_names, steps_for, timeline
from backscope.views.page.replay import report
from backscope.views.page.templates import environment
from backscope.views.style import neuron_colours

ASSETS = Path(__file__).with_name("assets")
_FRAMES, _DETAIL = 64, 0.5
# Edits that may change more than was asked, each with what it does ask beside its details.
_WITH_SIDE_EFFECTS: dict[str, list[str]] = {"choose": [], "draw": [], "deepen": ["network"]}
_THUMBNAIL = 200  # points in a preset's
_MOST_SAMPLES = 64  # of a batch, to choose from


def page() -> str:
    menus = {"activations": ["hinge", *FOR_HIDDEN_LAYERS], "outputs": list(ACTIVATIONS)}
    fields = {"fields": form.FIELDS, "first": form.ALWAYS_SHOWN}
    template = environment(ASSETS).get_template("lab.html")
    drawn = {name: sample(name, points=_THUMBNAIL) for name in PRESETS}
    presets = {name: zip(each.inputs.round(2), each.y, strict=True) for name, each in drawn.items()}
    colours = neuron_colours(2)
    return template.render(examples=EXAMPLES, presets=presets, colours=colours, **menus, **fields)


def view(address: str, edit: str | None = None, step: int | None = None, **details: Any) -> Json:
    """All that the page shows after an edit. `step` and its neighbours are among the frames."""
    before = settings = parsed(address)
    notice = ""
    if edit is not None:
        settings, notice = EDITS[one_of("edit", edit, EDITS)](before, **details)
    try:
        targets.data_of(settings)
    except InputError as problem:
        if not _can_wait(before, settings):
            raise
        return _controls(settings, None, str(problem)) | {"notice": notice}
    run = run_of(settings)
    if edit in _WITH_SIDE_EFFECTS and "example" not in details and succeeds(run_of, before):
        notice = form.side_effects(run_of(before), run, [*details, *_WITH_SIDE_EFFECTS[edit]])
    answer = _controls(settings, run)
    return answer | _views(settings, run, step, answer["html"]) | {"notice": notice}


def _views(settings: Settings, run: Run, step: int | None, html: Json) -> Json:
    told, levers, parts = story(run), Levers(run), _parts()
    near = [] if step is None else range(whole("The step", step) - 3, step + 4)
    steps = steps_for([run], _FRAMES, [*near, *(event.step for event in told.events)])
    shown = reel(Frames(run, steps, _DETAIL), pinned=_pinned(settings), sample=sample_of(settings))
    shown["panels"]["start"] = encoded(levers.panel()) if levers.possible else None
    shown |= {"samples": sample_names(run, _MOST_SAMPLES), "sample": settings.get("sample", "")}
    return {
        "timeline": timeline(steps, told.events),
        "reels": [shown],
        "handles": levers.handles() if levers.possible else [],
        "html": html | {"story": parts.told(told, run), "axes": parts.axes(basins.choices(run))},
    }


def words(address: str, step: int) -> Json:
    """Asked for one at a time: wording every frame would take longer than all the rest."""
    settings = parsed(address)
    return {"words": explanation(run_of(settings), step, sample_of(settings))}


def diagnosis(address: str) -> Json:
    found, parts = _diagnosed(run_of(parsed(address))), _parts()
    return {"html": {"diagnosis": parts.strip(found), "findings": parts.causes(found)}}


def python(address: str) -> Json:
    code = script(run_of(parsed(address)), "saved")
    if any(line.endswith(("= saved.data", "= saved.start")) for line in code.splitlines()):
        code = code.replace("\n\n", '\n\nsaved = bs.load("run.npz")  # download the run first\n', 1)
    return {"python": code}


def basin_map(address: str, across: str, upward: str, zoom: Sequence[float] = ()) -> Json:
    part = basins.Zoom.of(zoom)
    found = basins.swept(training_address(parsed(address)), across, upward, part)[1]
    return {"basins": encoded(found.panel), "endings": encoded(found.key), "zoom": list(part)}


def download(address: str, name: str) -> bytes:
    from backscope.views.animation import animate

    writers: dict[str, Callable[[Run, Path], None]] = {
        "run.npz": save,
        "run.html": lambda run, path: report(run, path, _diagnosed(run)),
        "run.gif": animate,
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, one_of("download", name, writers))
        writers[name](run_of(parsed(address)), path)
        return path.read_bytes()


def upload(name: str, contents: bytes) -> Json:
    return {"file": uploads.keep(name, contents)}


def _can_wait(before: Settings, after: Settings) -> bool:
    """There is no run for an empty pad, or for a file that takes more choices to read."""
    if (kind := targets.kind_of(after)) != "file":
        return kind == "sketch" and not after["sketch"]
    deciding = "target", "file", *targets.READING
    reread = only(before, *deciding) != only(after, *deciding)
    return reread or after.get("x") == targets.NO_INPUTS or not succeeds(targets.data_of, before)


def _controls(settings: Settings, run: Run | None, problem: str = "") -> Json:
    parts, pinned = _parts(), _pinned(settings)
    compared = differences([pinned, run]) if pinned and run else {}
    html = {
        "summary": parts.summary(targets.example_of(settings)),
        "columns": _columns(settings, run if targets.kind_of(settings) == "file" else None),
        "layers": parts.layers(run.start.sizes[1:-1]) if run else "",
        "rate": form.rate_in_words(run) if run else "",
        "pinned": parts.pinned("pinned" in settings, pinned, run, compared),
    }
    return {
        "address": address_of(settings),
        "run": training_address(settings),
        "target": targets.kind_of(settings),
        "kept": [kind for kind in targets.OWN if kind in settings],
        "form": form.values(settings, run),
        "unfolded": form.in_force(settings, run) if run else [],
        "applicable": form.applicable(run) if run else [],
        "sketch": sketches.outline(settings.get("sketch", "")),
        "html": html | ({"diagnosis": parts.waiting(problem)} if problem else {}),
    }


def _pinned(settings: Settings) -> Run | None:
    """None also while its file is not in the lab."""
    try:
        return run_of(parsed(settings["pinned"])) if "pinned" in settings else None
    except InputError:
        return None


def _columns(settings: Settings, run: Run | None) -> str:
    if not (file := uploads.held(settings.get("file", ""))):
        return ""
    names = file.columns(**targets.reading_of(settings, *targets.LAYOUT))
    if run:
        used = run.data.encoding.column_names, run.data.y_names
        x, y = ([at for at, name in enumerate(names, 1) if name in each] for each in used)
    else:
        texts = (settings.get(name, "").removeprefix(targets.NO_INPUTS) for name in "xy")
        x, y = ([int(each) for each in numbers("A column", text)] for text in texts)
    notes = run.data.notes if run else ()
    return str(_parts().columns(file, names, x, y, only(settings, *targets.READING), notes))


def _parts() -> Any:
    return environment(ASSETS).get_template("fragments.html").module


_diagnosed: Callable[[Run], Diagnosis] = functools.lru_cache(maxsize=16)(diagnose)
