"""Tell what an input holds, whatever its name, and turn it into UTF-8 or ASCII-compatible text."""

import codecs
from collections.abc import Iterable
from typing import NamedTuple

from mkltrace.errors import InputError
from mkltrace.files.compression import compression_of, decompress
from mkltrace.files.encodings import as_utf_8, wide_encoding
from mkltrace.files.lookahead import Lookahead
from mkltrace.files.notebook import is_notebook, without_cell_sources
from mkltrace.files.saved import holds_a_profile

CALL_LOG_START = b"MKLTRACE_CALLS "
_MAX_COMPRESSIONS = 4  # one inside the other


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

    has_a_mark = head.startswith(codecs.BOM_UTF8)
    if has_a_mark:
        data.read(len(codecs.BOM_UTF8))
    elif encoding := wide_encoding(head):
        data = Lookahead(as_utf_8(data, encoding))
    if _starts_a_call_log(data):
        return Content(data, is_compressed=compressions > 0, is_call_log=True)
    if is_notebook(data.peek_at_hand(512)):
        data = Lookahead(without_cell_sources(data))
    is_as_stored = data is stored and not has_a_mark
    return Content(data, compressions > 0, is_profile=holds_a_profile(data), is_as_stored=is_as_stored)


def _starts_a_call_log(data: Lookahead) -> bool:
    """A live pipe is kept waiting only if its first bytes could be that."""
    size = len(CALL_LOG_START)
    could_be = CALL_LOG_START.startswith(data.peek_at_hand(size)[:size])
    return could_be and data.peek(size).startswith(CALL_LOG_START)
