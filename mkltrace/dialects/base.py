"""What a dialect gives to the pipeline."""

import re
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, TypeAlias

from mkltrace.model.profile import Banner, Failure
from mkltrace.model.shape import Context, Form, Shape
from mkltrace.scanner import NONE

# A call's shape and context, and whether it is doubtful: splicing may have made it, so in a torn log it is damage.
# A plain tuple, because a named one costs a tenth of interpreting a text.
Meaning: TypeAlias = tuple[Shape, Context, bool]

_UTF_16 = re.compile(rb"(?:[^\0]\0){8}")
_DECORATION = re.compile(rb"(?:\x1b|\\u001b|\\x1b)\[[\d;?]*[A-Za-z]")


class Found(NamedTuple):
    """A call outside the plain forms, in the terms in which the scanner gives those."""

    line: int
    text: bytes
    time_ns: int
    rank: int | None
    stamp_ns: int = NONE


class Damage(NamedTuple):
    text: bytes
    is_tear: bool = True  # unlike a whole line whose partner is missing


class NotACall(NamedTuple):
    """A line that has the plain form of a call, yet is none."""

    creates: str | None = None  # the primitive whose creation it times


class Creation(NamedTuple):
    name: str
    time_ns: int


BEGIN, END, PHASE = "BEGIN", "END", "PHASE"


class Marker(NamedTuple):
    """The start or end of a region, or the start of a phase."""

    action: str
    name: str
    rank: int | None


Event: TypeAlias = Banner | Creation | Damage | Failure | Marker


class Sink:
    """Where the readers of single lines put what they find."""

    def __init__(self) -> None:
        self.calls: list[Found] = []
        self.events: list[tuple[int, Event]] = []  # with their line numbers


class Dialect(ABC):
    keywords: ClassVar[tuple[bytes, ...]]  # the scanner hands over lines that hold one; rare initials are fast
    starts: ClassVar[tuple[bytes, ...]]  # the words with which its lines begin
    line_pattern: ClassVar[bytes]  # tells the beginning of one from a sentence that merely uses such a word
    text_prefix: ClassVar[bytes]  # how the texts of its calls start
    environment: ClassVar[dict[str, str]]  # what makes the library log to stdout

    def __init__(self, sink: Sink) -> None:
        self.sink = sink

    @abstractmethod
    def read(self, number: int, line: bytes) -> None:
        """Read a line that is no plain call. It may be any library's, or the program's."""

    def reached(self, number: int | None) -> None:  # noqa: B027 - only records of several lines need it
        """All lines before this one have been read; None at the end of the file."""

    @abstractmethod
    def interpret(self, text: bytes) -> Meaning | NotACall | None:
        """Work out a call's text; None if it is damaged. Asked once for each distinct text."""

    @staticmethod
    @abstractmethod
    def form_class(name: str) -> type[Form]:
        """The class that knows this routine."""


def undecorated(line: bytes) -> bytes:
    """Remove what terminals, editors and shells add: colours, hard spaces, UTF-16 in mid-file."""
    if b"\0" in line and _UTF_16.search(line):
        line = line.replace(b"\0", b"")
    if b"\x1b" in line or b"1b[" in line:
        line = _DECORATION.sub(b"", line)
    return line.replace(b"\xc2\xa0", b" ").removesuffix(b"\r")


def decoded(data: bytes) -> str:
    return data.decode(errors="backslashreplace")
