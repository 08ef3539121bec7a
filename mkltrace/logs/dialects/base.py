"""What a dialect must provide. docs/architecture.md has a small one in full.

A dialect works in two steps. `read_line` reduces each call to a text and a time, as the scanner
does for regular lines. `parse_text` then says what a text means, once for all the calls that have it.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from mkltrace.model.batch import MISSING
from mkltrace.model.events import Event, EventsByLine
from mkltrace.model.shape import Context, Shape


class FoundCall(NamedTuple):
    line: int
    text: bytes  # without time and pointers, and starting with the dialect's `text_prefix`
    time_ns: int  # MISSING if it is untimed
    rank: int | None
    stamp_ns: int = MISSING


class ParsedCall(NamedTuple):
    shape: Shape
    context: Context
    is_doubtful: bool = False  # a splice may have made it: see logs/splices.py


class NotACall(NamedTuple):
    """A line that has the regular form of a call, yet is none."""

    creates: str | None = None  # the primitive whose creation it times


class Sink:
    """Where the dialects put what they find in a chunk."""

    def __init__(self) -> None:
        self.calls: list[FoundCall] = []
        self.events: EventsByLine = []

    def add_call(self, line: int, text: bytes, time_ns: int, rank: int | None, stamp_ns: int = MISSING) -> None:
        self.calls.append(FoundCall(line, text, time_ns, rank, stamp_ns))

    def add_event(self, line: int, event: Event) -> None:
        self.events.append((line, event))

    def take_all(self) -> tuple[list[FoundCall], EventsByLine]:
        taken = self.calls, self.events
        self.calls, self.events = [], []
        return taken


class Dialect(ABC):
    # The scanner hands over each line that holds one of these. It looks for their first letters,
    # of which all dialects together may have eight; rare ones are fastest.
    keywords: ClassVar[tuple[bytes, ...]]
    # The words with which its lines begin. An overlong line is cut only before one.
    line_starts: ClassVar[tuple[bytes, ...]]
    # A regular expression that tells the beginning of its lines from a sentence which merely uses such
    # a word. `run` keeps those lines out of the program's own output.
    line_pattern: ClassVar[bytes]
    # How the texts of its calls start, so that they come back to its `parse_text`.
    text_prefix: ClassVar[bytes]
    # What `run --trace` sets to make the library log to stdout.
    environment: ClassVar[dict[str, str]]

    def __init__(self, sink: Sink) -> None:
        self.sink = sink

    @abstractmethod
    def read_line(self, number: int, line: bytes) -> None:
        """Put what the line holds into the sink. It may be any library's line, or the program's."""

    @abstractmethod
    def parse_text(self, text: bytes) -> ParsedCall | NotACall | None:
        """None if the text is damaged."""

    def end_chunk(self, next_number: int) -> None:  # noqa: B027 - only records of several lines need it
        """All lines before that number have been read."""

    def end_source(self) -> None:  # noqa: B027 - likewise
        """No line will follow, and the next one is another source's first."""
