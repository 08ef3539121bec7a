"""What a dialect must provide. docs/architecture.md has a small one in full.

A dialect works in two steps. `read_line` reduces each call to a text and a time, as the scanner
does for regular lines. `parse_text` then says what a text means, once for all the calls that have it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from mkltrace.model.batch import MISSING
from mkltrace.model.events import Damage, Event, EventsByLine
from mkltrace.model.shape import Context, Shape


class Line(NamedTuple):
    """One line as a library or the program printed it. `logs/unwrap` makes these from the lines of a file."""

    number: int  # of the line in the file
    text: bytes
    prefix: bytes  # the start of `text` that stands before its record
    rank: int | None
    in_file: bytes  # the whole line of the file, to show to the user
    has_record: bool  # of any library, or a marker
    lacks_newline: bool  # the next record follows at once, so this one may lack its last characters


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

    def add_call(self, line: Line, text: bytes, time_ns: int, stamp_ns: int = MISSING) -> None:
        self.calls.append(FoundCall(line.number, text, time_ns, line.rank, stamp_ns))

    def add_event(self, line: Line, event: Event) -> None:
        self.events.append((line.number, event))

    def add_damage(self, line: Line, is_tear: bool = True) -> None:
        self.add_event(line, Damage(line.in_file, is_tear))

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
        """None if the text is damaged."""

    def parse_family(self, example: bytes, integers: Sequence[Sequence[int]]) -> tuple[list[Shape], Context] | None:
        """A short cut for many texts that are like the example but for their integer arguments, given as columns.

        None, unless all are sure calls with one context. Then each is given to `parse_text`.
        """
        return None

    def is_cut_short(self, text: bytes) -> bool:
        """Whether a line starts a record and does not end it. The next lines are then tried as its rest."""
        return False

    def is_whole(self, text: bytes) -> bool:
        """Whether such lines, joined, make a record that nothing casts doubt on."""
        return False

    def text_of_record(self, text: bytes) -> bytes:
        """The scanner's text of a call on several lines has those lines. Return the one that `read_line` gives."""
        return text

    @property
    def has_open_record(self) -> bool:
        """Whether it has read some lines of a call that has several, and waits for the rest."""
        return False

    def end_source(self) -> None:  # noqa: B027 - only records of several lines need it
        """No line will follow, and the next one is another source's first."""
