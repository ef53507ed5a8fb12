"""`backscope sweep`."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import backscope as bs
from backscope import limits
from backscope.cli.options import (
    Columns,
    Flag,
    Formula,
    Json,
    Net,
    Several,
    data_from,
    given,
    training_group,
)
from backscope.cli.output import Output, progress
from backscope.errors import InputError, extra, real, whole
from backscope.training.options import COMPARED, OPTIONS, overridden

if TYPE_CHECKING:
    from backscope.insight.endings import Endings

Sizes = Annotated[list[int] | None, Parameter(consume_multiple=True)]


if TYPE_CHECKING:

    class Compared: ...

else:
    Compared = training_group(OPTIONS, COMPARED)


@Parameter(name="*", group="What to vary (all are crossed)")
@dataclass(frozen=True, kw_only=True)
class Varying:
    starts: int | None = None
    "For each combination. By default, 256; or 1 over a grid of starting weights."
    width: Sizes = None
    "Neurons in each hidden layer."
    depth: Sizes = None
    "Hidden layers."
    samples: int | None = None
    "This many fresh samples of a formula, or resamples of a table."
    vary: Several = None
    "Such as 'biases[0][1]=-4:0:64', learning-rate=0.001:1:7:log or optimizer=sgd,adam."
    keep_start: Flag = False
    "Keep an example's or run's own start, as varying one of its weights or --jitter does."
    jitter: float = 0.0
    "The deviation of noise added to each start."

    def axes(self) -> dict[str, Any]:
        axes: dict[str, Any] = {"width": self.width, "depth": self.depth, "sample": self.samples}
        for name, values in map(_axis, self.vary or ()):
            if axes.get(name) is not None:
                raise InputError(f"{name} is varied twice.")
            axes[name] = values
        return {name: values for name, values in axes.items() if values is not None}


def sweep(
    source: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    varying: Varying = Varying(),
    columns: Columns = Columns(),
    formula: Formula = Formula(),
    net: Net = Net(),
    training: Compared = Compared(),
    record: Several = None,
    settle: Flag = False,
    good_enough: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: Path | None = None,
    files: Annotated[bool, Parameter(show_default=False)] = True,
    svg: Flag = False,
    json: Json = False,
) -> None:
    """Train from many starts and settings, and map where the runs end.

    Parameters
    ----------
    source
        A table; or an example's name or a saved run, which gives the data, network and training.
    record
        Measures to take on the way: loss, held_out_loss, accuracy, held_out_accuracy,
        gradient_norm, distance or sharpness.
    settle
        Take each run on to the point that it is heading for, and judge it there.
    good_enough
        The loss that counts as success.
    workers
        Threads to use. By default, one a core.
    scheduler
        The address of a Dask scheduler, whose workers then do the training.
    out
        The folder to write to. The same command resumes an unfinished sweep from it.
    files
        With --no-files, only print.
    svg
        Figures as SVG, not PNG.
    """
    from backscope.sweeps.axes import is_parameter

    if good_enough is not None:
        real("--good-enough", good_enough, 0)
    if out and not files:
        raise InputError("Give --out or --no-files, not both.")
    axes, options = varying.axes(), given(training)
    options |= {n: options[n][0] for n in COMPARED if len(options.get(n, ())) == 1}
    weights_vary = any(map(is_parameter, axes))
    network: bs.Shape | bs.Network
    if (earlier := _earlier(source, columns, formula)) is None:
        data = data_from(source, columns, formula)
        network = net.suited_to(data)
    else:
        keep = bool(varying.keep_start or varying.jitter or weights_vary)
        network, data, options = _inherited(*earlier, net, keep, options, axes)
    kept = isinstance(network, bs.Network) and not varying.jitter
    once = weights_vary or (kept and bool(axes))
    starts = (1 if once else 256) if varying.starts is None else varying.starts
    if earlier and kept and starts > 1 and "shuffle" not in given(training):
        options["shuffle"] = True  # or the starts would all be one run
    measures = [name.replace("-", "_") for name in record or ()]
    folder = (out or _new_folder(source)) if files else None
    with Output(json, source, net.start, data=data) as output:
        names = "members", "rates", *["records"] * bool(measures)
        tables = [output.file(folder / f"{name}.csv") for name in names if folder]
        try:
            with _cluster(scheduler) as executor, progress("Sweeping") as update:
                grid = bs.sweep(
                    network, data, starts=starts, vary=axes, jitter=varying.jitter,
                    record=measures, settle=settle,
                    workers=workers, executor=executor, progress=update,
                    path=folder and folder / "blocks", **options,
                )  # fmt: skip
        except KeyboardInterrupt:
            if folder:
                print(f"To go on, repeat the command with --out {folder}", file=sys.stderr)
            raise
        found = bs.endings(grid, good_enough)
        _tell(output, found)
        if folder:
            found.to_csv(tables[0])
            grid.to_csv(tables[1], good_enough, rates=True)
            if measures:
                grid.to_csv(tables[2], records=True)
            _illustrate(output, found, folder, "svg" if svg else "png")


def _axis(text: str) -> tuple[str, Any]:
    import numpy as np

    name, _, values = text.partition("=")
    name = name.strip().replace("-", "_")
    try:
        if ":" not in values:
            return name, list(map(_value, values.split(",")))
        low, high, count = values.removesuffix(":log").split(":")
        ends, size = (float(low), float(high)), whole("The count", int(count), 1, limits.MEMBERS)
        with np.errstate(all="raise"):
            spaced = (np.geomspace if values.endswith(":log") else np.linspace)(*ends, size)
    except (ValueError, FloatingPointError) as error:
        raise InputError(
            f"Cannot read --vary {text!r}; write NAME=1,2,5 or NAME=LOW:HIGH:COUNT, with :log "
            "after it for positive values in equal ratios."
        ) from error
    counts = (
        name in ("width", "depth", "batch_size") or getattr(OPTIONS.get(name), "command", 0) is int
    )
    return name, list(dict.fromkeys(spaced.round().astype(int).tolist())) if counts else spaced


def _value(text: str) -> float | bool | str:
    """A word is left for the setting's own check."""
    if not (word := text.strip()):
        raise ValueError("A value is missing.")
    with suppress(ValueError):
        return int(word) if word.isdecimal() else float(word)
    return {"true": True, "false": False}.get(word.lower(), word)


def _earlier(
    source: str | None, columns: Columns, formula: Formula
) -> tuple[bs.Network, bs.Data, dict[str, Any]] | None:
    """The start, data and options of an example or a saved run, if `source` is one."""
    from backscope.examples import EXAMPLES

    named = source in EXAMPLES and not Path(source).is_file()
    if source is None or not (named or source.lower().endswith(".npz")):
        return None
    if stray := given(columns) | given(formula):
        raise InputError(
            f"{source} has its own data, so leave out --{min(stray).replace('_', '-')}."
        )
    if named:
        return EXAMPLES[source].start, EXAMPLES[source].data(), EXAMPLES[source].options
    run = bs.load(source)
    return run.start, run.data, asdict(run.recipe)


def _inherited(
    start: bs.Network,
    data: bs.Data,
    recipe: dict[str, Any],
    net: Net,
    keep: bool,
    options: dict[str, Any],
    axes: dict[str, Any],
) -> tuple[bs.Shape | bs.Network, bs.Data, dict[str, Any]]:
    """An earlier run's network and options, except what the user's own replace."""
    options = {
        name: value
        for name, value in overridden(recipe, options | axes).items()
        if name not in axes
    }
    if given(net).keys() - {"init", "init_size"}:
        network = net.suited_to(data)
    elif keep and not given(net):
        network = start
    else:
        drawn = bs.hinge(1, **given(net))  # which checks --init and --init-size
        network = replace(start.shape, init=drawn.init, init_size=drawn.init_size)
    if isinstance(network, bs.Shape):
        options.setdefault("scale", bool(start.x_scaling or start.y_scaling))
    return network, data, options


def _new_folder(source: str | None) -> Path:
    name = "formula" if source is None else Path(source).stem.lstrip("-") or "input"
    paths = (Path(f"{name}-{n}-sweep" if n > 1 else f"{name}-sweep") for n in itertools.count(1))
    return next(path for path in paths if not path.exists())


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    dask = extra("distributed", "dask")
    try:
        client = dask.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            print(f"Waiting for workers to join {address}.", file=sys.stderr)
        try:
            yield client.get_executor()
        except (CancelledError, dask.KilledWorker, ImportError) as error:
            raise InputError(f"The cluster at {address} could not finish: {error!r}") from error


def _tell(output: Output, found: Endings) -> None:
    grid, limit = found.grid, found.good_enough
    rates = grid.rates(good_enough=limit)
    output.notes(grid.members.data.notes)
    output.say(*grid.blocks(limit), found.table())
    output.facts |= {
        "runs": len(grid),
        "varied": {name: values for name, values in grid.axes.items() if name != "start"},
        "starts": len(grid.axes["start"]),
        "best": {"member": grid.best, "loss": grid.losses[grid.best]},
        "good_enough": grid.good_enough if limit is None else limit,
        "success_rate": grid.succeeded(limit).mean(),
        "rates": [dict(zip(rates, row, strict=True)) for row in zip(*rates.values(), strict=True)],
        "endings": [asdict(group) for group in found.groups],
    }


def _illustrate(output: Output, found: Endings, folder: Path, suffix: str) -> None:
    """Each picture that the sweep allows, and a typical run of each ending."""
    from backscope.views.sweeps import views_of_sweep

    for view in (*views_of_sweep(found.grid), *found.grid.records):
        bs.plot(found, output.file(folder / f"{view}.{suffix}"), view=view)
    for group in found.groups:
        bs.save(found.grid.run(group.member), output.file(folder / f"member-{group.member}.npz"))
