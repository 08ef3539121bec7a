"""Work on the items of one iterator in several threads, and get the results in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from functools import partial
from threading import Condition, Thread
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_DEFAULT_JOBS = 8  # login nodes are shared, and one input feeds no more
_MAX_AHEAD_BYTES = 24 << 20  # of results; scanning goes on while the caller interprets a burst of new texts


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_DEFAULT_JOBS)


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterator[Item],
    jobs: int,
    size_of: Callable[[Result], int],
    patience_s: float | None = None,
    meanwhile: Callable[[], object] | None = None,
) -> Generator[Result | None, None, None]:
    """Yield `function(item)` for each item in order, using up to `jobs` threads. Each wait of `patience_s` gives None.

    The caller is one of the threads, and works on an item whenever its next result is not ready. But the first time
    that it has caught up with the others, it calls `meanwhile`.

    To produce an item (to decompress, or to read a pipe) is serial, so a free worker does that before all else. The
    caller never does, as it could block while results are ready. `Executor.map` would drain the items at once.
    """
    work = _Work(function, items, size_of, max_waiting=jobs + 1)
    try:
        has_workers = _start_threads(work.run, jobs - 1) > 0
        yield from work.results(patience_s, meanwhile) if has_workers else map(function, items)
    finally:
        work.close()


def _start_threads(target: Callable[[], None], count: int) -> int:
    """Start the threads and return their number, which under a login node's limits may be less than `count`."""
    for started in range(count):
        try:
            Thread(target=target, daemon=True).start()  # a daemon, as it may be left waiting on a pipe
        except RuntimeError:
            return started
    return count


class _Task(Generic[Result]):
    """The slot into which a thread puts one item's result."""

    outcome: tuple[Result, int] | BaseException | None = None  # a result comes with its size


class _Work(Generic[Item, Result]):
    def __init__(
        self,
        function: Callable[[Item], Result],
        items: Iterator[Item],
        size_of: Callable[[Result], int],
        max_waiting: int,
    ) -> None:
        self._function = function
        self._items = items
        self._size_of = size_of
        self._max_waiting = max_waiting
        self._pid = os.getpid()

        self._change = Condition()  # guards all below
        self._tasks: deque[_Task[Result]] = deque()  # in the order of the items
        self._waiting: deque[tuple[Item, _Task[Result]]] = deque()  # for a thread
        self._may_produce = True  # no thread is doing so, and the items have not ended
        self._ahead_bytes = 0
        self._closed = False

    def run(self) -> None:
        while step := self._next_step():
            step()
            del step  # it holds an item, and the next may be long in coming

    def results(self, patience_s: float | None, meanwhile: Callable[[], object] | None) -> Iterator[Result | None]:
        while True:
            outcome = self._next_outcome(patience_s)
            if outcome is None:
                yield None
                continue
            if isinstance(outcome, StopIteration):
                return
            if isinstance(outcome, BaseException):
                raise outcome
            result, size = outcome
            with self._change:
                self._ahead_bytes -= size
                self._change.notify_all()
            yield result
            if meanwhile and not self._ahead_bytes:
                meanwhile()
                meanwhile = None

    def close(self) -> None:
        if os.getpid() != self._pid:  # a fork has none of the threads, and one of them may have held the lock
            return
        with self._change:
            self._closed = True
            self._change.notify_all()

    def _next_step(self) -> Callable[[], None] | None:
        """Wait until a worker thread has something to do, and return that. It is None once the work is closed."""
        with self._change:
            while not self._closed:
                if self._may_produce and len(self._waiting) < self._max_waiting and self._has_room():
                    self._may_produce = False
                    return self._produce
                if self._can_work():
                    return partial(self._work_on, *self._waiting.popleft())
                self._change.wait()
            return None

    def _next_outcome(self, patience_s: float | None) -> tuple[Result, int] | BaseException | None:
        """Return the next result or error, working on items meanwhile.

        This cannot deadlock: items start in order, so while the first one waits no result is ahead, and there is room.
        """
        while True:
            with self._change:
                if not self._change.wait_for(lambda: self._first_outcome() is not None or self._can_work(), patience_s):
                    return None
                if (outcome := self._first_outcome()) is not None:
                    self._tasks.popleft().outcome = None  # an error leads back to it, and cycles are never freed
                    return outcome
                item, task = self._waiting.popleft()
                self._change.notify_all()
            self._work_on(item, task)

    def _first_outcome(self) -> tuple[Result, int] | BaseException | None:
        return self._tasks[0].outcome if self._tasks else None

    def _has_room(self) -> bool:
        return self._ahead_bytes < _MAX_AHEAD_BYTES

    def _can_work(self) -> bool:
        return bool(self._waiting) and self._has_room()

    def _produce(self) -> None:
        task: _Task[Result] = _Task()
        try:
            item = next(self._items)
        except BaseException as error:  # StopIteration too: it marks the end
            task.outcome = error
        with self._change:
            self._tasks.append(task)
            if task.outcome is None:
                self._waiting.append((item, task))
                self._may_produce = True
            self._change.notify_all()

    def _work_on(self, item: Item, task: _Task[Result]) -> None:
        outcome: tuple[Result, int] | BaseException
        try:
            result = self._function(item)
            size = self._size_of(result)
            outcome = result, size
        except Exception as error:  # Ctrl-C must not wait for this item's turn
            outcome, size = error, 0
        with self._change:
            task.outcome = outcome
            self._ahead_bytes += size
            self._change.notify_all()
