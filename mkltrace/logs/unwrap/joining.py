"""Join a record that goes on in the next lines.

A terminal or a mail program wraps long lines, and a program may pass a newline as a letter:

    > MKL_VERBOSE DGEMM(N,N,12,12,12,0x7ffd12ab34c0,0x7ffd12ab34
    > c0,12,0x7ffd12ab34c0,12,0x7ffd12ab34c0,0x7ffd12ab34c0,12) 1.66ms CNR:OFF Dyn:1 FastMM:1

A torn line starts in just the same way. So lines are joined only if a dialect finds the result whole, and otherwise
pass on as they came.
"""

from collections.abc import Callable, Iterator, Sequence

from mkltrace.logs.dialects.base import Dialect, Line
from mkltrace.logs.ranks import added_prefix_of

MAX_LINES = 13  # of one record; the scanner hands over no more
_MAX_PIECE = 1 << 14
_MARGIN = b"#> \t"


class Joiner:
    def __init__(self, dialects: Sequence[Dialect], pass_on: Callable[[Line], None]) -> None:
        self._dialects = dialects
        self._pass_on = pass_on
        self._held: list[Line] = []  # the first line of a record, and those that may continue it
        self._joined: Line | None = None  # what they make, if it is whole but may still go on

    def add(self, line: Line) -> None:
        if self._held and self._may_continue(line) and self._continue_with(line):
            return
        self._release()
        can_go_on = not line.is_cut and len(line.text) <= _MAX_PIECE
        if can_go_on and self._is_cut_short(line.text):
            self._held = [line]
            self._joined = line if self._is_whole(line.text) else None
        else:
            self._pass_on(line)

    def end_chunk(self, next_number: int) -> None:
        """All lines before that number have been added, but for those that the scanner read."""
        if self._held and self._held[-1].number + 1 < next_number:
            self._release()

    def end_source(self) -> None:
        self._release()

    def _is_cut_short(self, text: bytes) -> bool:
        return any(dialect.is_cut_short(text) for dialect in self._dialects)

    def _may_continue(self, line: Line) -> bool:
        return (
            line.number - self._held[-1].number <= 1
            and line.rank in (None, self._held[0].rank)
            and len(self._held) < MAX_LINES
            and len(line.text) <= _MAX_PIECE
            and not line.has_record
        )

    def _continue_with(self, line: Line) -> bool:
        """False if the record was whole without this line, and is not with it."""
        lines = [*self._held, line]
        text = next(filter(self._is_whole, _ways_to_join(lines)), None)
        if text is None and self._joined:
            return False
        self._held = lines
        if text is None:
            return True

        self._joined = lines[0]._replace(text=text, whole=text)
        if len(line.text) != len(lines[0].text):  # else it too may have been wrapped, in its last digits
            self._release()
        return True

    def _is_whole(self, text: bytes) -> bool:
        return any(dialect.is_whole(text) for dialect in self._dialects)

    def _release(self) -> None:
        lines = [self._joined] if self._joined else self._held
        self._held, self._joined = [], None
        for line in lines:
            self._pass_on(line)


def _ways_to_join(lines: list[Line]) -> Iterator[bytes]:
    """The likeliest first."""
    first, *others = lines
    has_tag = bool(added_prefix_of(first.text))
    untagged = [line.text.removeprefix(line.prefix) if has_tag else line.text for line in others]
    margin = first.text[: len(first.text) - len(first.text.lstrip(_MARGIN))]
    pieces = [first.text, *(_without_margin(text, margin) for text in untagged)]

    if first.text.endswith((b"(", b",")) and untagged[0].startswith((b",", b")")):
        yield b"\n".join([first.text, *untagged])  # the newline was an argument
    yield b"".join(pieces)  # wrapped at a column
    width = max(len(line.text) for line in lines)
    yield b"".join(  # wrapped at a space, but at the column inside a long word
        piece if len(line.text) == width else piece + b" " for piece, line in zip(pieces, lines)
    ).rstrip(b" ")
    yield b" ".join(piece.lstrip() for piece in pieces)  # wrapped at a space
    yield b"".join(piece.lstrip() for piece in pieces)  # wrapped at a column, and indented by one


def _without_margin(text: bytes, margin: bytes) -> bytes:
    """One space at the start may be the record's own."""
    text = text.removeprefix(margin)
    stripped = text.lstrip(_MARGIN)
    return text if text == b" " + stripped else stripped
