"""`sweep`: many runs at once, on every core or on any executor."""

import itertools
import os
import threading
from collections.abc import Generator, Iterator, Mapping
from concurrent import futures
from contextlib import closing
from typing import Any

import numpy as np

from backscope.arrays import Values
from backscope.data.dataset import Data
from backscope.errors import InputError, whole
from backscope.files import PathLike
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.training.blocks import blocks_of, summary_type, train_block
from backscope.training.grid import Grid
from backscope.training.ledger import Ledger
from backscope.training.members import Members
from backscope.training.recording import Progress

_IN_FLIGHT = 256  # blocks sent out and not yet back


def sweep(
    net: Shape | Network,
    data: Data,
    *,
    starts: int = 1,
    vary: Mapping[str, Any] | None = None,
    jitter: float = 0.0,
    workers: int | None = None,
    executor: futures.Executor | None = None,
    path: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Grid:
    """Train every combination of the settings in `vary`, each from `starts` starts.

    A shape's starts are random draws. Given weights start as they are, each time with another
    order of samples, and with normal noise of deviation `jitter` if asked.

    `vary` maps "learning_rate", "momentum", "width", "depth", "sample" (seeds of fresh data) or
    a parameter's name, such as "biases[0][1]", to its values. The first five may also be given
    as keywords with a list. The other options are `train`'s.

    `path` is a folder for finished blocks: the same call resumes from it.

    >>> import backscope as bs
    >>> grid = bs.sweep(bs.hinge(2), bs.sample("abs(x - 1)"), starts=64, steps=500, width=[2, 3])
    >>> grid.run(70).loss == float(grid.losses[70])
    True
    """
    varied = dict(vary or {})
    for name in ("learning_rate", "momentum", "width", "depth", "sample"):
        if name in options and (np.ndim(options[name]) or name in ("width", "depth", "sample")):
            values = options.pop(name)
            varied[name] = values if name == "sample" else np.atleast_1d(values)
    members = Members.of(net, data, starts, varied, jitter, options)  # type: ignore[arg-type]
    summary = np.zeros(len(members), summary_type(members))
    ledger = None if path is None else Ledger(path, members)
    waiting = [
        block
        for block in blocks_of(members)
        if not (ledger and ledger.read(block, summary[block.start : block.stop]))
    ]
    done = len(members) - sum(map(len, waiting))
    with closing(_trained(members, waiting, workers, executor)) as results:
        for block, result in results:
            summary[block.start : block.stop] = result
            if ledger:
                ledger.write(block, result)
            done += len(block)
            if progress:
                progress(done, len(members))
    return Grid(members, summary)


def _trained(
    members: Members, blocks: list[range], workers: int | None, executor: futures.Executor | None
) -> Generator[tuple[range, Values], None, None]:
    if executor is not None:
        if not hasattr(executor, "submit"):
            raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
        yield from _sent(executor, members, blocks, None)
        return
    stop = threading.Event()
    with futures.ThreadPoolExecutor(
        cores() if workers is None else whole("workers", workers, 1)
    ) as pool:
        try:
            yield from _sent(pool, members, blocks, stop)
        finally:
            stop.set()


def _sent(
    executor: futures.Executor, members: Members, blocks: list[range], stop: threading.Event | None
) -> Iterator[tuple[range, Values]]:
    waiting = iter(blocks)
    out: dict[futures.Future[Values], range] = {}
    try:
        while True:
            for block in itertools.islice(waiting, _IN_FLIGHT - len(out)):
                out[executor.submit(train_block, members, block, stop)] = block
            if not out:
                return
            for future in futures.wait(out, 0.25, futures.FIRST_COMPLETED).done:
                yield out.pop(future), future.result()
    finally:
        for future in out:
            future.cancel()


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
