"""Work on the items of one stream in several threads, and get the results in order."""

import os
from collections.abc import Callable, Generator, Iterator
from queue import SimpleQueue
from threading import Condition, Lock, Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_DEFAULT_JOBS = 8  # login nodes are shared, and one stream feeds no more
_AHEAD_BYTES = 32 << 20  # of results; scanning goes on while the caller interprets a burst of new texts

_Slot = SimpleQueue[tuple[Any, int, BaseException | None]]


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_DEFAULT_JOBS)


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterator[Item],
    jobs: int,
    size_of: Callable[[Result], int],
    may_block: bool,
) -> Generator[Result, None, None]:
    """Like `map`. The threads take turns to produce an item, so one decompresses while another scans.

    `Executor.map` would drain the stream at once, and would hand each chunk to another core's cache.
    The caller is one of the threads while it has no result, unless an item may be long in coming.
    """
    if jobs == 1:
        yield from map(function, items)
        return
    slots: SimpleQueue[_Slot] = SimpleQueue()
    turn, room = Lock(), Condition()
    waiting_bytes, closed = 0, False

    def step() -> bool:
        nonlocal waiting_bytes
        slot: _Slot = SimpleQueue()
        try:
            with turn:
                slots.put(slot)
                item = next(items)
            result = function(item)
        except BaseException as error:  # StopIteration too: it marks the end
            slot.put((None, 0, error))
            return False
        with room:
            waiting_bytes += (size := size_of(result))
        slot.put((result, size, None))
        return True

    def work() -> None:
        while not closed and step():
            with room:
                while waiting_bytes >= _AHEAD_BYTES and not closed:
                    room.wait()

    for _ in range(jobs if may_block else jobs - 1):
        Thread(target=work, daemon=True).start()  # a daemon, as it may be left waiting on a pipe
    try:
        while True:
            slot = slots.get()
            while not may_block and slot.empty() and waiting_bytes < _AHEAD_BYTES and step():
                pass
            result, size, error = slot.get()
            if isinstance(error, StopIteration):
                return
            if error:
                raise error
            with room:
                waiting_bytes -= size
                room.notify_all()
            yield result
    finally:
        with room:
            closed = True
            room.notify_all()
