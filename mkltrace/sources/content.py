"""Tell what an input holds, whatever its name, and turn it into UTF-8 or ASCII-compatible text."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mkltrace.errors import InputError
from mkltrace.sources.compression import compression_of, decompress
from mkltrace.sources.stream import Stream

_MAX_LAYERS = 4
_HEAD = 1 << 16

_FIRST_KEY = re.compile(rb'\s*\{\s*("schema"\s*:\s*\d|"banners"\s*:\s*\[|"complete"\s*:\s*\w+\s*,\s*"kind")')

_UNREADABLE = {
    (257, b"ustar"): "a tar archive: unpack it and name the folder, or pipe `tar -xOf` in",
    (0, b"PK\x03\x04"): "a zip archive: unpack it and name the folder, or pipe `unzip -p` in",
    (0, b"7z\xbc\xaf"): "a 7-Zip archive: unpack it first",
    (0, b"\x04\x22\x4d\x18"): "lz4 data: pipe `lz4 -dc` in",
    (0, b"SQLite format 3\0"): "an SQLite database, not a log",
}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class Content(NamedTuple):
    blocks: Iterable[bytes]
    is_compressed: bool = False
    is_profile: bool = False


def open_content(blocks: Iterable[bytes]) -> Content:
    stream, layers = Stream(blocks), 0
    while compression_of(stream):
        if layers == _MAX_LAYERS:
            raise InputError("it is compressed over and over")
        stream, layers = Stream(decompress(stream)), layers + 1
    head = stream.at_hand(512)
    for (offset, magic), what in _UNREADABLE.items():
        if head.startswith(magic, offset):
            raise InputError(f"it is {what}")
    if head.startswith(codecs.BOM_UTF8):
        stream.read(len(codecs.BOM_UTF8))
    elif encoding := _wide_encoding(head):
        stream = Stream(_transcode(stream, encoding))
    return Content(stream, layers > 0, _is_profile(stream))


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    if b"\0" in head[:2] and (unmarked := re.match(rb"((?:[^\0]\0){8})|(?:\0[^\0]){8}", head)):
        return "utf-16-le" if unmarked[1] else "utf-16-be"
    return None


def _transcode(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    for text in codecs.iterdecode(blocks, encoding, errors="replace"):
        yield text.encode()


def _is_profile(stream: Stream) -> bool:
    """Whether this is our JSON, perhaps with sorted keys, and not a notebook or a program's own JSON."""
    if not (stream.at_hand(64).lstrip().startswith(b"{") and _FIRST_KEY.match(stream.peek(64))):
        return False
    return not re.match(rb"\s*\{.*\}\s*\n\s*\S", stream.peek(_HEAD))  # one object, and then more
