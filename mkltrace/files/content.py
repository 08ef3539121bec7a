"""Tell what an input holds, whatever its name, and turn it into UTF-8 or ASCII-compatible text."""

import codecs
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mkltrace.errors import InputError
from mkltrace.files.compression import compression_of, decompress
from mkltrace.files.lookahead import Lookahead
from mkltrace.files.saved import holds_a_profile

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
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # first, as it starts like UTF-16's
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class Content(NamedTuple):
    blocks: Iterable[bytes]
    is_compressed: bool = False
    is_profile: bool = False


def open_content(blocks: Iterable[bytes]) -> Content:
    data = Lookahead(blocks)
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

    if head.startswith(codecs.BOM_UTF8):
        data.read(len(codecs.BOM_UTF8))
    elif encoding := _wide_encoding(head):
        data = Lookahead(_as_utf_8(data, encoding))
    return Content(data, is_compressed=compressions > 0, is_profile=holds_a_profile(data))


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    # Without a mark, eight ASCII characters in UTF-16 show by their zeros.
    even, odd = head[0:16:2], head[1:16:2]
    if odd == bytes(8) and all(even):
        return "utf-16-le"
    if even == bytes(8) and len(odd) == 8 and all(odd):
        return "utf-16-be"
    return None


def _as_utf_8(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    for text in codecs.iterdecode(blocks, encoding, errors="replace"):
        yield text.encode()
