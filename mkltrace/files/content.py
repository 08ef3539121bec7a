"""Tell what an input holds, whatever its name, and turn it into UTF-8 or ASCII-compatible text."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mkltrace.errors import InputError
from mkltrace.files.compression import compression_of, decompress
from mkltrace.files.lookahead import Lookahead
from mkltrace.patterns import regex

CALL_LOG_START = b"MKLTRACE_CALLS "
_MAX_COMPRESSIONS = 4  # one inside the other
_ENCODINGS_WITH_A_MARK = ("utf-8-sig", "utf-16", "utf-32")
_ASCII_RUN = regex(rb"[ -~]{32}")  # even Chinese in UTF-16 has none

_NOTEBOOK_START = regex(
    rb"""  # Jupyter, Colab and Kaggle order the keys each in their own way
    \s* \{ \s*
    (?: "cells" | "nbformat" | "nbformat_minor" | "metadata" (?s: .* ) "(?: kernelspec | language_info )" ) \s* :
    """
)
_STRING = rb'" [^"\\]* (?: \\. [^"\\]* )* "'
_CELL_SOURCE = regex(rb'(?<! \\ ) "source" \s* : \s* (?: %s | \[ (?: \s* %s \s* ,? )* )' % (_STRING, _STRING))

# Our own JSON is told whatever the order of its keys. A log may start with JSON too: a notebook, JSON lines, or the
# settings that a program prints first.
_MAX_HEAD = 1 << 22
_SMALL_HEAD = 1 << 12  # up to here a pipe is asked for no more than it has

_PROFILE_AS_WE_WRITE_IT = regex(rb""" \{ \n [ ]{2} "schema": [ ] \d+ , \n [ ]{2} "kind": [ ] "profile", \n """)
_CONFLICT = b"<<<<<<<"
_MAY_OPEN_AN_OBJECT = regex(rb""" \s* (?: <{7} | \{ \s* (?: ["<] | \Z ) ) """)
_OBJECT_ON_ONE_LINE = regex(rb"\s* \{ .* \} [ \t\r]* \n")
_INDENTED_OBJECT = regex(rb"""(?s) \s* \{ \r?\n [ \t] .*? \n \} """)
_LINE_THAT_IS_NO_JSON = regex(rb""" \n [^\s"{}\[\],<=>|\d-] """)  # nor a conflict marker

_AS_WE_START = regex(rb""" \s* \{ \s* "schema" \s* : \s* \d """)
_SCHEMA = regex(rb""" "schema" \s* : \s* \d """)
_KIND = regex(rb""" "kind" \s* : \s* "(?P<kind> profile | baseline | diff | advise | replay )" """)
_LIST_OF_ROUTINES = regex(rb""" "(?: shapes | routines | slowest | slowest_rest | changes )" \s* : \s* \[ \s* \{ """)
_LIBRARY = regex(rb""" "library" \s* : \s* " """)
_NOTEBOOK_CELL = regex(rb""" (?<! \\ ) "cell_type" \s* : """)


class _Unreadable(NamedTuple):
    magic: bytes
    description: str
    offset: int = 0


_UNREADABLE = (
    _Unreadable(b"ustar", "a tar archive: unpack it and name the folder, or pipe `tar -xOf` in", offset=257),
    _Unreadable(b"PK\x03\x04", "a zip archive: unpack it and name the folder, or pipe `unzip -p` in"),
    _Unreadable(b"7z\xbc\xaf", "a 7-Zip archive: unpack it first"),
    _Unreadable(b"\x04\x22\x4d\x18", "lz4 data: pipe `lz4 -dc` in"),
    _Unreadable(b"SQLite format 3\0", "an SQLite database, not a log"),
)


class Content(NamedTuple):
    blocks: Iterable[bytes]
    is_compressed: bool = False
    is_profile: bool = False
    is_call_log: bool = False
    is_as_stored: bool = False  # the blocks are the input's own bytes, all of them


def open_content(blocks: Iterable[bytes]) -> Content:
    data = stored = Lookahead(blocks)
    compressions = 0
    while compression_of(data):
        if compressions == _MAX_COMPRESSIONS:
            raise InputError("it is compressed over and over")
        data = Lookahead(decompress(data))
        compressions += 1

    head = data.peek_at_hand(512)
    for unreadable in _UNREADABLE:
        if head.startswith(unreadable.magic, unreadable.offset):
            raise InputError(f"it is {unreadable.description}")

    # Only a byte order mark is trusted. Without one, stray NUL bytes would pass for UTF-16, and hide every call.
    if (encoding := json.detect_encoding(head)) in _ENCODINGS_WITH_A_MARK:
        data = Lookahead(_as_utf_8(data, encoding))
    if _starts_a_call_log(data):
        return Content(data, is_compressed=compressions > 0, is_call_log=True)
    if _is_notebook(data.peek_at_hand(512)):
        data = Lookahead(_without_cell_sources(data))
    return Content(data, compressions > 0, is_profile=holds_a_profile(data), is_as_stored=data is stored)


def _as_utf_8(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    for block in blocks:
        yield decoder.decode(block).encode()
        if encoding != "utf-8-sig" and _ASCII_RUN.search(block):  # it was just decoded to nonsense
            raise InputError(f"it starts as {encoding.upper()} and goes on as plain text: save it in one encoding")
    yield decoder.decode(b"", final=True).encode()


def _starts_a_call_log(data: Lookahead) -> bool:
    """Return whether the tracer's log begins here. A live pipe is kept waiting only if its first bytes fit."""
    size = len(CALL_LOG_START)
    could_be = CALL_LOG_START.startswith(data.peek_at_hand(size)[:size])
    return could_be and data.peek(size).startswith(CALL_LOG_START)


def _is_notebook(head: bytes) -> bool:
    return head.lstrip().startswith(b"{") and bool(_NOTEBOOK_START.match(head))


def _without_cell_sources(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield a Jupyter notebook without its cells' sources, which may quote a call or a marker. It is read whole."""
    read: list[bytes] = []
    try:
        read.extend(blocks)
    except InputError:
        yield _CELL_SOURCE.sub(_newlines_of, b"".join(read))
        raise
    yield _CELL_SOURCE.sub(_newlines_of, b"".join(read))


def _newlines_of(source: re.Match[bytes]) -> bytes:
    """Return only its line ends, so that the other lines keep their numbers."""
    return b"\n" * source[0].count(b"\n")


def holds_a_profile(data: Lookahead) -> bool:
    """Return whether this is JSON that we wrote. Loading tells whether it is sound."""
    start = data.peek_at_hand(64).lstrip()
    if not start.startswith((b"{", _CONFLICT)):  # a live log is not kept waiting for more
        return False
    if _PROFILE_AS_WE_WRITE_IT.match(start):  # to search all of it would take longer than to load it
        return True
    text, is_one_line = _first_object(data)
    if _NOTEBOOK_CELL.search(text):
        return False
    if _SCHEMA.search(text) and _KIND.search(text):
        return not (is_one_line and _more_follows(data, text))
    # The file may be cut short, or those two keys may lie beyond a long list.
    looks_like_ours = _AS_WE_START.match(text) or (_LIST_OF_ROUTINES.search(text) and _LIBRARY.search(text))
    return bool(looks_like_ours) and not _more_follows(data, text)


def kind_of(blocks: Iterable[bytes]) -> str:
    """Return the `kind` of our JSON without loading it. As we write it, the first block tells."""
    rest = iter(blocks)
    head = next(rest, b"")
    found = _KIND.search(head) or _KIND.search(head + b"".join(rest))
    return found["kind"].decode() if found else "profile"


def _first_object(data: Lookahead) -> tuple[bytes, bool]:
    """Return the text of the first object, or the start of a long one, and whether it is all on one line."""
    while True:
        head = data.peek_at_hand(_MAX_HEAD)
        if not _MAY_OPEN_AN_OBJECT.match(head):
            return b"", False
        if line := _OBJECT_ON_ONE_LINE.match(head):
            return line[0], True
        if end := _INDENTED_OBJECT.match(head) or _LINE_THAT_IS_NO_JSON.search(head):
            return head[: end.end()], False
        wanted = len(head) + 1 if len(head) < _SMALL_HEAD else 2 * len(head)
        if len(head) == _MAX_HEAD or len(data.peek(wanted)) == len(head):
            return head, False


def _more_follows(data: Lookahead, text: bytes) -> bool:
    if len(text) == _MAX_HEAD:  # the object itself goes on
        return False
    return bool(data.peek(len(text) + 64)[len(text) :].strip())
