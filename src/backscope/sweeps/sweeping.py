"""`sweep`: many runs at once, on every core or on any executor."""

import functools
import itertools
import threading
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent import futures
from contextlib import closing, nullcontext
from typing import Any, Unpack, get_origin

import numpy as np

from backscope.arrays import Values
from backscope.data.dataset import Data
from backscope.errors import InputError, whole
from backscope.files import PathLike
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.sweeps.axes import OF_THE_SHAPE
from backscope.sweeps.blocks import blocks_of, packed, train_parcel
from backscope.sweeps.grid import Grid
from backscope.sweeps.measures import Asked, Measure
from backscope.sweeps.members import Members
from backscope.sweeps.store import BlockStore
from backscope.sweeps.summaries import summary_type, train_block
from backscope.threads import cores, one_blas_thread
from backscope.training.options import OPTIONS, Options, takes_options
from backscope.training.recording import Progress

_IN_FLIGHT = 1_024  # blocks sent out and not yet back
_BYTES_OUT = 200_000_000  # and their size, since each carries the data to another process


@takes_options
def sweep(
    net: Shape | Network | Sequence[Shape | Network] | Mapping[Any, Shape | Network],
    data: Data | Sequence[Data] | Mapping[Any, Data],
    *,
    starts: int = 1,
    vary: Mapping[str, Any] | None = None,
    width: int | Sequence[int] | None = None,
    depth: int | Sequence[int] | None = None,
    sample: int | Sequence[int] | None = None,
    jitter: float = 0.0,
    record: Measure | Sequence[Measure] | Mapping[str, Measure] | None = None,
    record_steps: Iterable[int] | None = None,
    settle: bool = False,
    workers: int | None = None,
    executor: futures.Executor | None = None,
    path: PathLike | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Grid:
    """Train every combination of the settings in `vary`, each from `starts` starts.

    A shape's starts are random draws. Given weights start as they are, each time with another
    order of samples, and with normal noise of deviation `jitter` if asked.

    `vary` maps a setting to its values: any training option; one layer's, such as
    "layer_rates[0]"; "width", "depth" or "sample" (seeds of fresh data); "init_size", or
    "start_scale" (a factor on any start); or a parameter's name, such as "biases[0][1]". An option
    that is not a list by itself may also be given as a keyword with a list.

    The work goes to `workers` threads (by default, one a core) or to `executor`, such as a
    ProcessPoolExecutor or Dask's `client.get_executor()`. The results are the same.

    `path` is a folder for finished blocks: the same call resumes from it.

    net, data: as for `train`; or several, in a list or in a dict by their labels.
    record: what to measure of every member on the way: "loss", "held_out_loss", "accuracy",
        "held_out_accuracy", "gradient_norm", "distance" (from the start), "sharpness", or a
        function from a network to a number. A dict gives them names.
    record_steps: when to, beside the last step. By default, four times to each doubling.
    settle: whether to take each member on as `bs.settle` does, and judge it by where that ends.
    progress: called now and then with the work done and the most that there will be.

    >>> import backscope as bs
    >>> grid = bs.sweep(bs.hinge(2), bs.sample("abs(x - 1)"), starts=64, steps=500, width=[2, 3])
    >>> grid.run(70).loss == float(grid.losses[70])
    True
    """
    if not isinstance(executor, futures.Executor | None):
        raise InputError(
            f"executor must be a concurrent.futures.Executor (for Dask, client.get_executor()), "
            f"not a {type(executor).__name__}."
        )
    if executor is not None and workers is not None:
        raise InputError("Give workers or executor, not both.")
    if not isinstance(vary, Mapping | None):
        raise InputError(f"vary maps names to values, like {{'width': [2, 3]}}; not {vary!r}.")
    workers = cores() if workers is None else whole("workers", workers, 1)
    keywords = {"network": net, "data": data, "width": width, "depth": depth, "sample": sample}
    varied, fixed = _parted({**keywords, **options}, vary or {})
    members = Members.of(starts, varied, jitter, fixed)
    asked = Asked.of(members, record, record_steps, bool(settle))
    summary = np.zeros(len(members), summary_type(members, asked))
    store = None if path is None else BlockStore(path, members, asked)
    waiting = [
        block
        for block in blocks_of(members, asked)
        if not (store and store.read(block, summary[block.start : block.stop]))
    ]
    done = len(members) - sum(map(len, waiting))
    with closing(_trained(members, asked, waiting, workers, executor)) as results:
        for block, result in results:
            summary[block.start : block.stop] = result
            if store:
                store.write(block, result)
            done += len(block)
            if progress:
                progress(done, len(members))
    return Grid(members, summary, asked)


def _parted(
    keywords: dict[str, Any], vary: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings that vary, and those that do not. A keyword varies if it is given several."""
    fixed = {name: value for name, value in keywords.items() if value is not None}
    if twice := fixed.keys() & vary.keys():
        raise InputError(f"{min(twice)} is given twice: by itself, and in vary.")
    varied = {name: fixed.pop(name) for name in ("network", "data") if _several(fixed.get(name))}
    varied |= vary
    for name, option in OPTIONS.items():
        if get_origin(option.command) is not list and _several(fixed.get(name)):
            varied[name] = fixed.pop(name)
    for name in filter(fixed.__contains__, (*OF_THE_SHAPE, "sample")):
        values = fixed.pop(name)
        varied[name] = values if name == "sample" or _several(values) else [values]
    for name in ("network", "data"):
        if name not in varied:
            fixed.setdefault(name, None)
    return varied, fixed


def _several(value: Any) -> bool:
    listed = isinstance(value, Sequence | Mapping) and not isinstance(value, str)
    return listed or getattr(value, "ndim", 0) == 1


def _trained(
    members: Members,
    asked: Asked,
    blocks: list[range],
    workers: int,
    executor: futures.Executor | None,
) -> Generator[tuple[range, Values], None, None]:
    stop = threading.Event()
    pooling = futures.ThreadPoolExecutor(workers) if executor is None else nullcontext(executor)
    with one_blas_thread(), pooling as pool:
        work: tuple[Any, ...] = functools.partial(train_block, stop=stop), members, asked
        most = _IN_FLIGHT
        if not isinstance(pool, futures.ThreadPoolExecutor):
            parcel = packed(members, asked)
            work, most = (train_parcel, parcel), min(most, max(4, _BYTES_OUT // len(parcel[1])))
        waiting, out = iter(blocks), dict[futures.Future[Values], range]()
        try:
            while True:
                for block in itertools.islice(waiting, most - len(out)):
                    out[pool.submit(*work, block)] = block
                if not out:
                    return
                for future in futures.wait(out, 0.25, futures.FIRST_COMPLETED).done:
                    yield out.pop(future), future.result()
        finally:
            stop.set()
            for future in out:
                future.cancel()
