"""Find the calls that began while the idle threads of another library were spinning on the cores that they needed."""

from array import array
from collections.abc import Callable
from itertools import compress, count
from typing import NamedTuple

from mkltrace.model.trace import CallKind
from mkltrace.routines.thread_pools import has_work_for_threads
from mkltrace.tracer.libraries import Library
from mkltrace.tracer.threads import Calls

_LEAST_TURNS = 3  # a program that only goes from one phase to the next has fewer
_OPENMP = "OpenMP"  # libraries that use it mostly share one runtime, and with that its threads


class _Pool(NamedTuple):
    """A library's threads, as its latest call left them."""

    name: str
    file: str | None
    idle_threads: int
    spins_until_ns: int


class _Caller:
    def __init__(self) -> None:
        self.latest: _Pool | None = None
        self.former: _Pool | None = None  # the latest but another
        self.turns = 0


class Rivals:
    def __init__(self, number_for: Callable[[CallKind], int]) -> None:
        self._number_for = number_for
        self._threaded: dict[int, tuple[CallKind, Library]] = {}  # by the number of a kind
        self._pool_names: set[str] = set()
        self._callers: dict[tuple[int | None, int | None], _Caller] = {}  # by process and thread
        self._rivalled_numbers: dict[tuple[int, str | None], int] = {}

    def add_kind(self, number: int, kind: CallKind, library: Library) -> None:
        if (kind.context.threads or 0) > 1 and has_work_for_threads(kind.shape):
            self._threaded[number] = kind, library
            self._pool_names.add(_pool_name(library))

    def marked(self, calls: Calls) -> Calls:
        """Return these calls of one thread, of which those that had a rival are of a kind that names it."""
        if len(self._pool_names) < 2:
            return calls
        numbers = array("q", calls.kind_numbers.tobytes())
        for index in compress(count(), map(self._threaded.__contains__, calls.kind_numbers)):
            numbers[index] = self._number_of_call(numbers[index], calls.starts_ns[index], calls.times_ns[index])
        return calls._replace(kind_numbers=memoryview(numbers))

    def _number_of_call(self, number: int, start_ns: int, time_ns: int) -> int:
        kind, library = self._threaded[number]
        threads = kind.context.threads or 1
        caller = self._callers.setdefault((kind.context.process, kind.context.thread), _Caller())
        pool = _Pool(_pool_name(library), library.banner.file, threads - 1, start_ns + time_ns + library.spin_ns)
        if caller.latest and caller.latest.name != pool.name:
            caller.former = caller.latest
            caller.turns += 1
        caller.latest = pool

        rival = caller.former
        if not rival or caller.turns < _LEAST_TURNS or start_ns >= rival.spins_until_ns:
            return number
        if not library.banner.cores or threads + rival.idle_threads <= library.banner.cores:
            return number
        if (number, rival.file) not in self._rivalled_numbers:
            context = kind.context._replace(rival=rival.file)
            self._rivalled_numbers[number, rival.file] = self._number_for(kind._replace(context=context))
        return self._rivalled_numbers[number, rival.file]


def _pool_name(library: Library) -> str:
    banner = library.banner
    return banner.file if banner.file and banner.threading == "pthreads" else _OPENMP
