"""Work on the items of one stream in several threads, and get the results in order."""

import os
from collections.abc import Callable, Generator, Iterator
from queue import SimpleQueue
from threading import Event, Lock, Semaphore, Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_DEFAULT_JOBS = 8  # login nodes are shared, and one stream feeds no more
_AHEAD = 64  # results that may wait for the caller


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_DEFAULT_JOBS)


def ordered_map(function: Callable[[Item], Result], items: Iterator[Item], jobs: int) -> Generator[Result, None, None]:
    """Like `map`. The threads take turns to produce an item, so one decompresses while another scans.

    `Executor.map` would drain the stream at once, and would hand each chunk to another core's cache.
    """
    if jobs == 1:
        yield from map(function, items)
        return
    slots: SimpleQueue[SimpleQueue[tuple[Any, BaseException | None]]] = SimpleQueue()
    turn, room, closed = Lock(), Semaphore(_AHEAD), Event()

    def work() -> None:
        while room.acquire() and not closed.is_set():
            slot: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
            try:
                with turn:
                    slots.put(slot)
                    item = next(items)
                slot.put((function(item), None))
            except BaseException as error:  # StopIteration too: it marks the end
                slot.put((None, error))
                return

    for _ in range(jobs):
        Thread(target=work, daemon=True).start()  # a daemon, as it may be left waiting on a pipe
    try:
        while True:
            result, error = slots.get().get()
            if isinstance(error, StopIteration):
                return
            if error:
                raise error
            room.release()
            yield result
    finally:
        closed.set()
        room.release(jobs)
