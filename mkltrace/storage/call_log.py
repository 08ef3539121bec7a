"""The tracer's log, which keeps every call. docs/formats.md describes it.

MKLTRACE_CALLS 1
{"kind": 0, "name": "DDOT", "library": "mkl", "args": {"n": 4, "incx": 1, "incy": 1}, "site": "fit.py:7", ...}
0 81234567 212
{"event": "begin", "name": "solve", ...}
{"end_ns": 95000000}
"""

import json
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain

from mkltrace.errors import InputError
from mkltrace.files.content import CALL_LOG_START
from mkltrace.model.events import Event, SeenBy
from mkltrace.model.profile import TRACER
from mkltrace.model.trace import CallKind, TraceChunk
from mkltrace.storage.checked import DAMAGE_ERRORS, Row, Stack, as_context, as_count, as_shape, as_stack, optional_count
from mkltrace.storage.events import as_event, event_row
from mkltrace.storage.save import context_row, identity_row

_VERSION = 1
_CALL_LINES = re.compile(rb"(?:\d{1,18} \d{1,18} (?:\d{1,18}|-1)[ \r]*\n){1,10000}")  # kind, start and time
_NO_NEWS = SeenBy(TRACER)  # stands for a line that tells nothing, so that the next has its right number


class CallLogWriter:
    def __init__(self) -> None:
        self._heading = CALL_LOG_START.decode() + f"{_VERSION}\n"
        self._kind_count = 0
        self._stack_indexes: dict[Stack, int] = {}

    def encode(self, chunk: TraceChunk) -> bytes:
        pieces = [self._heading, *map(self._kind_line, chunk.new_kinds)]
        self._heading = ""
        written = 0
        for calls_before, event in chunk.events:
            pieces += _call_lines(chunk, slice(written, calls_before)), _line(event_row(event))
            written = calls_before
        pieces.append(_call_lines(chunk, slice(written, None)))
        if chunk.is_last:
            pieces.append(_line({"end_ns": chunk.clock_ns}))
        return "".join(pieces).encode()

    def _kind_line(self, kind: CallKind) -> str:
        """A stack's frames stand only in the first kind that has it."""
        stack, frames = kind.context.stack, {}
        if stack is not None and stack not in self._stack_indexes:
            self._stack_indexes[stack] = len(self._stack_indexes)
            frames = {"frames": stack}
        context = context_row(kind.context._replace(rank=kind.rank), self._stack_indexes)
        self._kind_count += 1
        return _line({"kind": self._kind_count - 1, **identity_row(kind.shape), **context, **frames})


def _line(row: Row) -> str:
    return json.dumps(row) + "\n"


def _call_lines(chunk: TraceChunk, calls: slice) -> str:
    columns = chunk.kind_numbers[calls], chunk.starts_ns[calls], chunk.times_ns[calls]
    return "%d %d %d\n" * len(columns[0]) % tuple(chain.from_iterable(zip(*columns)))


def read_trace_chunks(chunks: Iterable[bytes]) -> Iterator[TraceChunk]:
    """From chunks of whole lines. At the first damaged line it raises, having yielded all before it."""
    reader = _Reader()
    for chunk in chunks:
        try:
            yield from reader.read(chunk)
        except DAMAGE_ERRORS:
            yield reader.take_trace_chunk()
            raise InputError(f"line {reader.line_count + 1:,} of the tracer's log is damaged or cut short") from None
        yield reader.take_trace_chunk()
    if reader.end_ns is None:
        raise InputError("the tracer's log lacks its last line, so its run was killed or is not over")


class _Reader:
    """Logs may have been joined. Each then starts with a heading, and numbers its kinds and stacks anew."""

    def __init__(self) -> None:
        self.line_count = 0
        self.end_ns: int | None = None
        self._earlier_kinds = 0  # of the logs before this one
        self._kind_count = 0
        self._stacks: list[Stack] = []
        self._new_kinds: list[CallKind] = []
        self._columns = array("q"), array("q"), array("q")
        self._events: list[tuple[int, Event]] = []

    def read(self, chunk: bytes) -> Iterator[TraceChunk]:
        position = 0
        while position < len(chunk):
            if calls := _CALL_LINES.match(chunk, position):
                self._add_calls(calls[0])
                position = calls.end()
                continue
            line_end = chunk.find(b"\n", position) + 1 or len(chunk)
            line = chunk[position:line_end]
            if line.startswith(b'{"kind"') and (self._columns[0] or self._events):  # a chunk has its kinds first
                yield self.take_trace_chunk()
            self._read_line(line)
            self.line_count += 1
            position = line_end

    def take_trace_chunk(self) -> TraceChunk:
        kind_numbers, starts_ns, times_ns = (memoryview(column) for column in self._columns)
        chunk = TraceChunk(self._new_kinds, kind_numbers, starts_ns, times_ns, self._events, self.end_ns)
        self._new_kinds, self._events = [], []
        self._columns = array("q"), array("q"), array("q")
        return chunk

    def _add_calls(self, lines: bytes) -> None:
        numbers = array("q", map(int, lines.split()))
        kind_numbers = numbers[0::3]
        known_kinds = self._kind_count if self.end_ns is None else 0
        if max(kind_numbers) >= known_kinds:
            good_calls = next(index for index, number in enumerate(kind_numbers) if number >= known_kinds)
            self._add_numbers(numbers[: 3 * good_calls])
            raise ValueError("a call of no known kind")
        self._add_numbers(numbers)

    def _add_numbers(self, numbers: "array[int]") -> None:
        kind_numbers = numbers[0::3]
        if self._earlier_kinds:
            kind_numbers = array("q", [self._earlier_kinds + number for number in kind_numbers])
        for column, values in zip(self._columns, (kind_numbers, numbers[1::3], numbers[2::3])):
            column.extend(values)
        self.line_count += len(kind_numbers)

    def _read_line(self, line: bytes) -> None:
        if line.startswith(CALL_LOG_START):
            self._start_log(version=int(line.removeprefix(CALL_LOG_START)))
            return
        row = json.loads(line) if line.strip() else None
        if row is None:
            self._add_event(_NO_NEWS)
        elif "kind" in row:
            self._add_kind(row)
        elif "end_ns" in row:
            self.end_ns = as_count(row["end_ns"])
            self._add_event(_NO_NEWS)
        else:
            self._add_event(as_event(row))

    def _start_log(self, version: int) -> None:
        if version > _VERSION:
            raise InputError(f"it is a tracer's log of version {version}, and this reads {_VERSION}: upgrade mkltrace")
        if self.line_count:
            if self.end_ns is None:
                raise ValueError("the log before it lacks its end")
            self._add_event(_NO_NEWS)
        self._earlier_kinds += self._kind_count
        self._kind_count, self._stacks, self.end_ns = 0, [], None

    def _add_kind(self, row: Row) -> None:
        if row["kind"] != self._kind_count:
            raise ValueError("a kind is missing")
        if "frames" in row:
            self._stacks.append(as_stack(row["frames"]))
        context = as_context(row, self._stacks)._replace(rank=None)
        self._new_kinds.append(CallKind(as_shape(row), context, optional_count(row, "rank")))
        self._kind_count += 1

    def _add_event(self, event: Event) -> None:
        self._events.append((len(self._columns[0]), event))
