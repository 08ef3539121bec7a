"""What a dialect, the reader of one library's lines, must provide. docs/CONTRIBUTING.md has a small one in full.

A record is what a library prints for one call or banner. Most are one line.
A dialect works in two steps. `read_line` reduces each call to a text and a time, as the scanner
does for regular lines. `parse_text` then says what a text means, once for all the calls that have it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from mkltrace.model.batch import MISSING
from mkltrace.model.events import Damage, Event, EventsByLine
from mkltrace.model.shape import Context, Shape
from mkltrace.patterns import regex

MAX_SHOWN = 1024  # bytes of a line that are kept for a message


class Line(NamedTuple):
    """One line as a library or the program printed it. `logs/unwrap.py` makes these from the lines of a file."""

    number: int  # of the line in the file
    text: bytes
    prefix: bytes  # the start of `text` that stands before its record
    rank: int | None
    in_file: bytes  # the start of the line in the file, to show to the user
    has_record: bool  # of any library, or a marker
    lacks_newline: bool  # the next record follows at once, so this one may lack its last characters


class FoundCall(NamedTuple):
    """A call as `read_line` gives it, before its text is parsed."""

    line: int
    text: bytes  # without time and pointers, and starting with the dialect's `text_prefix`
    time_ns: int  # MISSING if it is untimed
    rank: int | None
    stamp_ns: int = MISSING


class ParsedCall(NamedTuple):
    shape: Shape
    context: Context
    may_be_spliced: bool = False  # see logs/splices.py


class NotACall(NamedTuple):
    """A line that has the regular form of a call, yet is none."""

    creates: str | None = None  # the primitive whose creation it times


class Sink:
    """Collects what the dialects find in a chunk."""

    def __init__(self) -> None:
        self.calls: list[FoundCall] = []
        self.events: EventsByLine = []

    def add_call(self, line: Line, text: bytes, time_ns: int, stamp_ns: int = MISSING) -> None:
        self.calls.append(FoundCall(line.number, text, time_ns, line.rank, stamp_ns))

    def add_event(self, line: Line, event: Event) -> None:
        self.events.append((line.number, event))

    def add_damage(self, line: Line, is_tear: bool = True) -> None:
        event = line.number, Damage(line.in_file, is_tear)
        if self.events[-1:] != [event]:  # a line counts once, however many of its records are damaged
            self.events.append(event)

    def take_all(self) -> tuple[list[FoundCall], EventsByLine]:
        taken = self.calls, self.events
        self.calls, self.events = [], []
        return taken


class Dialect(ABC):
    # The scanner hands over each line that holds one of these. All dialects together may have 30.
    keywords: ClassVar[tuple[bytes, ...]]
    # The words with which its lines begin. A line of the file that holds several is cut before each.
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
    def read_line(self, line: Line) -> None:
        """Put what the line holds into the sink. It may be any library's line, or the program's."""

    @abstractmethod
    def parse_text(self, text: bytes) -> ParsedCall | NotACall | None:
        """Return what a text means, or None if it is damaged."""

    def parse_similar(self, example: bytes, integers: Sequence[Sequence[int]]) -> tuple[list[Shape], Context] | None:
        """Parse many texts at once that differ from the example only in their integers, which are given as columns.

        Return None unless all are surely calls and share a context. Each is then given to `parse_text`.
        """
        return None

    def is_cut_short(self, text: bytes) -> bool:
        """Tell whether a line starts a record and does not end it. The next lines are then tried as its rest."""
        return False

    def is_whole(self, text: bytes) -> bool:
        """Tell whether such lines, once joined, make a valid record."""
        return False

    def text_of_record(self, text: bytes) -> bytes:
        """Convert the scanner's text of a call on several lines, which has those lines, to that of `read_line`."""
        return text

    @property
    def has_open_record(self) -> bool:
        """Tell whether it has read some lines of a call that has several, and waits for the rest."""
        return False

    def end_source(self) -> None:  # noqa: B027 - only records of several lines need it
        """Close what is open, as the source has no more lines."""


_INSTRUCTION_SET = regex(
    rb"\b ( AMX | AVX10 (?:\.\d)? | AVX-512 | AVX2 | AVX | SSE4\.[12] | S?SSE[23] | AArch64 (?: [ ] SVE )? ) \b"
)


def instruction_sets(text: bytes) -> str | None:
    """Return a short name for the first instruction set in a banner, with "+ AMX" if that is named besides."""
    names = [name.decode() for name in _INSTRUCTION_SET.findall(text)]
    if not names:
        return None
    return f"{names[0]} + AMX" if "AMX" in names and names[0] != "AMX" else names[0]
