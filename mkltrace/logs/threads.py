"""Work on the items of one iterator in several threads, and get the results in order."""

import os
from collections.abc import Callable, Generator, Iterator
from queue import SimpleQueue
from threading import Condition, Lock, Thread
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_DEFAULT_JOBS = 8  # login nodes are shared, and one input feeds no more
_MAX_AHEAD_BYTES = 16 << 20  # of results; scanning goes on while the caller interprets a burst of new texts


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

    `Executor.map` would drain the items at once, and would hand each chunk to another core's cache.
    The caller is one of the threads while it has no result, unless an item may be long in coming.
    """
    if jobs == 1:
        yield from map(function, items)
        return
    work = _Work(function, items, size_of)
    for _ in range(jobs if may_block else jobs - 1):
        Thread(target=work.run, daemon=True).start()  # a daemon, as it may be left waiting on a pipe
    try:
        yield from work.results(helping=not may_block)
    finally:
        work.close()


class _Work(Generic[Item, Result]):
    """Each item gets a mailbox for its result. The mailboxes queue up in the order of the items."""

    def __init__(self, function: Callable[[Item], Result], items: Iterator[Item], size_of: Callable[[Result], int]):
        self._function = function
        self._items = items
        self._size_of = size_of
        self._mailboxes: SimpleQueue[SimpleQueue[tuple[Result, int] | BaseException]] = SimpleQueue()
        self._turn = Lock()  # to take the next item
        self._room = Condition()  # guards the two below
        self._ahead_bytes = 0
        self._closed = False

    def run(self) -> None:
        while not self._closed and self._work_on_next_item():
            with self._room:
                self._room.wait_for(lambda: self._has_room() or self._closed)

    def results(self, helping: bool) -> Iterator[Result]:
        while True:
            mailbox = self._mailboxes.get()
            while helping and mailbox.empty() and self._has_room():
                if not self._work_on_next_item():
                    break
            outcome = mailbox.get()
            if isinstance(outcome, StopIteration):
                return
            if isinstance(outcome, BaseException):
                raise outcome
            result, size = outcome
            with self._room:
                self._ahead_bytes -= size
                self._room.notify_all()
            yield result

    def close(self) -> None:
        with self._room:
            self._closed = True
            self._room.notify_all()

    def _has_room(self) -> bool:
        return self._ahead_bytes < _MAX_AHEAD_BYTES

    def _work_on_next_item(self) -> bool:
        """False after the last item, and after an error."""
        mailbox: SimpleQueue[tuple[Result, int] | BaseException] = SimpleQueue()
        try:
            with self._turn:
                self._mailboxes.put(mailbox)
                item = next(self._items)
            result = self._function(item)
        except BaseException as error:  # StopIteration too: it marks the end
            mailbox.put(error)
            return False
        size = self._size_of(result)
        with self._room:
            self._ahead_bytes += size
        mailbox.put((result, size))
        return True
