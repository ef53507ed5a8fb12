"""What the lab's page can ask for. Each answer is JSON, with its words as HTML, or a file."""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from backscope.doctor.diagnosing import diagnose
from backscope.doctor.findings import Diagnosis
from backscope.errors import one_of, whole
from backscope.examples import EXAMPLES
from backscope.insight.narration import story
from backscope.lab import basins, targets
from backscope.lab.edits import EDITS
from backscope.lab.handles import Levers
from backscope.lab.settings import Settings, address_of, parsed, run_of, with_defaults
from backscope.methods.activations import FOR_HIDDEN_LAYERS, as_activation
from backscope.runfile.writing import save
from backscope.training.options import OPTIONS
from backscope.training.run import Run
from backscope.training.script import script
from backscope.views.frames import Frames
from backscope.views.page.glyphs import Json, encoded
from backscope.views.page.reel import explanation, reel, steps_for, timeline
from backscope.views.page.replay import report
from backscope.views.page.templates import environment

ASSETS = Path(__file__).with_name("assets")
_FRAMES, _DETAIL = 64, 0.5
_FIELDS = {name: option for name, option in OPTIONS.items() if option.lab}


def page() -> str:
    activations = ["hinge", *FOR_HIDDEN_LAYERS]
    template = environment(ASSETS).get_template("lab.html")
    return template.render(examples=EXAMPLES, activations=activations, fields=_FIELDS)


def view(address: str, edit: str | None = None, step: int | None = None, **details: Any) -> Json:
    """All that the page shows after an edit. `step` and its neighbours are among the frames."""
    settings, notice = parsed(address), ""
    if edit is not None:
        settings, notice = EDITS[one_of("edit", edit, EDITS)](settings, **details)
    run = run_of(settings)
    pinned = run_of(parsed(settings["pinned"])) if "pinned" in settings else None
    told, levers = story(run), Levers(run)
    near = [] if step is None else range(whole("The step", step) - 3, step + 4)
    steps = steps_for([run], _FRAMES, [*near, *(event.step for event in told.events)])
    shown = reel(Frames(run, steps, _DETAIL), pinned=pinned)
    shown["panels"]["start"] = encoded(levers.panel()) if levers.possible else None
    parts = _parts()
    return {
        "address": address_of(settings),
        "notice": notice,
        "timeline": timeline(steps, told.events),
        "reels": [shown],
        "handles": levers.handles() if levers.possible else [],
        "target": next(kind for kind in targets.KINDS if kind in settings),
        "form": _form(settings, run),
        "sketch": targets.outline(settings["sketch"]) if "sketch" in settings else "",
        "html": {
            "summary": parts.summary(EXAMPLES.get(settings.get("example", ""))),
            "columns": _columns(settings["file"], run) if "file" in settings else "",
            "layers": parts.layers(run.start.sizes[1:-1]),
            "pinned": parts.pinned(pinned, run),
            "story": parts.told(told, run),
            "axes": parts.axes(basins.choices(run)),
        },
    }


def words(address: str, step: int) -> Json:
    """Asked for one at a time: wording every frame would take longer than all the rest."""
    return {"words": explanation(run_of(parsed(address)), step)}


def diagnosis(address: str) -> Json:
    found, parts = _diagnosed(run_of(parsed(address))), _parts()
    return {"html": {"diagnosis": parts.strip(found), "findings": parts.causes(found)}}


def python(address: str) -> Json:
    code = script(run_of(parsed(address)), "saved")
    if any(line.endswith(("= saved.data", "= saved.start")) for line in code.splitlines()):
        code = code.replace("\n\n", '\n\nsaved = bs.load("run.npz")  # download the run first\n', 1)
    return {"python": code}


def basin_map(address: str, across: str, upward: str) -> Json:
    found = basins.swept(address, across, upward)[1]
    return {"basins": encoded(found.panel), "endings": encoded(found.key)}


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
    """The columns come first, so that the user can choose others if the first guess fails."""
    token = targets.keep(name, contents)
    return {"file": token, "html": {"columns": _columns(token, None)}}


def _parts() -> Any:
    return environment(ASSETS).get_template("fragments.html").module


_diagnosed: Callable[[Run], Diagnosis] = functools.lru_cache(maxsize=16)(diagnose)


def _columns(token: str, run: Run | None) -> str:
    return str(_parts().columns(token, targets.upload(token), run and run.data))


def _form(settings: Settings, run: Run) -> Json:
    """The fields' values, chosen ones included."""
    example = EXAMPLES.get(settings.get("example", ""))
    formula = example.target if example and isinstance(example.target, str) else ""
    given = (
        targets.SAMPLING | {"example": "", "formula": formula} | with_defaults(settings, run.data)
    )
    fields = {name: given[name] for name in ("example", "formula", "activation", *targets.SAMPLING)}
    fields["activation"], own = fields["activation"].partition("(")[0], ""
    if fields["activation"] != "hinge":
        chosen = vars(as_activation(given["activation"]))
        own = ", ".join(f"{name}={value:g}" for name, value in chosen.items())
    recipe = vars(run.recipe) | {"schedule": run.recipe.rate_schedule.name}
    return fields | {"activation_settings": own} | {name: recipe[name] for name in _FIELDS}
