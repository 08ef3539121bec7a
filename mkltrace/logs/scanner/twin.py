"""The Python twin of the extension in `c/`: the same names with the same results."""

import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from mkltrace.logs.scanner import forms
from mkltrace.logs.scanner.forms import MAX_PREFIX, MAX_REGULAR, FormMatch
from mkltrace.model.batch import MISSING
from mkltrace.patterns import regex
from mkltrace.system import read_at

FOLLOWING = 12  # a wrapped line continues on at most this many more
_MAX_OWN_LINE = 1 << 14  # of a line without a keyword, so that a slow --phase pattern cannot hang on binary output
_MAX_REMAINDER = 48  # bytes in a line that has only the last digits of a wrapped time
_MAX_RECORD_LINES = MAX_REGULAR // len(b"i!  \n")
_FIELDS = 5  # of a row: text number, time, line offset, tag id, time stamp

_INTEGER_ARGUMENT = regex(rb"(?<= [(,] ) ( -? (?: 0 | [1-9] \d{0,17} ) ) (?= [,)] )  # 12 or -1, but not 007")
_NEEDS_A_DIALECT = regex(
    rb"""(?s)
      .{4,}? (?: \x1b | _VERBOSE | _verbose )   # a colour code, or the start of a second call
    | .*? CNR: .* (?: CNR: | \[ )               # the end of a second call, a tag, or a logger's remark
    | _verbose, .* [\\"\r]                     # the end of a line, as JSON or a terminal has it
    | MKL_VERBOSE [ ] END [ ]                   # half of a sparse call
    """,
)
_OWN_KEYWORD_OF_A_STATE = regex(rb"M (?= M: ) | B (?= LAS: )  # its first byte; any other is of a line that follows")
_PLAIN_CALLS = regex(
    rb"""
    (?<= \n )
    (?: MKL_VERBOSE [ ] (?= .{16} ) [A-Z\d_]{1,16} \( .*  # C looks at 16 bytes at once
        (?<! [(,\r] ) \n                                # else the newline may be an argument
    )+
    """
)

_Columns: TypeAlias = tuple[bytes, ...]  # in C, buffers of another type
ScanFields: TypeAlias = tuple[_Columns, _Columns, list[bytes], bytes, list[tuple[int, bytes]], int]


def split_integers(text: bytes, /) -> tuple[bytes, tuple[int, ...]]:
    """Return the text with a 0 for each integer in a list of arguments, and those integers."""
    if len(text) > MAX_REGULAR:
        return text, ()
    pieces = _INTEGER_ARGUMENT.split(text)
    between, integers = pieces[::2], pieces[1::2]
    return b"0".join(between), tuple(map(int, integers))


def without_plain_calls(data: bytes, /) -> bytes:
    """Return it without the whole lines of MKL's commonest form. The first stays, as it may have lost its start."""
    return _PLAIN_CALLS.sub(b"", data)


def count_newlines(data: bytes | memoryview, /) -> int:
    return bytes(data).count(b"\n")


class Texts:
    """A table that numbers texts from 0, in no promised order."""

    def __init__(self) -> None:
        self._texts: list[bytes] = []
        self._numbers: dict[bytes, int] = {}
        self._size = 0

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, number: int) -> bytes:
        return self._texts[number]

    def number_of(self, text: bytes, /) -> int:
        number = self._numbers.setdefault(text, len(self._texts))
        if number == len(self._texts):
            self._texts.append(text)
            self._size += len(text)
        return number

    def size_in_memory(self) -> int:
        """Return a rough size in bytes."""
        return self._size

    def families_among(self, text_numbers: Sequence[int], least: int, /) -> list[tuple[tuple[int, ...], ...]]:
        """Return each set of at least `least` of these texts that differ only in their integers, as columns.

        The first column has their places in `text_numbers`, and each further one an integer of each text.
        """
        rows_by_template = defaultdict(list)
        for place, number in enumerate(text_numbers):
            if len(self[number]) <= MAX_REGULAR:
                template, integers = split_integers(self[number])
                rows_by_template[template].append((place, *integers))
        return [tuple(zip(*rows)) for rows in rows_by_template.values() if len(rows) >= least]


class Scanner:
    """Scans chunks into the fields of a `Scan`, except for its texts, with the arrays as bytes.

    A line is a row if its first keyword starts a regular form. Other lines are handed over if they
    hold a keyword, may continue one that does or one in the previous chunk, or all are asked for.
    """

    def __init__(self, texts: Texts, keywords: tuple[bytes, ...], every_line: bool, /) -> None:
        self.texts = texts
        self.find_keyword = re.compile(b"|".join(map(re.escape, keywords))).search
        self.every_line = every_line

    def scan_pieces(self, pieces: tuple[bytes | memoryview, ...], no_records_from: int, /) -> ScanFields:
        """Scan the chunk that the pieces make when they are joined."""
        return _ChunkScan(self, b"".join(pieces), no_records_from).scan()

    def scan_span(self, descriptor: int, start: int, end: int, no_records_from: int, /) -> ScanFields:
        data = read_at(descriptor, end - start, start)
        if len(data) < end - start:
            raise EOFError("the file ends before the span")
        return self.scan_pieces((data,), no_records_from)


class _ChunkScan:
    def __init__(self, scanner: Scanner, data: bytes, no_records_from: int) -> None:
        self._scanner = scanner
        self._data = data
        self._no_records_from = no_records_from
        *self._whole_lines, last_line = data.split(b"\n")
        self._lines = [*self._whole_lines, last_line] if last_line else self._whole_lines

        self._calls: list[int] = []  # the fields of one after another
        self._markers: list[int] = []
        self._tags: dict[bytes, int] = {}
        self._record_offsets: list[int] = []
        self._seen_records: set[tuple[bytes, bytes]] = set()
        self._texts_without_splices: set[bytes] = set()
        # In place of the patterns: lines that differ only in addresses and time have one text and one tag.
        self._recent: dict[tuple[bytes, bytes], tuple[int, int]] = {}

    def scan(self) -> ScanFields:
        other_lines = []
        bare_lines = forms.without_addresses(self._data).split(b"\n")
        continuations = FOLLOWING
        next_offset = 0
        for offset, (line, bare_line) in enumerate(zip(self._lines, bare_lines)):
            if offset < next_offset:
                continue
            if taken_count := self._take(offset, line, bare_line):
                next_offset, continuations = offset + taken_count, 0
            elif self._scanner.find_keyword(line):
                other_lines.append((offset, line))
                continuations = FOLLOWING
            elif continuations or self._scanner.every_line:
                other_lines.append((offset, line[:_MAX_OWN_LINE]))
                continuations = max(continuations - 1, 0)

        calls, markers = self._columns(self._calls), self._columns(self._markers)
        record_offsets = array("q", self._record_offsets).tobytes()
        return calls, markers, list(self._tags), record_offsets, other_lines, len(self._whole_lines)

    def _columns(self, rows: list[int]) -> _Columns:
        fields = array("q", rows)
        text_numbers, times_ns, offsets, tag_ids, stamps_ns = (fields[field::_FIELDS] for field in range(_FIELDS))
        if offsets == array("q", range(len(offsets))):
            del offsets[:]
        if len(self._tags) < 2:
            del tag_ids[:]
        if stamps_ns.count(MISSING) == len(stamps_ns):
            del stamps_ns[:]
        return tuple(values.tobytes() for values in (text_numbers, times_ns, offsets, tag_ids, stamps_ns))

    def _take(self, offset: int, line: bytes, bare_line: bytes) -> int:
        """Add a row if a regular form starts in this line. Return how many lines it took, which may be 0."""
        head, _, ending = bare_line.partition(b") ")
        timed = forms.split_time(ending) if len(line) <= MAX_REGULAR else None  # its cache must hold no huge line
        if timed and (ids := self._recent.get((head, timed[1]))):
            self._calls += ids[0], timed[0], offset, ids[1], MISSING
            return 1

        keyword = self._scanner.find_keyword(line)
        if not keyword or keyword.start() > MAX_PREFIX or len(line) - keyword.start() > MAX_REGULAR:
            return 0
        prefix, rest = line[: keyword.start()], line[keyword.start() :]
        found = self._read_form(offset, prefix, rest)
        if not (found and self._is_for_us(offset, found)):
            return self._take_glued_calls(offset, prefix, rest) if rest.startswith(b"MKL_VERBOSE ") else 0

        number, tag_id = self._ids_of(found)
        is_sparse = found.more_lines and rest.startswith(b"MKL_VERBOSE ")  # it stands where its time does
        rows = self._markers if rest.startswith(b"MKLTRACE_") else self._calls
        rows += number, found.time_ns, offset + bool(is_sparse), tag_id, found.stamp_ns
        if found.more_lines:
            self._record_offsets.append(offset)
        elif timed and _is_repeatable(prefix, rest, ending):
            self._recent[head, timed[1]] = number, tag_id
        return 1 + found.more_lines

    def _take_glued_calls(self, offset: int, prefix: bytes, rest: bytes) -> int:
        matches = forms.read_glued_calls(prefix, rest)
        if not (matches and all(self._is_for_us(offset, found) for found in matches)):
            return 0
        for found in matches:
            number, tag_id = self._ids_of(found)
            self._calls += number, found.time_ns, offset, tag_id, MISSING
        return 1

    def _ids_of(self, found: FormMatch) -> tuple[int, int]:
        """Return the number of the line's text, and the id of its tag."""
        number = self._scanner.texts.number_of(found.text)
        return number, self._tags.setdefault(forms.tag_of(found.prefix), len(self._tags))

    def _read_form(self, offset: int, prefix: bytes, rest: bytes) -> FormMatch | None:
        """Read a line in whichever regular form it has. `rest` starts at its first keyword."""
        has_keyword = self._scanner.find_keyword
        if rest.startswith(b"MKLTRACE_"):
            return forms.read_marker(prefix, rest, has_keyword)
        if rest.startswith(b"BLAS"):
            return forms.read_cublas(prefix, rest, self._lines_after(offset, _MAX_RECORD_LINES), has_keyword)
        if rest.startswith(b"MKL_VERBOSE "):
            if sparse := forms.read_sparse(prefix, rest, self._lines_after(offset, 1), has_keyword):
                return sparse
            call = forms.read_mkl(rest)
        else:
            is_onednn = prefix.endswith((b"onednn", b"dnnl", b"mkldnn"))  # other tools copy its form
            may_go_on = offset + 1 == len(self._lines) or len(self._lines[offset + 1]) < _MAX_REMAINDER
            call = forms.read_onednn(rest) if is_onednn and not may_go_on else None
        if not call or has_keyword(call.rest):
            return None
        return FormMatch(prefix, call.text, call.time_ns, call.stamp_ns)

    def _lines_after(self, offset: int, count: int) -> list[bytes]:
        return self._whole_lines[offset + 1 : offset + 1 + count]

    def _is_for_us(self, offset: int, found: FormMatch) -> bool:
        """Tell whether a match becomes a row, or must go to its dialect after all."""
        if found.more_lines and offset >= self._no_records_from:
            return False
        if found.text.startswith(b"cuBLAS "):  # its dialect must see one of each
            was_seen = (found.prefix, found.text) in self._seen_records
            self._seen_records.add((found.prefix, found.text))
            return was_seen
        if found.text.startswith(b"MKLTRACE_") or found.text in self._texts_without_splices:
            return True
        _, _, state = found.text.partition(b"CNR:")
        if _NEEDS_A_DIALECT.match(found.text) or self._scanner.find_keyword(_OWN_KEYWORD_OF_A_STATE.sub(b"?", state)):
            return False
        self._texts_without_splices.add(found.text)
        return True


def _is_repeatable(prefix: bytes, call: bytes, ending: bytes) -> bool:
    """Tell whether the line can be cached: only its arguments lost addresses, and its time is the one that was read."""
    is_blas = call.startswith(b"MKL_VERBOSE ") and not call.startswith(b"MKL_VERBOSE FFT(")
    return is_blas and b"x" not in prefix + ending and b") " not in prefix
