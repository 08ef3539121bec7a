"""Join a call or a banner that goes on in the next line.

A terminal or a mail program wraps long lines, and a program may pass a newline as a letter:

    > MKL_VERBOSE DGEMM(N,N,12,12,12,0x7ffd12ab34c0,0x7ffd12ab34
    > c0,12,0x7ffd12ab34c0,12,0x7ffd12ab34c0,0x7ffd12ab34c0,12) 1.66ms CNR:OFF Dyn:1 FastMM:1

A torn line starts in just the same way. So lines are joined only if the result is a sound call.
"""

from mkltrace.logs.dialects.mkl.banner import read_banner
from mkltrace.logs.dialects.mkl.parsing import is_sound
from mkltrace.logs.dialects.mkl.segments import MAX_SEGMENT, TimedText, read_call
from mkltrace.logs.ranks import added_prefix_of, read_rank
from mkltrace.model.events import Banner

_MAX_LINES = 3  # of one call; the scanner hands over no more
_MAX_TAG = 80
_QUOTE_MARKS = b"#>"


class Unfinished:
    """A segment that started a call or a banner, but did not end it."""

    def __init__(self, number: int, line: bytes, segment: bytes, rank: int | None) -> None:
        self.number = number
        self.line = line[-MAX_SEGMENT:]
        self.segment = segment
        self.rank = rank
        self.next_number = number + 1  # of the only line that can continue it

    def can_go_on_in(self, number: int, line: bytes) -> bool:
        return number == self.next_number and read_rank(line[:_MAX_TAG]) in (None, self.rank)

    def finished_by(self, line: bytes) -> TimedText | Banner | None:
        rest = self._without_tag(line)
        unquoted = _unquoted(rest)
        for continuation in (
            b"\n" + rest,  # the newline was an argument
            unquoted,  # wrapped at a column
            b" " + unquoted,  # wrapped at a space
        ):
            if finished := _read_whole(self.segment + continuation):
                return finished
        return None

    def extend(self, line: bytes) -> bool:
        """Take a line that did not finish it for its middle, unless that cannot be."""
        would_be_last = self.next_number - self.number + 1 == _MAX_LINES
        if would_be_last or b"CNR:" in line or b"MKL" in line:
            return False
        rest = self._without_tag(line)
        self.segment += _unquoted(rest) if rest[:1] in _QUOTE_MARKS else rest
        self.next_number += 1
        return True

    def _without_tag(self, line: bytes) -> bytes:
        tag = b"" if self.rank is None else added_prefix_of(line)
        return line[len(tag) : MAX_SEGMENT]


def _unquoted(line: bytes) -> bytes:
    return line.lstrip(_QUOTE_MARKS + b" \t")


def _read_whole(segment: bytes) -> TimedText | Banner | None:
    call = read_call(segment) if b" CNR:" in segment else None
    if call and is_sound(call.text):
        return call
    banner = read_banner(segment) if b"\n" not in segment else None
    return banner if banner and banner.threading else None
