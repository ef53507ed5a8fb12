"""The pages' HTML, from templates that escape whatever they are given."""

import functools
import importlib.util
from pathlib import Path

import jinja2
from markupsafe import Markup

from backscope.wording import number

ASSETS = Path(__file__).with_name("assets")


def bokeh_script() -> Path:
    """BokehJS as the bokeh package ships it. Importing that package would take half a second."""
    spec = importlib.util.find_spec("bokeh")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'bokeh'", name="bokeh")
    return Path(spec.origin).parent / "server" / "static" / "js" / "bokeh.min.js"


@functools.cache
def environment(*folders: Path) -> jinja2.Environment:
    """For the templates in `folders`, and the shared ones. `verbatim(name)` gives a whole file."""
    loader = jinja2.FileSystemLoader([*folders, ASSETS, bokeh_script().parent])
    made = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    made.globals["verbatim"] = lambda name: Markup(loader.get_source(made, name)[0])
    made.filters["number"] = number
    return made
