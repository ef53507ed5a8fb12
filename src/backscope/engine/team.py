"""The threads that help with a run's large steps, for as long as that is faster.

The result is the same to the last bit with any number of them, so a clock may decide.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from backscope.arrays import Ints, Values, aligned_zeros
from backscope.engine import sharing
from backscope.engine.layout import Plan
from backscope.threads import free_cores

_SLOT_NUMBERS = 250_000  # in all the slots, unless one for each thread is more
_WORTH_IT = 1.1  # times the pace of one thread
_SLOWING = 0.9  # the pace alone is the best that was seen, which fades by this much each time
_FIRST_REST, _LONGEST_REST = 1, 128  # slices alone, after one in which the team was no faster

Work = Callable[[sharing.Place, Ints, int], None]  # a kernel, given a place, a clock and a budget
_working = threading.Lock()  # one team at a time, since each would take all the cores


class Team:
    """It belongs to one machine, whose `numbers` it is given."""

    def __init__(self, plan: Plan, numbers: Values) -> None:
        self._plan, self._numbers = plan, numbers
        self.alone: sharing.Place = 0, sharing.new_board(1), numbers, numbers[None, :0]
        self._pool: ThreadPoolExecutor | None = None
        self._rooms: list[Values] = []  # for each thread's signals
        self._pace_alone, self._rest, self._next_rest = 0.0, _FIRST_REST, _FIRST_REST

    @contextlib.contextmanager
    def on_call(self) -> Iterator[None]:
        """Threads start when they are first needed, and end here, so none is lost to a fork."""
        chunks = -(-self._plan.batch // self._plan.chunk)
        threads = min(free_cores(), chunks) if self._plan.shared else 1
        if threads == 1 or not _working.acquire(blocking=False):
            yield
            return
        try:
            with ThreadPoolExecutor(threads - 1) as self._pool:
                self._threads = threads
                yield
        finally:
            self._pool = None
            _working.release()

    def do(self, work: Work, clock: Ints, chunks: int, rows_done: Callable[[], int]) -> None:
        """About so many `chunks` of the work: together, or alone."""
        if self._pool is None:
            return work(self.alone, clock, chunks)
        before, began = rows_done(), time.perf_counter()
        if self._rest:
            work(self.alone, clock, chunks)
        else:
            self._together(self._pool, work, clock, chunks)
        if (rows := rows_done() - before) >= chunks * self._plan.chunk / 4:
            self._judge(rows / (time.perf_counter() - began))

    def _together(self, pool: ThreadPoolExecutor, work: Work, clock: Ints, chunks: int) -> None:
        if len(self._rooms) != self._threads:
            self._make_room()
        board, rounds = sharing.new_board(self._threads), -(-chunks // len(self._slots))
        try:
            for rank in range(1, self._threads):
                pool.submit(work, (rank, board, self._rooms[rank], self._slots), clock.copy(), rounds)
            work((0, board, self._numbers, self._slots), clock, rounds)
        finally:
            sharing.dismiss(board)

    def _make_room(self) -> None:
        plan, kind, threads = self._plan, self._numbers.dtype, self._threads
        self._rooms = [self._numbers, *(aligned_zeros((plan.size,), kind) for _ in range(1, threads))]
        each = max(1, _SLOT_NUMBERS // (plan.parameters * threads))
        slots = min(each * threads, -(-plan.batch // plan.chunk))
        self._slots = aligned_zeros((slots, plan.parameters // 16 * 16 + 16), kind)

    def _judge(self, pace: float) -> None:
        """Where the cores are busy or far apart, the team is tried ever less often."""
        if self._rest:
            self._pace_alone, self._rest = max(pace, _SLOWING * self._pace_alone), self._rest - 1
        elif pace >= _WORTH_IT * self._pace_alone:
            self._next_rest = max(_FIRST_REST, self._next_rest // 2)
        else:
            self._rest, self._next_rest = self._next_rest, min(4 * self._next_rest, _LONGEST_REST)
