"""The threads that help with a run's large steps, for as long as that is faster.

The result is the same to the last bit with any number of them, so a clock may decide.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from backscope.arrays import Ints, Values, aligned_zeros
from backscope.engine import sharing
from backscope.engine.layout import Plan
from backscope.engine.planning import CACHE_LINE, most_threads, rounded_up
from backscope.threads import free_cores

_SLOT_NUMBERS = 250_000  # in all the slots, unless one for each thread is more
_WORTH_IT = 1.1  # times the pace of one thread
_FADING = 0.95  # the pace alone is the best that was seen, less this much with each turn since
_LONGEST_REST, _LONGER = 256, 4  # turns alone; each try of the team that fails makes a rest longer
# A turn alone is this many times shorter, so that measuring its pace costs little. It still has
# chunks enough to take in the update.
_SHORT_TURN, _FEWEST_CHUNKS = 6, 4

Work = Callable[[sharing.Place, Ints, int], None]  # a kernel, given a place, a clock and a budget
_working = threading.Lock()  # one team at a time, since each would take all the cores


class Team:
    """It belongs to one machine, whose `numbers` it is given."""

    def __init__(self, plan: Plan, numbers: Values) -> None:
        self._plan, self._rooms = plan, [numbers]  # each thread's, for its signals
        self._slots = numbers[None, :0]
        self.alone: sharing.Place = 0, sharing.new_board(1), numbers, self._slots
        self._pool: ThreadPoolExecutor | None = None
        self._pace_alone, self._rest, self._next_rest = 0.0, 1, 1

    @contextlib.contextmanager
    def on_call(self) -> Iterator[None]:
        """Threads start when they are first needed, and end here, so none is lost to a fork."""
        plan = self._plan
        threads = min(free_cores(), most_threads(plan.parameters, plan.batch))
        if threads == 1 or not _working.acquire(blocking=False):
            yield
            return
        try:
            if len(self._rooms) != threads:
                self._make_room(threads)
            with ThreadPoolExecutor(threads - 1) as self._pool:
                yield
        finally:
            self._pool = None
            _working.release()

    def take_turn(self, work: Work, clock: Ints, chunks: int, rows_done: Callable[[], int]) -> None:
        """Do about so many `chunks` of the work, together or alone, and see how fast that was."""
        if self._pool is None:
            work(self.alone, clock, chunks)
            return
        short = max(chunks // _SHORT_TURN, _FEWEST_CHUNKS)
        before, began = rows_done(), time.perf_counter()
        if self._rest:
            work(self.alone, clock, short)
        else:
            self._together(self._pool, work, clock, -(-chunks // len(self._slots)))
        if (rows := rows_done() - before) >= min(short, chunks) * self._plan.chunk / 2:
            self._judge(rows / (time.perf_counter() - began))

    def _together(self, pool: ThreadPoolExecutor, work: Work, clock: Ints, rounds: int) -> None:
        board = sharing.new_board(len(self._rooms))
        own, *others = ((rank, board, room, self._slots) for rank, room in enumerate(self._rooms))
        try:
            for place in others:
                pool.submit(work, place, clock.copy(), rounds)
            work(own, clock, rounds)
        finally:
            sharing.dismiss(board)

    def _make_room(self, threads: int) -> None:
        plan, kind = self._plan, self._slots.dtype
        self._rooms[1:] = (aligned_zeros((plan.size,), kind) for _ in range(1, threads))
        each = max(1, _SLOT_NUMBERS // (plan.parameters * threads))
        slots = min(each * threads, -(-plan.batch // plan.chunk))
        self._slots = aligned_zeros((slots, rounded_up(plan.parameters + 1, CACHE_LINE)), kind)

    def _judge(self, pace: float) -> None:
        """Where the cores are busy or far apart, the team is tried ever less often."""
        if self._rest:
            self._pace_alone, self._rest = max(pace, _FADING * self._pace_alone), self._rest - 1
        elif pace >= _WORTH_IT * self._pace_alone:
            self._next_rest = max(1, self._next_rest // 2)
        else:
            self._rest = self._next_rest
            self._next_rest = min(_LONGER * self._next_rest, _LONGEST_REST)
