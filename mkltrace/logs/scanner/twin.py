"""The Python twin of the extension in `c/`: the same functions with the same results."""

import re
from array import array
from typing import TypeAlias

from mkltrace.logs.ranks import read_rank
from mkltrace.logs.scanner.regular import MAX_REGULAR, read_mkl, read_onednn, split_time, without_addresses
from mkltrace.model.batch import MISSING
from mkltrace.patterns import regex

FOLLOWING = 2  # a wrapped line continues on at most this many more
_FIELDS = 5  # of a call: text id, time, line offset, rank id, time stamp

_INTEGER_ARGUMENT = regex(rb"(?<= [(,] ) ( -? (?: 0 | [1-9] \d{0,17} ) ) (?= [,)] )  # 12 or -1, but not 007")
_NEEDS_A_DIALECT = regex(
    rb"""(?s)
      .{4,}? (?: \x1b | _VERBOSE | _verbose, )  # a colour code, or the start of a second call
    | .*? CNR: .* CNR:                          # the end of a second call
    | MKL_VERBOSE [ ] END [ ]                   # half of a sparse call
    """,
)

ScanFields: TypeAlias = tuple[list[bytes], list[int | None], list[tuple[int, bytes]], int, tuple[bytes, ...]]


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
    return list(scanner.texts), list(scanner.ranks), scanner.other_lines, chunk.count(b"\n"), scanner.arrays()


class _Scanner:
    def __init__(self, keywords: tuple[bytes, ...], every_line: bool) -> None:
        self.texts: dict[bytes, int] = {}
        self.ranks: dict[int | None, int] = {}
        self.other_lines: list[tuple[int, bytes]] = []
        self._calls: list[int] = []  # the fields of one after another
        self._find_keyword = re.compile(b"|".join(map(re.escape, keywords))).search
        self._every_line = every_line

    def scan_lines(self, chunk: bytes) -> None:
        lines = chunk.removesuffix(b"\n").split(b"\n") if chunk else []
        bare_lines = without_addresses(chunk).split(b"\n")
        # Twin of repeat.h: lines that differ only in addresses and time have one text and one rank.
        recent: dict[tuple[bytes, bytes], tuple[int, int]] = {}
        following = FOLLOWING

        for offset, (line, bare_line) in enumerate(zip(lines, bare_lines)):
            head, _, ending = bare_line.partition(b") ")
            timed = split_time(ending) if len(line) <= MAX_REGULAR else None  # its cache must not hold huge lines
            if timed:
                time_ns, state = timed
                if known := recent.get((head, state)):
                    text_id, rank_id = known
                    self._calls += text_id, time_ns, offset, rank_id, MISSING
                    following = 0
                    continue

            keyword = self._find_keyword(line)
            if not keyword:
                if following or self._every_line:
                    self.other_lines.append((offset, line))
                    following = max(following - 1, 0)
                continue

            prefix, call = line[: keyword.start()], line[keyword.start() :]
            if ids := self._take_call(offset, prefix, call):
                if timed and _is_repeatable(prefix, call, ending):
                    recent[head, state] = ids
                following = 0
            else:
                self.other_lines.append((offset, line))
                following = FOLLOWING

    def arrays(self) -> tuple[bytes, ...]:
        calls = array("q", self._calls)
        text_ids, times_ns, offsets, rank_ids, stamps_ns = (calls[field::_FIELDS] for field in range(_FIELDS))
        if len(self.ranks) < 2:
            del rank_ids[:]
        if stamps_ns.count(MISSING) == len(stamps_ns):
            del stamps_ns[:]
        return tuple(values.tobytes() for values in (text_ids, times_ns, offsets, rank_ids, stamps_ns))

    def _take_call(self, offset: int, prefix: bytes, line: bytes) -> tuple[int, int] | None:
        """If the line is regular, record its call and return the ids of its text and its rank."""
        if len(line) > MAX_REGULAR:
            return None
        call = read_mkl(line) if line.startswith(b"MKL_VERBOSE ") else read_onednn(line)
        if not call or (call.rest and self._find_keyword(call.rest)):
            return None
        if call.text not in self.texts and _NEEDS_A_DIALECT.match(call.text):
            return None
        text_id = self.texts.setdefault(call.text, len(self.texts))
        rank_id = self.ranks.setdefault(read_rank(prefix), len(self.ranks))
        self._calls += text_id, call.time_ns, offset, rank_id, call.stamp_ns
        return text_id, rank_id


def _is_repeatable(prefix: bytes, call: bytes, ending: bytes) -> bool:
    """Whether addresses were dropped only from the call's arguments, and its time is the one that was read."""
    is_blas = call.startswith(b"MKL_VERBOSE ") and not call.startswith(b"MKL_VERBOSE FFT(")
    return is_blas and b"x" not in prefix + ending and b") " not in prefix
