"""Make sense of what one thread records. Its lines are these, with tabs between the fields:

thread   number  pid  namespace  variables...
library  path  version  has_wide_integers  (name  value)...      numbered from 0
python   (file  line  function)...                         numbered from 0, together with
native   (module  modified_ns  offset)...
call     symbol  routine  library  stack  threads  (name  value)...  [sight ...]      numbered from 0: a kind of call
printed  stamp  stack  flags  text
"""

import os
from array import array
from bisect import bisect_left
from collections import defaultdict, deque
from enum import IntFlag
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, Protocol

from mkltrace.arrays import from_bytes, take
from mkltrace.model.batch import IntArray
from mkltrace.model.shape import Context
from mkltrace.model.sight import Sight
from mkltrace.model.trace import CallKind
from mkltrace.routines.libraries import library_in
from mkltrace.tracer.libraries import Library, traced_library
from mkltrace.tracer.rank_variables import rank_in
from mkltrace.tracer.segments import SegmentReader, as_text, as_variables, unescaped
from mkltrace.tracer.shapes import read_call
from mkltrace.tracer.sights import split_off_sight
from mkltrace.tracer.sites import Place, Sites

# A thread with fewer records at hand reads on. Else each of thousands of threads would end a round of its own.
_FEW_RECORDS = 1024
_STATE, _THREAD_COUNT = 0, 17  # in /proc/PID/stat, after the name


class Calls(NamedTuple):
    kind_numbers: IntArray
    starts_ns: IntArray
    times_ns: IntArray

    def followed_by(self, later: "Calls") -> "Calls":
        if not self.kind_numbers:
            return later
        return Calls._make(from_bytes(b"".join(columns)) for columns in zip(self, later))

    def split_at(self, index: int) -> tuple["Calls", "Calls"]:
        return Calls._make(column[:index] for column in self), Calls._make(column[index:] for column in self)


NO_CALLS = Calls._make([from_bytes(b"")] * 3)


class LineFlag(IntFlag):
    """What c/printing.c tells of a line."""

    HAS_LIBRARY = 1  # its process had loaded a BLAS
    IS_PRINTED = 2  # to the stdout of its process; `mkltrace.region` gives its markers to the tracer alone
    IS_PRINTED_TO_RUN = 4  # and that stdout is the one which `run` reads
    MAY_BE_LATE = 8  # it had waited in a buffer that the tracer cannot look into


class Printed(NamedTuple):
    """Whole lines of the program's output, or of MKL's log."""

    stamp_ns: int
    text: bytes | memoryview
    context: Context  # of its thread; for a line of MKL's, with the site
    rank: int | None
    flags: int
    is_log_output: bool  # a library's log lines, as opposed to the program's markers


class Listener(Protocol):
    def add_library(self, library: Library, pid: int | None) -> None: ...

    def add_kind(self, kind: CallKind, library: Library, symbol: str, is_in_table: bool) -> int:
        """Return its number in the whole trace."""


class TracedThread:
    """The records of one thread, in the order of time. It reads ahead by at most one segment."""

    def __init__(self, segments: SegmentReader, sites: Sites, listener: Listener) -> None:
        self.segments = segments
        self.has_ended = False
        self._sites = sites
        self._listener = listener
        self._calls = NO_CALLS
        self._printed: deque[Printed] = deque()

        self._context = Context(device="CPU")
        self._rank: int | None = None
        self._shares_our_pids = False
        self._libraries: list[Library] = []
        self._stack_lines: list[bytes] = []
        self._contexts: dict[tuple[bytes, ...], Context] = {}  # many shapes share one
        self._kind_numbers = array("q")  # in the whole trace, by this thread's own

    @property
    def has_more(self) -> bool:
        return bool(self._calls.kind_numbers or self._printed)

    @property
    def next_stamp_ns(self) -> int:
        """The time of its first record at hand, if it `has_more`."""
        return min([*self._calls.starts_ns[:1], *(line.stamp_ns for line in islice(self._printed, 1))])

    @property
    def process(self) -> int | None:
        """The id of its process, if that is known and means the same in our /proc."""
        return self._context.process if self._shares_our_pids else None

    def read_up_to(self, clock_ns: int, is_over: bool) -> int:
        """Return the time before which all of its records are at hand. That is earlier if it has much to read.

        `is_over` says that it will write no more, or that this is the last reading.
        """
        while len(self._calls.kind_numbers) + len(self._printed) < _FEW_RECORDS and not self.has_ended:
            portion = self.segments.read(is_over)
            for line in portion.text.split(b"\n")[:-1]:
                self._read_line(line)
            kind_numbers = take(memoryview(self._kind_numbers), from_bytes(portion.kind_numbers))
            calls = Calls(kind_numbers, from_bytes(portion.starts_ns), from_bytes(portion.times_ns))
            self._calls = self._calls.followed_by(calls)
            if portion.is_caught_up:
                self.has_ended = is_over
                return clock_ns
        if self.has_ended:
            return clock_ns
        last_call_ns = self._calls.starts_ns[-1] if self._calls.starts_ns else 0
        last_line_ns = self._printed[-1].stamp_ns if self._printed else 0
        return min(clock_ns, max(last_call_ns, last_line_ns) + 1)

    def take_before(self, stamp_ns: int) -> tuple[Calls, list[Printed]]:
        calls, self._calls = self._calls.split_at(bisect_left(self._calls.starts_ns, stamp_ns))
        printed = []
        while self._printed and self._printed[0].stamp_ns < stamp_ns:
            printed.append(self._printed.popleft())
        return calls, printed

    def open_call(self) -> tuple[int, int] | None:
        """Return the kind, by its number in the whole trace, and the start of the call that is under way."""
        call = None if self.has_ended else self.segments.open_call()
        if call is None or call[0] >= len(self._kind_numbers):  # a first call, which began after the last reading
            return None
        return self._kind_numbers[call[0]], call[1]

    def first_marker_after(self, stamp_ns: int) -> int | None:
        """Return the stamp of the next line that may be a marker, which is any line but MKL's."""
        stamps_ns = (line.stamp_ns for line in self._printed if not line.is_log_output)
        return next((each for each in stamps_ns if each > stamp_ns), None)

    def _read_line(self, line: bytes) -> None:
        keyword, *fields = line.split(b"\t")
        if keyword == b"call":
            self._read_kind(*fields)
        elif keyword == b"printed":
            self._read_printed(*fields)
        elif keyword == b"library":
            self._read_library(*fields)
        elif keyword == b"thread":
            self._read_introduction(*fields)
        elif keyword in (b"python", b"native"):
            self._stack_lines.append(line)

    def _read_introduction(self, number: bytes, pid: bytes, namespace: bytes, *variables: bytes) -> None:
        self._context = self._context._replace(thread=int(number), process=int(pid))
        rank = rank_in(as_variables(list(variables)))
        self._rank = rank_in(os.environ) if rank is None else rank  # a child with its own environment has ours
        self._shares_our_pids = int(namespace) == _our_pid_namespace()

    def _read_library(self, path: bytes, version: bytes, has_wide_integers: bytes, *details: bytes) -> None:
        library = traced_library(as_text(path), as_text(version), has_wide_integers == b"1", as_variables([*details]))
        self._libraries.append(library)
        self._listener.add_library(library, self._context.process)

    def _read_kind(self, symbol: bytes, routine: bytes, *fields: bytes) -> None:
        where = fields[:3]
        arguments, sight = split_off_sight(fields[3:])
        values = defaultdict(list)
        for name, number in zip(arguments[::2], arguments[1::2]):
            values[name.decode()].append(int(number))
        library = self._libraries[int(where[0])]
        was_written_for_mkl = library.is_mkl and not library.reach  # a switch changes no routine's name
        call = read_call(symbol.decode(), routine.decode(), values, was_written_for_mkl)

        if where not in self._contexts:
            self._contexts[where] = self._context_of_call(*map(int, where))
        context = self._contexts[where]
        if call.info or sight:
            context = _with_outcome(context, call.info, sight)
        if call.planner:
            context = context._replace(planner=call.planner)
        kind = CallKind(call.shape, context, self._rank)
        self._kind_numbers.append(self._listener.add_kind(kind, library, symbol.decode(), is_in_table=bool(routine)))

    def _context_of_call(self, library_number: int, stack_number: int, threads: int) -> Context:
        library = self._libraries[library_number]
        context = self._context_at(self._sites.place_of(self._stack_lines[stack_number], False))
        release = library.banner.version
        context = context._replace(library=library_in(release), implementation=release, isa=library.banner.isa)
        return context._replace(threads=threads or library.threads, cnr=library.cnr)

    def _read_printed(self, stamp_ns: bytes, stack_number: bytes, flags: bytes, text: bytes) -> None:
        context, is_of_mkl = self._context, int(stack_number) >= 0
        if is_of_mkl:
            context = self._context_at(self._sites.place_of(self._stack_lines[int(stack_number)], True))
        self._printed.append(Printed(int(stamp_ns), unescaped(text), context, self._rank, int(flags), is_of_mkl))

    def _context_at(self, place: Place) -> Context:
        return self._context._replace(site=place.site, function=place.function, stack=place.stack)


@lru_cache(maxsize=1 << 12)  # so that many shapes share these too
def _with_outcome(context: Context, info: int | None, sight: Sight | None) -> Context:
    return context._replace(info=info or None, sight=sight)


def _our_pid_namespace() -> int | None:
    try:
        return os.stat("/proc/self/ns/pid").st_ino
    except OSError:
        return None


def is_running(process: int) -> bool:
    """Tell whether a process is running. A zombie is not, unless it still has threads."""
    try:
        with open(f"/proc/{process}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return fields[_STATE] != b"Z" or int(fields[_THREAD_COUNT]) > 1
