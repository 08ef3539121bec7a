"""Tell what an input holds, whatever its name, and turn it into UTF-8 or ASCII-compatible text."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mkltrace.errors import InputError
from mkltrace.files.compression import compression_of, decompress
from mkltrace.files.lookahead import Lookahead
from mkltrace.files.saved import holds_a_profile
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
