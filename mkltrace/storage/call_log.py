"""The tracer's log, which keeps every call. docs/reference.md describes it.

MKLTRACE_CALLS 2
{"kind": 0, "name": "DDOT", "library": "openblas", "args": {"n": 4, "incx": 1, "incy": 1}, "site": "fit.py:7", ...}
0 81234567 212
{"event": "begin", "name": "solve", ...}
{"end_ns": 95000000}
"""

import json
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, TypeAlias, TypedDict

from msgspec import Struct, convert, to_builtins
from msgspec.structs import astuple

from mkltrace.errors import InputError
from mkltrace.files.content import CALL_LOG_START
from mkltrace.model.diagnostics import Diagnostic, Severity
from mkltrace.model.events import Banner, Creation, Damage, Event, Failure, Marker, SeenBy, SourceLine
from mkltrace.model.profile import TRACER
from mkltrace.model.shape import library_of
from mkltrace.model.trace import CallKind, TraceChunk
from mkltrace.storage import migrations
from mkltrace.storage.decoding import WrongValue, inside
from mkltrace.storage.load import context_of, shape_of
from mkltrace.storage.save import StackIndexes, context_keys, shape_keys
from mkltrace.storage.schema import ContextKeys, Count, Recorder, SeverityName, ShapeKeys, Sum
from mkltrace.text import decoded

_VERSION = 2
_CALL_LINES = re.compile(rb"(?:\d{1,18} \d{1,18} (?:\d{1,18}|-1)[ \r]*\n){1,10000}")  # kind, start and time
MAX_KEPT_SIZE = 2 * 10**9  # of the lines whose content stays in memory: kinds, source lines and diagnostics
_NO_NEWS = SeenBy(TRACER)  # stands for a line that tells nothing, so that the next has its right number


# The JSON lines, to which the rules of schema.py apply.


class Frames(TypedDict, total=False):
    frames: tuple[str, ...]  # only in the first kind that has this stack


class KindLine(ShapeKeys, ContextKeys, Frames):
    kind: Count


class EndLine(TypedDict):
    end_ns: Count


class EventLine(Struct, tag_field="event"):
    """Events are structs, as msgspec can choose among those by a key."""


class BannerLine(EventLine, tag="banner"):
    version: str
    isa: str | None = None
    threading: str | None = None
    interface: str | None = None
    threads: int | None = None
    file: str | None = None
    build: str | None = None
    seal: str | None = None
    lapack_file: str | None = None
    lapack_build: str | None = None
    lapack_seal: str | None = None
    chosen_by: str | None = None
    has_other_kernels: bool | None = None
    processor: str | None = None
    cores: Count | None = None


class CreationLine(EventLine, tag="creation"):
    name: str
    time_ns: Count


class DamageLine(EventLine, tag="damage"):
    text: str


class DiagnosticLine(EventLine, tag="diagnostic"):
    code: str
    severity: SeverityName
    message: str


class ErrorLine(EventLine, tag="error"):
    name: str
    message: str


class MarkerLine(EventLine):
    name: str
    rank: Sum | None = None
    process: Sum | None = None
    stamp_ns: Sum | None = None


class BeginLine(MarkerLine, tag="begin"): ...


class EndRegionLine(MarkerLine, tag="end"): ...


class PhaseLine(MarkerLine, tag="phase"): ...


class SeenByLine(EventLine, tag="seen_by"):
    way: Recorder


class SourceTextLine(EventLine, tag="source_line"):
    site: str
    text: str


AnyEventLine: TypeAlias = (
    BannerLine | CreationLine | DamageLine | DiagnosticLine | ErrorLine | SeenByLine | SourceTextLine
    | BeginLine | EndRegionLine | PhaseLine
)  # fmt: skip


_MARKER_LINES = {"begin": BeginLine, "end": EndRegionLine, "phase": PhaseLine}
# These events have the same fields as their lines, in the same order.
_PLAIN_LINES: dict[type, type[EventLine]] = {
    Banner: BannerLine,
    Creation: CreationLine,
    Failure: ErrorLine,
    SeenBy: SeenByLine,
    SourceLine: SourceTextLine,
}
_PLAIN_EVENTS: dict[type, Callable[..., Event]] = {line: event for event, line in _PLAIN_LINES.items()}


class CallLogWriter:
    """Turns the chunks of one trace into the bytes of a call log."""

    def __init__(self) -> None:
        self._heading = CALL_LOG_START.decode() + f"{_VERSION}\n"
        self._kind_count = 0
        self._stack_indexes: StackIndexes = {}

    def encode(self, chunk: TraceChunk) -> bytes:
        pieces = [self._heading, *map(self._kind_line, chunk.new_kinds)]
        self._heading = ""
        written = 0
        for calls_before, event in chunk.events:
            pieces += _call_lines(chunk, slice(written, calls_before)), _line(to_builtins(_event_line(event)))
            written = calls_before
        pieces.append(_call_lines(chunk, slice(written, None)))
        if chunk.is_last:
            pieces.append(_line(EndLine(end_ns=chunk.clock_ns or 0)))
        return "".join(pieces).encode()

    def _kind_line(self, kind: CallKind) -> str:
        stack = kind.context.stack
        frames: Frames = {}
        if stack is not None and stack not in self._stack_indexes:
            self._stack_indexes[stack] = len(self._stack_indexes)
            frames["frames"] = stack
        line: KindLine = {
            "kind": self._kind_count,
            **shape_keys(kind.shape, library_of(kind.shape, kind.context)),
            **context_keys(kind.context._replace(rank=kind.rank), self._stack_indexes),
            **frames,
        }
        self._kind_count += 1
        return _line(line)


def _event_line(event: Event) -> EventLine:
    match event:
        case Damage():
            return DamageLine(decoded(event.text))
        case Diagnostic():
            return DiagnosticLine(event.code, event.severity.value, event.text)
        case Marker():
            return _MARKER_LINES[event.action](event.name, event.rank, event.process, event.stamp_ns)
    return _PLAIN_LINES[type(event)](*event)


def _line(members: object) -> str:
    return json.dumps(members) + "\n"


def _call_lines(chunk: TraceChunk, calls: slice) -> str:
    columns = chunk.kind_numbers[calls], chunk.starts_ns[calls], chunk.times_ns[calls]
    return "%d %d %d\n" * len(columns[0]) % tuple(chain.from_iterable(zip(*columns)))


def read_trace_chunks(chunks: Iterable[bytes]) -> Iterator[TraceChunk]:
    """Yield the calls in chunks of whole lines. The first damaged line raises InputError, after all before it."""
    reader = _Reader()
    for chunk in chunks:
        try:
            yield from reader.read(chunk)
        except (ValueError, RecursionError) as error:
            yield reader.take_trace_chunk()
            problem = f"is damaged: {error}" if isinstance(error, WrongValue) else "is damaged or cut short"
            raise InputError(f"line {reader.line_count + 1:,} of the tracer's log {problem}") from None
        yield reader.take_trace_chunk()
    if reader.end_ns is None:
        raise InputError("the tracer's log lacks its last line, so its run was killed or is not over")


class _Reader:
    """Reads one log, or several that were joined. Each has its heading, and numbers its kinds and stacks anew."""

    def __init__(self) -> None:
        self.line_count = 0
        self.end_ns: int | None = None
        self._version = _VERSION
        self._earlier_kinds = 0  # of the logs before this one
        self._kind_count = 0
        self._kept_size = 0
        self._stacks: list[tuple[str, ...]] = []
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
        return chunk._replace(predates_python_ffts=self._version < migrations.FIRST_WITH_PYTHON_FFTS)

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
        if not line.strip():
            self._add_event(_NO_NEWS)
            return
        with inside(""):
            members = convert(json.loads(line), dict[str, Any])  # its keys tell which kind of line it is
            if "kind" in members or members.get("event") in ("source_line", "diagnostic"):
                self._kept_size += len(line)
                if self._kept_size > MAX_KEPT_SIZE:
                    raise InputError(f"the tracer's log has more than {MAX_KEPT_SIZE / 1e9:g} GB of kinds and messages")
            if "kind" in members:
                self._add_kind(convert(members, KindLine))
            elif "end_ns" in members:
                self.end_ns = convert(members, EndLine)["end_ns"]
                self._add_event(_NO_NEWS)
            else:
                self._add_event(_event_of(migrations.upgraded_event_line(members, self._version)))

    def _start_log(self, version: int) -> None:
        if version > _VERSION:
            raise InputError(f"it is a tracer's log of version {version}, and this reads {_VERSION}: upgrade mkltrace")
        if self.line_count:
            if self.end_ns is None:
                raise ValueError("the log before it lacks its end")
            self._add_event(_NO_NEWS)
        self._version = version
        self._earlier_kinds += self._kind_count
        self._kind_count, self._stacks, self.end_ns = 0, [], None

    def _add_kind(self, line: KindLine) -> None:
        if line["kind"] != self._kind_count:
            raise WrongValue("kind", f"is not {self._kind_count}, which comes next")
        if "frames" in line:
            self._stacks.append(line["frames"])
        shape = shape_of(line)
        context = context_of(line, shape, line["library"], self._stacks)
        context = migrations.upgraded_kind_context(shape, context, self._version)
        self._new_kinds.append(CallKind(shape, context._replace(rank=None), context.rank))
        self._kind_count += 1

    def _add_event(self, event: Event) -> None:
        self._events.append((len(self._columns[0]), event))


def _event_of(members: Mapping[str, Any]) -> Event:
    line = convert(members, AnyEventLine)
    match line:
        case DamageLine():
            return Damage(line.text.encode())
        case DiagnosticLine():
            return Diagnostic(line.code, Severity(line.severity), line.message)
        case MarkerLine():
            return Marker(members["event"], line.name, line.rank, line.process, stamp_ns=line.stamp_ns)
    return _PLAIN_EVENTS[type(line)](*astuple(line))
