"""The unit of a sweep's work: a stretch of members goes out, and a summary comes back."""

import functools
import importlib.metadata
import math
import pickle
import secrets
from collections.abc import Iterator

import numpy as np

from backscope.arrays import Values
from backscope.errors import InputError
from backscope.sweeps.measures import Asked
from backscope.sweeps.members import Members
from backscope.sweeps.summaries import crowd_of, train_block
from backscope.training import checkpoints
from backscope.training.cost import step_work

_BLOCK_WORK = 4e9  # multiplications, about a quarter of a second
_FEWEST_BLOCKS = 16  # so that small sweeps still keep every core busy
_MOST_MEMBERS, _MOST_RECORDED = 4_096, 1_000_000  # in a block


def blocks_of(members: Members, asked: Asked) -> Iterator[range]:
    """The same cuts whatever the number of workers, so that a resumed sweep can reuse them."""
    size, alike = members.family_size, members.apart.keys() - {"sample"}
    lengths = [_length(members, asked, first) for first in members.firsts(alike)]
    by_shape = np.reshape(lengths, members.dimensions_of(alike))
    by_family = np.broadcast_to(by_shape, members.dimensions_of(members.apart)).ravel().tolist()
    for family, length in zip(range(0, len(members), size), by_family, strict=True):
        for first in range(family, family + size, length):
            yield range(first, min(first + length, family + size))


def _length(members: Members, asked: Asked, index: int) -> int:
    task, (_, lanes) = members.family(index), crowd_of(members, index) or (1, 1)
    work = step_work(task) * max(checkpoints.last_step(task), 1)
    recorded = len(asked.measures) * len(asked.steps) or 1
    most = _BLOCK_WORK / work, len(members) / _FEWEST_BLOCKS, _MOST_RECORDED / recorded
    return lanes if asked.settles else math.ceil(min(*most, _MOST_MEMBERS) / lanes) * lanes


def packed(members: Members, asked: Asked) -> tuple[str, bytes, str]:
    """A sweep for another process. As bytes it is pickled once, and no executor looks inside.

    Dask takes calls with equal arguments for one task, so a repeated sweep would inherit the
    cancellations of an interrupted one. The random ticket tells them apart.
    """
    import cloudpickle  # it takes the user's own measures along, lambdas included

    return version(), cloudpickle.dumps((members, asked)), secrets.token_hex(8)


def train_parcel(parcel: tuple[str, bytes, str], block: range) -> Values:
    sender, pickled, _ = parcel
    if sender != version():
        raise InputError(
            f"A worker has Backscope {version()}, but this is {sender}; install the same on all."
        )
    members, asked = _unpacked(pickled)
    return train_block(members, asked, block)


_unpacked = functools.lru_cache(maxsize=1)(pickle.loads)  # a worker prepares the data only once


@functools.cache
def version() -> str:
    return importlib.metadata.version("backscope")
