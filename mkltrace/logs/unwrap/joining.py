"""Join a record that goes on in the next lines.

A terminal or a mail program wraps long lines, and a program may pass a newline as a letter:

    > MKL_VERBOSE DGEMM(N,N,12,12,12,0x7ffd12ab34c0,0x7ffd12ab34
    > c0,12,0x7ffd12ab34c0,12,0x7ffd12ab34c0,0x7ffd12ab34c0,12) 1.66ms CNR:OFF Dyn:1 FastMM:1

A torn line starts in just the same way. So lines are joined only if a dialect finds the result whole, and otherwise
pass on as they came.
"""

from collections.abc import Callable, Sequence

from mkltrace.logs.dialects.base import Dialect, Line
from mkltrace.logs.scanner import FOLLOWING
from mkltrace.logs.unwrap.seams import ways_to_join

_MAX_LINES = 1 + FOLLOWING  # of one record
_MAX_PIECE = 1 << 14
_USUAL_WIDTHS = (80, 120)  # of a terminal


class Joiner:
    """For one source."""

    def __init__(self, dialects: Sequence[Dialect], pass_on: Callable[[Line], None]) -> None:
        self._dialects = dialects
        self._pass_on = pass_on
        self._held: list[Line] = []  # the first line of a record, and those that may continue it
        self._joined: Line | None = None  # what they make, if it is whole but may still go on
        self._widths = set(_USUAL_WIDTHS)  # and those at which this source has been seen to wrap

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def add(self, line: Line) -> None:
        if self._held and self._may_continue(line):
            self._try_as_continuation(line)
        else:
            self.release()
            self._start_with(line)

    def end_chunk(self, next_number: int) -> None:
        """All lines before that number have been added, but for those that the scanner read."""
        if self._held and self._held[-1].number + 1 < next_number:
            self.release()

    def release(self) -> None:
        if not self._held:
            return
        lines = [self._joined] if self._joined else self._held
        self._held, self._joined = [], None
        for line in lines:
            self._pass_on(line)

    def _start_with(self, line: Line) -> None:
        can_go_on = not line.lacks_newline and len(line.text) <= _MAX_PIECE
        if not (can_go_on and self._is_cut_short(line.text)):
            self._pass_on(line)
        elif not self._is_whole(line.text):
            self._held = [line]
        elif len(line.text) in self._widths:  # it reads as it is, but may have been wrapped in its last digits
            self._held, self._joined = [line], line
        else:
            self._pass_on(line)

    def _may_continue(self, line: Line) -> bool:
        return (
            line.number - self._held[-1].number <= 1
            and line.rank in (None, self._held[0].rank)
            and len(self._held) < _MAX_LINES
            and len(line.text) <= _MAX_PIECE
            and not line.has_record
        )

    def _try_as_continuation(self, line: Line) -> None:
        lines = [*self._held, line]
        whole_text = next(filter(self._is_whole, ways_to_join(lines)), None)
        if whole_text:
            self._accept(lines, whole_text)
        elif self._joined:  # the record was whole without this line
            self.release()
            self._start_with(line)
        else:
            self._held = lines

    def _accept(self, lines: list[Line], whole_text: bytes) -> None:
        first, last = lines[0], lines[-1]
        self._held, self._joined = lines, first._replace(text=whole_text, in_file=whole_text)
        self._widths.add(len(first.text))
        may_wrap_again = len(last.text) == len(first.text)
        if not may_wrap_again:
            self.release()

    def _is_cut_short(self, text: bytes) -> bool:
        for dialect in self._dialects:  # noqa: SIM110 - every line comes here, and `any` takes twice as long
            if dialect.is_cut_short(text):
                return True
        return False

    def _is_whole(self, text: bytes) -> bool:
        return any(dialect.is_whole(text) for dialect in self._dialects)
