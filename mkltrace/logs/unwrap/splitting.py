"""Cut a line of a file into the lines that the program printed.

One line of a file can hold many:

    {"text": ["MKL_VERBOSE DDOT(...) 5.06us CNR:OFF\\n", "MKLTRACE_END solve\\n"]}
    [0] MKL_VERBOSE DGEMM(N,N,12,1[1] MKL_VERBOSE DDOT(...) 5.06us CNR:OFF
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from mkltrace.logs import dialects, markers
from mkltrace.logs.dialects.base import Line
from mkltrace.logs.ranks import RankReader, added_prefix_of
from mkltrace.patterns import regex

_MAX_PREFIX = 512
_MAX_TAG = 80

_STARTS = (*dialects.LINE_STARTS, markers.KEYWORD)
_RECORD_START = regex(b"|".join(map(re.escape, _STARTS)))
_DIVIDER = regex(rb'[\r\\"&<>]')
_MARKUP_LINE_END = regex(rb"&\#0?10; | <br [ ]? /? > | </ [\w-]+ > | \]\]>")
_ESCAPED_LINE_END = regex(rb"(?<! \\ ) (?: \\r )? \\n")
_ESCAPED_CARRIAGE_RETURN = regex(rb"(?<! \\ ) \\r")
_ESCAPE_AFTER_A_RECORD = regex(rb"""\\n ["', ]* (?: %s | \Z )""" % b"|".join(map(re.escape, _STARTS)))
_LOOKS_LIKE_JSON = regex(
    rb"""
      ^ \s* " | " \s* : \s* ["\[] | \\n" | \["
    | (?: , | \b (?: msg | message | log ) = ) "  # CSV and logfmt quote alike
    """
)
_JSON_QUOTE = regex(rb"""(?<! \\ ) "  # that opens or closes a string""")
_JSON_ESCAPE = regex(rb"""\\ (?: u00 (?P<code> [2-7][0-9a-fA-F] ) | (?P<itself> ["/\\] ) )  # \u003c  \" """)
_JSON_PUNCTUATION = b" \t,:[]{}"
_BRACKETED_TAG_AT_END = regex(rb"\[ [\w,.@-]* \d \] \S* [ ]? $  # [1]   [1,3]<stdout>:   [default1]:")
_LABEL_AT_END = regex(rb"[ ]* \d+ : [ ] $")


def split_line(number: int, in_file: bytes, ranks: RankReader) -> list[Line]:
    start = _RECORD_START.search(in_file)
    if start and (_RECORD_START.search(in_file, start.end()) or _DIVIDER.search(in_file)):
        return list(_lines_in(number, in_file, start.start(), ranks))
    # It has nothing to cut, or it is the program's own line, which stays whole for --phase.
    prefix = _prefix_of(in_file, start)
    return [Line(number, in_file, prefix, ranks.rank_in(prefix), in_file, bool(start), lacks_newline=False)]


def _prefix_of(text: bytes, record: re.Match[bytes] | None) -> bytes:
    return text[: record.start()][-_MAX_PREFIX:] if record else added_prefix_of(text)


def _lines_in(number: int, in_file: bytes, first_record: int, ranks: RankReader) -> Iterator[Line]:
    for stretches in _printed_lines(in_file, first_record):
        rank = None
        for text, lacks_newline in _records_of(stretches):
            start = _RECORD_START.search(text)
            prefix = _prefix_of(text, start)
            if (own_rank := ranks.rank_in(prefix)) is not None:
                rank = own_rank  # else that of the text before it holds on
            yield Line(number, text, prefix, rank, in_file, has_record=bool(start), lacks_newline=lacks_newline)


def _printed_lines(in_file: bytes, first_record: int) -> list[list[bytes]]:
    """Each as the stretches into which carriage returns or the quotes of JSON strings divide it."""
    text = _MARKUP_LINE_END.sub(b"\n", in_file.removeprefix(b"b'"))  # Python prints bytes so
    is_in_a_string = _is_in_a_string(in_file, first_record)
    if is_in_a_string:
        text = _ESCAPED_CARRIAGE_RETURN.sub(b"\r", _ESCAPED_LINE_END.sub(b"\n", text))
    lines = [[stretch for stretch in line.split(b"\r") if stretch] for line in text.split(b"\n")]
    if is_in_a_string and _LOOKS_LIKE_JSON.search(in_file):
        return [[string for stretch in line for string in _json_strings(stretch)] for line in lines]
    return lines


def _is_in_a_string(in_file: bytes, first_record: int) -> bool:
    """Otherwise a backslash or a quote is just that, as in a region named `fit $\\rho$`."""
    before = in_file[:first_record]
    return b'"' in before or b"'" in before or bool(_ESCAPE_AFTER_A_RECORD.search(in_file))


def _records_of(stretches: list[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each with whether another follows it at once."""
    for stretch in stretches:
        *earlier, last = _records_in(stretch)
        for record in earlier:
            yield record, True
        yield last, False


def _json_strings(text: bytes) -> list[bytes]:
    """This does not parse, as the text may begin or end inside a string."""
    strings = [string for string in _JSON_QUOTE.split(text) if string.strip(_JSON_PUNCTUATION)]
    return [_JSON_ESCAPE.sub(_unescaped, string) for string in strings]


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return escape["itself"] or bytes([int(escape["code"], 16)])


def _records_in(text: bytes) -> list[bytes]:
    """Cut before each record but the first, and before its rank tag if it has one."""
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
    """Slurm pads its labels to one size, which tells a label from the digits before it: `DDOT(121: `."""
    if tag := _BRACKETED_TAG_AT_END.search(text):
        return len(tag[0])
    if label_size and _LABEL_AT_END.fullmatch(text[-label_size:]):
        return label_size
    return 0
