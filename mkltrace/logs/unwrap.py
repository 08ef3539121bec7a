"""Undo what happened to a log after the library printed it, once for all dialects.

    with_newlines  mends a log whose lines end in a carriage return
    clean_line     takes out colour codes, and the zeros of UTF-16
    split_line     parts the records that share a line: in JSON, after a carriage return, or spliced by a launcher
    LineJoiner     joins a record that was wrapped over several lines

What comes out is a `Line`, with at most one record and the rank that printed it.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from mkltrace.logs import dialects, markers
from mkltrace.logs.dialects.base import MAX_SHOWN, Dialect, Line
from mkltrace.logs.ranks import RankReader, added_prefix_of
from mkltrace.logs.scanner import FOLLOWING
from mkltrace.patterns import regex

_UTF_16 = regex(rb"(?: [^\0] \0 ){8}")
_COLOUR_CODE = regex(
    rb"""  # \x1b[01;31m
    (?: \x1b | \\u001b | \\x1b )  # the escape itself, or as JSON and Python spell it
    (?: \[ [\d;?]* [A-Za-z] | \(B )  # `tput sgr0` has the second
    """,
)
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()


def clean_line(line: bytes) -> bytes:
    """Remove what terminals, editors and shells add to a line."""
    # Looking for a byte first spares most lines the patterns.
    if b"\0" in line and _UTF_16.search(line):  # appended in mid-file
        line = line.replace(b"\0", b"")
    if b"\x1b" in line or b"1b[" in line:
        line = _COLOUR_CODE.sub(b"", line)
    return line.replace(_NO_BREAK_SPACE, b" ").removesuffix(b"\r")


_MAX_PREFIX = 512
_MAX_TAG = 80

_STARTS = (*dialects.LINE_STARTS, markers.KEYWORD)
_RECORD_START = regex(b"|".join(map(re.escape, _STARTS)))
_RUN_OF_KEYWORDS = regex(rb"( (?: %s ) [ ]? ) \1{2,}  # two say as much" % b"|".join(map(re.escape, _STARTS)))
_DIVIDER = regex(rb'[\r\\"&<>]')
_MARKUP_LINE_END = regex(rb"&\#0?10; | <br [ ]? /? > | </ [\w-]+ > | \]\]>")
# These look behind only after their first byte, which makes them ten times as quick.
_ESCAPED_LINE_END = regex(rb"\\ (?<! \\\\ ) (?: r \\ )? n")
_ESCAPED_CARRIAGE_RETURN = regex(rb"\\ (?<! \\\\ ) r")
_ESCAPE_AFTER_A_RECORD = regex(rb"""\\n ["', ]* (?: %s | \Z )""" % b"|".join(map(re.escape, _STARTS)))
_LOOKS_LIKE_JSON = regex(
    rb"""
      ^ \s* " | " \s* : \s* ["\[] | \\n" | \["
    | (?: , | \b (?: msg | message | log ) = ) "  # CSV and logfmt quote alike
    """
)
_JSON_QUOTE = regex(rb"""" (?<! \\" )  # that opens or closes a string""")
_JSON_ESCAPE = regex(rb"""\\ (?: u00 (?P<code> [2-7][0-9a-fA-F] ) | (?P<itself> ["/\\] ) )  # \u003c  \" """)
_JSON_PUNCTUATION = b" \t,:[]{}"
_BRACKETED_TAG_AT_END = regex(rb"\[ [\w,.@-]* \d \] \S* [ ]? $  # [1]   [1,3]<stdout>:   [default1]:")
_LABEL_AT_END = regex(rb"[ ]* \d+ : [ ] $")


def ends_lines_with_returns(line: bytes) -> bool:
    """Tell whether a carriage return stands between two records. A progress bar's does not: a record ends a line."""
    first = _RECORD_START.search(line) if line.find(b"\r", 0, -1) >= 0 else None
    after_first = line.find(b"\r", first.end()) if first else -1
    return after_first >= 0 and bool(_RECORD_START.search(line, after_first))


def with_newlines(data: bytes) -> bytes:
    """Return the lines with a newline for each carriage return that ends a line, so that the scanner can read them."""
    lines = data.split(b"\n")
    for index, line in enumerate(lines):
        if ends_lines_with_returns(line):
            lines[index] = line.removesuffix(b"\r").replace(b"\r", b"\n")
    return b"\n".join(lines)


def split_line(number: int, in_file: bytes, ranks: RankReader) -> Iterable[Line]:
    """Cut a line of a file into the lines that the program printed. Each of these holds two:

    {"text": ["MKL_VERBOSE DDOT(...) 5.06us CNR:OFF\\n", "MKLTRACE_END solve\\n"]}
    [0] MKL_VERBOSE DGEMM(N,N,12,1[1] MKL_VERBOSE DDOT(...) 5.06us CNR:OFF
    """
    start = _RECORD_START.search(in_file)
    if start and (_RECORD_START.search(in_file, start.end()) or _DIVIDER.search(in_file)):
        return _lines_in(number, in_file, start.start(), ranks)
    # It has nothing to cut, or it is the program's own line, which stays whole for --phase.
    prefix = _prefix_of(in_file, start)
    rank = ranks.rank_in(prefix, number)
    return [Line(number, in_file, prefix, rank, in_file[:MAX_SHOWN], bool(start), lacks_newline=False)]


def _prefix_of(text: bytes, record: re.Match[bytes] | None) -> bytes:
    return text[: record.start()][-_MAX_PREFIX:] if record else added_prefix_of(text[:_MAX_PREFIX])


def _lines_in(number: int, in_file: bytes, first_record: int, ranks: RankReader) -> Iterator[Line]:
    shown = in_file[:MAX_SHOWN]
    for parts in _printed_lines(in_file, first_record):
        rank = None
        for text, lacks_newline in _records_of(parts):
            start = _RECORD_START.search(text)
            prefix = _prefix_of(text, start)
            if (own_rank := ranks.rank_in(prefix, number)) is not None:
                rank = own_rank  # else that of the text before it holds on
            yield Line(number, text, prefix, rank, shown, has_record=bool(start), lacks_newline=lacks_newline)


def _printed_lines(in_file: bytes, first_record: int) -> list[list[bytes]]:
    """Return each printed line as the parts into which carriage returns or the quotes of JSON strings divide it."""
    text = _MARKUP_LINE_END.sub(b"\n", in_file.removeprefix(b"b'"))  # Python prints bytes so
    is_in_a_string = _is_in_a_string(in_file, first_record)
    if is_in_a_string:
        text = _ESCAPED_CARRIAGE_RETURN.sub(b"\r", _ESCAPED_LINE_END.sub(b"\n", text))
    lines = [[part for part in line.split(b"\r") if part] for line in text.split(b"\n")]
    if is_in_a_string and _LOOKS_LIKE_JSON.search(in_file):
        return [[string for part in line for string in _json_strings(part)] for line in lines]
    return lines


def _is_in_a_string(in_file: bytes, first_record: int) -> bool:
    """Tell whether the record is quoted. If not, a backslash is no escape, as in a region named `fit $\\rho$`."""
    before = in_file[:first_record]
    return b'"' in before or b"'" in before or bool(_ESCAPE_AFTER_A_RECORD.search(in_file))


def _records_of(parts: list[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Yield each record, and whether another follows it with no newline between."""
    for part in parts:
        *earlier, last = _records_in(part)
        for record in earlier:
            yield record, True
        yield last, False


def _json_strings(text: bytes) -> list[bytes]:
    """Return the JSON strings in a text. It uses no parser, as the text may begin or end inside a string."""
    strings = [string for string in _JSON_QUOTE.split(text) if string.strip(_JSON_PUNCTUATION)]
    return [_JSON_ESCAPE.sub(_unescaped, string) for string in strings]


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return escape["itself"] or bytes([int(escape["code"], 16)])


def _records_in(text: bytes) -> list[bytes]:
    """Cut before each record but the first, and before its rank tag if it has one."""
    text = _RUN_OF_KEYWORDS.sub(rb"\1\1", text) if len(text) > _MAX_PIECE else text
    starts = [start.start() for start in _RECORD_START.finditer(text) if not _is_mere_word(text, start)]
    if len(starts) < 2:
        return [text]
    label = _LABEL_AT_END.search(text[: starts[0]][-_MAX_TAG:])
    cuts = [0]
    for previous, start in pairwise(starts):
        before = text[max(previous + 1, start - _MAX_TAG) : start]
        cuts.append(start - _size_of_tag_at_end(before, label_size=len(label[0]) if label else 0))
    return [text[begin:end] for begin, end in pairwise([*cuts, len(text)])]


def _is_mere_word(text: bytes, start: re.Match[bytes]) -> bool:
    return start[0] == markers.KEYWORD and not markers.starts_at(text, start.start())


def _size_of_tag_at_end(text: bytes, label_size: int) -> int:
    """Return the length of the rank tag that ends the text, or 0.

    Slurm pads its labels to one size, which tells a label from the digits before it: `DDOT(121: `.
    """
    if tag := _BRACKETED_TAG_AT_END.search(text):
        return len(tag[0])
    if label_size and _LABEL_AT_END.fullmatch(text[-label_size:]):
        return label_size
    return 0


_MAX_LINES = 1 + FOLLOWING  # of one record
_MAX_PIECE = 1 << 14
_USUAL_WIDTHS = (80, 120)  # of a terminal


class LineJoiner:
    """Joins the wrapped records of one source.

    A terminal or a mail program wraps long lines, and a program may pass a newline as a letter:

        > MKL_VERBOSE DGEMM(N,N,12,12,12,0x7ffd12ab34c0,0x7ffd12ab34
        > c0,12,0x7ffd12ab34c0,12,0x7ffd12ab34c0,0x7ffd12ab34c0,12) 1.66ms CNR:OFF Dyn:1 FastMM:1

    A torn line starts in just the same way. So lines are joined only if a dialect finds the result whole, and otherwise
    pass on as they came.
    """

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
        """Pass on the held lines, unless line `next_number`, which starts the next chunk, may continue them."""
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
        whole_text = next(filter(self._is_whole, _ways_to_join(lines)), None)
        if whole_text:
            self._accept(lines, whole_text)
        elif self._joined:  # the record was whole without this line
            self.release()
            self._start_with(line)
        else:
            self._held = lines

    def _accept(self, lines: list[Line], whole_text: bytes) -> None:
        first, last = lines[0], lines[-1]
        self._held, self._joined = lines, first._replace(text=whole_text, in_file=whole_text[:MAX_SHOWN])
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


_MARGIN = b"#> \t"


def _ways_to_join(lines: list[Line]) -> Iterator[bytes]:
    """Yield each text that the lines may have been before wrapping, the likeliest first. Below, | marks the wrap."""
    first = lines[0].text
    others = [_without_prefix(line, lines[0]) for line in lines[1:]]
    if first.endswith((b"(", b",")) and others[0].startswith((b",", b")")):
        yield b"\n".join([first, *others])  # DLACPY(|,2,2   The newline was an argument.

    margin = first.removesuffix(first.lstrip(_MARGIN))
    pieces = [first, *(_without_margin(text, margin) for text in others)]
    yield b"".join(pieces)  # 0x7ffd|12ab
    yield _with_spaces_after_short_lines(pieces, lines)  # MKL_VERBOSE|DGEMM(N,N,0x7ffd|12ab

    unindented = [piece.lstrip() for piece in pieces]
    yield b" ".join(unindented)  # 12)|1.66ms
    yield b"".join(unindented)  # 0x7ffd| 12ab


def _without_prefix(line: Line, first: Line) -> bytes:
    if first.prefix.strip(_MARGIN) and line.text.startswith(first.prefix):  # such as a container's name
        return line.text.removeprefix(first.prefix)
    return line.text.removeprefix(line.prefix) if added_prefix_of(first.text) else line.text


def _without_margin(text: bytes, margin: bytes) -> bytes:
    """Remove the indent or the `> ` of a quotation. A single space stays, as it may be the record's own."""
    text = text.removeprefix(margin)
    stripped = text.lstrip(_MARGIN)
    return text if text == b" " + stripped else stripped


def _with_spaces_after_short_lines(pieces: list[bytes], lines: list[Line]) -> bytes:
    """Join the pieces of a word wrap, which breaks at a space, except in a word that is longer than a line."""
    width = max(len(line.text) for line in lines)
    separators = [b"" if len(line.text) == width else b" " for line in lines]
    return b"".join(piece + separator for piece, separator in zip(pieces, separators)).rstrip(b" ")
