"""The Python twin of the extension in `c/`: the same functions with the same results."""

import re
from array import array
from typing import TypeAlias

from mkltrace.logs.scanner import regular
from mkltrace.logs.scanner.regular import MAX_PREFIX, MAX_REGULAR, RegularCall
from mkltrace.model.batch import MISSING
from mkltrace.patterns import regex

FOLLOWING = 12  # a wrapped line continues on at most this many more
_MAX_REMAINDER = 48  # bytes in a line that has only the last digits of a wrapped time
_FIELDS = 5  # of a call: text id, time, line offset, tag id, time stamp

_INTEGER_ARGUMENT = regex(rb"(?<= [(,] ) ( -? (?: 0 | [1-9] \d{0,17} ) ) (?= [,)] )  # 12 or -1, but not 007")
_NEEDS_A_DIALECT = regex(
    rb"""(?s)
      .{4,}? (?: \x1b | _VERBOSE | _verbose )   # a colour code, or the start of a second call
    | .*? CNR: .* (?: CNR: | \[ )               # the end of a second call, a tag, or a logger's remark
    | _verbose, .* [\\"\r]                     # the end of a line, as JSON or a terminal has it
    | MKL_VERBOSE [ ] END [ ]                   # half of a sparse call
    """,
)

ScanFields: TypeAlias = tuple[list[bytes], list[bytes], list[tuple[int, bytes]], int, tuple[bytes, ...]]


def split_integers(text: bytes, /) -> tuple[bytes, tuple[int, ...]]:
    """Return the text with a 0 for each integer in a list of arguments, and those integers."""
    if len(text) > MAX_REGULAR:
        return text, ()
    pieces = _INTEGER_ARGUMENT.split(text)
    between, integers = pieces[::2], pieces[1::2]
    return b"0".join(between), tuple(map(int, integers))


def scan(chunk: bytes, keywords: tuple[bytes, ...], every_line: bool, /) -> ScanFields:
    """Return the fields of a `Scan`, with the arrays as bytes.

    A line is a call if its first keyword starts a regular form. Other lines are handed over if they
    hold a keyword, may continue one that does or one in the previous chunk, or all are asked for.
    """
    scanner = _Scanner(keywords, every_line)
    scanner.scan_lines(chunk)
    return list(scanner.texts), list(scanner.tags), scanner.other_lines, chunk.count(b"\n"), scanner.arrays()


class _Scanner:
    def __init__(self, keywords: tuple[bytes, ...], every_line: bool) -> None:
        self.texts: dict[bytes, int] = {}
        self.tags: dict[bytes, int] = {}
        self.other_lines: list[tuple[int, bytes]] = []
        self._calls: list[int] = []  # the fields of one after another
        self._find_keyword = re.compile(b"|".join(map(re.escape, keywords))).search
        self._every_line = every_line
        # Twin of repeat.h: lines that differ only in addresses and time have one text id and one tag id.
        self._recent: dict[tuple[bytes, bytes], tuple[int, int]] = {}

    def scan_lines(self, chunk: bytes) -> None:
        lines = chunk.removesuffix(b"\n").split(b"\n") if chunk else []
        bare_lines = regular.without_addresses(chunk).split(b"\n")
        next_lines = [*lines[1:], b""]
        possible_continuations = FOLLOWING

        for offset, (line, bare_line, next_line) in enumerate(zip(lines, bare_lines, next_lines)):
            if self._take_call(offset, line, bare_line, next_line):
                possible_continuations = 0
            elif self._find_keyword(line):
                self.other_lines.append((offset, line))
                possible_continuations = FOLLOWING
            elif possible_continuations or self._every_line:
                self.other_lines.append((offset, line))
                possible_continuations = max(possible_continuations - 1, 0)

    def arrays(self) -> tuple[bytes, ...]:
        calls = array("q", self._calls)
        text_ids, times_ns, offsets, tag_ids, stamps_ns = (calls[field::_FIELDS] for field in range(_FIELDS))
        if len(self.tags) < 2:
            del tag_ids[:]
        if stamps_ns.count(MISSING) == len(stamps_ns):
            del stamps_ns[:]
        return tuple(values.tobytes() for values in (text_ids, times_ns, offsets, tag_ids, stamps_ns))

    def _take_call(self, offset: int, line: bytes, bare_line: bytes, next_line: bytes) -> bool:
        """Record the line if it is a call in regular form."""
        head, _, ending = bare_line.partition(b") ")
        timed = regular.split_time(ending) if len(line) <= MAX_REGULAR else None  # its cache must hold no huge line
        if timed and (ids := self._recent.get((head, timed[1]))):
            self._calls += ids[0], timed[0], offset, ids[1], MISSING
            return True

        keyword = self._find_keyword(line)
        if not keyword:
            return False
        prefix, record = line[: keyword.start()], line[keyword.start() :]
        call = _read_regular(prefix, record, next_line)
        if not call or (call.rest and self._find_keyword(call.rest)):
            return False
        if call.text not in self.texts and _NEEDS_A_DIALECT.match(call.text):
            return False

        text_id = self.texts.setdefault(call.text, len(self.texts))
        tag_id = self.tags.setdefault(regular.tag_of(prefix), len(self.tags))
        self._calls += text_id, call.time_ns, offset, tag_id, call.stamp_ns
        if timed and _is_repeatable(prefix, record, ending):
            self._recent[head, timed[1]] = text_id, tag_id
        return True


def _read_regular(prefix: bytes, record: bytes, next_line: bytes) -> RegularCall | None:
    if len(prefix) > MAX_PREFIX or len(record) > MAX_REGULAR:
        return None
    if record.startswith(b"MKL_VERBOSE "):
        return regular.read_mkl(record)
    is_onednn = prefix.endswith((b"onednn", b"dnnl", b"mkldnn"))  # other tools copy its form under their own names
    may_go_on = len(next_line) < _MAX_REMAINDER
    return regular.read_onednn(record) if is_onednn and not may_go_on else None


def _is_repeatable(prefix: bytes, call: bytes, ending: bytes) -> bool:
    """Whether addresses were dropped only from the call's arguments, and its time is the one that was read."""
    is_blas = call.startswith(b"MKL_VERBOSE ") and not call.startswith(b"MKL_VERBOSE FFT(")
    return is_blas and b"x" not in prefix + ending and b") " not in prefix
