"""How the threads of a team share the work of a step.

All of them run the same loop, and so pass through the same numbered phases. A phase has a part for
each thread. The leader opens it, does its own part and then any that nobody has claimed, and waits
only for parts that are under way. So a helper that is late or absent holds nobody up.
"""

from typing import NamedTuple

import numpy as np

from backscope.arrays import Ints, Values
from backscope.compiler import atomics
from backscope.compiler.compiling import inlined

NO_PART = -1
_LINE = 16  # numbers that are this far apart do not share a cache line
_CLAIMED, _DONE = 0, _LINE  # for each part, the last phase in which it was; the leader's is opened
_ROW = 2 * _LINE

# A thread's rank, from the leader's 0; the board; its memory for signals; and the slots, which
# hold a chunk's pulls and then its squared error.
Place = tuple[int, Ints, Values, Values]


class Seat(NamedTuple):
    rank: int
    threads: int
    board: Ints


def new_board(threads: int) -> Ints:
    return np.zeros(threads * _ROW, np.int64)


def dismiss(board: Ints) -> None:
    """Claim every part and then open every phase, so that the helpers run through their loops."""
    board[_ROW + _CLAIMED :: _ROW] = np.iinfo(np.int64).max
    board[_CLAIMED] = np.iinfo(np.int64).max


@inlined
def seat_at(rank: int, board: Ints, shared: int) -> Seat:
    """Written so that a plan that is never `shared`, as a constant, leaves no trace of a team."""
    return Seat(rank if shared else 0, len(board) // _ROW if shared else 1, board)


@inlined
def first_part(seat: Seat, phase: int) -> int:
    rank, threads, board = seat
    if rank == 0:
        if threads > 1:
            atomics.write(board, _CLAIMED, phase)
        return 0
    _wait(board, _CLAIMED, phase)
    return rank if atomics.raise_to(board, rank * _ROW + _CLAIMED, phase) else NO_PART


@inlined
def next_part(seat: Seat, phase: int, done: int) -> int:
    """When this gives the leader no part, the whole phase is over."""
    rank, threads, board = seat
    if done > 0:
        atomics.write(board, done * _ROW + _DONE, phase)
    if rank > 0:
        return NO_PART
    for part in range(done + 1, threads):
        if atomics.raise_to(board, part * _ROW + _CLAIMED, phase):
            return part
    for part in range(1, threads):
        _wait(board, part * _ROW + _DONE, phase)
    return NO_PART


@inlined
def stretch(count: int, part: int, threads: int) -> tuple[int, int]:
    """The first of `count` things that falls to this part, and the first that does not."""
    if threads == 1:
        return 0, count
    return -(-count * part // threads), -(-count * (part + 1) // threads)


@inlined
def _wait(board: Ints, index: int, phase: int) -> None:
    while atomics.read(board, index) < phase:
        atomics.pause()
