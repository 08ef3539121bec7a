"""Tell what an input holds, whatever its name, and turn it into UTF-8 or ASCII-compatible text."""

import codecs
import json
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mkltrace.errors import InputError
from mkltrace.files.compression import compression_of, decompress
from mkltrace.files.lookahead import Lookahead
from mkltrace.patterns import regex

CALL_LOG_START = b"MKLTRACE_CALLS "
MAX_SAVED_SIZE = 2 * 10**9  # a profile of a million shapes has 0.6 GB, and more with sites or many calls of each
_MAX_EXPANSION = 1000  # under xz, the most regular baseline shrinks to a 300th
# Up to these sizes a file may have shrunk by any factor. Only a profile or a baseline is held whole.
_SMALL_PROFILE, _SMALL_LOG = 8 << 20, 256 << 20
_FIRST_BYTES = 512
_MAX_CELL_SOURCE = 1 << 20  # the rest of a longer one is read as if it were output
_MAX_COMPRESSIONS = 4  # one inside the other
_ENCODINGS_WITH_A_MARK = ("utf-8-sig", "utf-16", "utf-32")
_ASCII_RUN_SIZE = 32  # even Chinese in UTF-16 has no such run
_ASCII_RUN = regex(rb"[ -~]{%d}" % _ASCII_RUN_SIZE)

_PREAMBLE = rb"(?: (?: ``` | // ) .* \n )* \s*"  # the fence of a chat or a ticket, or a comment
_NOTEBOOK_START = regex(
    rb"""  # Jupyter, Colab and Kaggle order the keys each in their own way
    %s \{ \s*
    (?: "cells" | "nbformat" | "nbformat_minor" | "metadata" (?s: .* ) "(?: kernelspec | language_info )" ) \s* :
    """
    % _PREAMBLE
)
_STRING = rb'" [^"\\]* (?: \\. [^"\\]* )* "'
_CELL_SOURCE = regex(rb'"source" \s* : \s* (?: %s | \[ (?: \s* %s \s* ,? )* )' % (_STRING, _STRING))

# Our own JSON is told whatever the order of its keys. A log may start with JSON too: a notebook, JSON lines, or the
# settings that a program prints first.
_MAX_HEAD = 1 << 22
_SMALL_HEAD = 1 << 12  # up to here a pipe is asked for no more than it has

_PROFILE_AS_WE_WRITE_IT = regex(rb""" \{ \n [ ]{2} "schema": [ ] \d+ , \n [ ]{2} "kind": [ ] "profile", \n """)
_MAY_OPEN_AN_OBJECT = regex(rb""" %s (?: <{7} | \{ \s* (?: ["<] | \Z ) ) """ % _PREAMBLE)
_TOO_SHORT_TO_TELL = regex(rb"%s (?: <{0,6} | ` .* | / (?: / .* )? )" % _PREAMBLE)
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


def open_content(blocks: Iterable[bytes], max_saved_size: int = MAX_SAVED_SIZE) -> Content:
    data = stored = Lookahead(blocks)
    compressions = 0
    while compression_of(data):
        if compressions == _MAX_COMPRESSIONS:
            raise InputError("it is compressed over and over")
        data = Lookahead(decompress(data))
        compressions += 1

    head = data.peek_at_hand(_FIRST_BYTES)
    for unreadable in _UNREADABLE:
        if head.startswith(unreadable.magic, unreadable.offset):
            raise InputError(f"it is {unreadable.description}")

    # Only a byte order mark is trusted. Without one, stray NUL bytes would pass for UTF-16, and hide every call.
    if (encoding := json.detect_encoding(head)) in _ENCODINGS_WITH_A_MARK:
        data = Lookahead(_as_utf_8(data, encoding))
    if _starts_a_call_log(data):
        return Content(_within_limits(data, stored, _SMALL_LOG), is_compressed=compressions > 0, is_call_log=True)
    if (start := _start_of_json(data)) and _NOTEBOOK_START.match(start):
        return Content(_without_cell_sources(Lookahead(_within_limits(data, stored, _SMALL_LOG))), compressions > 0)
    if start and holds_a_profile(data):
        return Content(_within_limits(data, stored, _SMALL_PROFILE, max_saved_size), compressions > 0, is_profile=True)
    return Content(data, compressions > 0, is_as_stored=data is stored)


def _as_utf_8(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    recent = b""
    for block in blocks:
        recent = recent[-_ASCII_RUN_SIZE:] + block
        plain = _ASCII_RUN.search(recent) if encoding != "utf-8-sig" else None
        yield decoder.decode(block[: plain.end() - len(recent) + len(block)] if plain else block).encode()
        if plain:  # it was just decoded to nonsense
            raise InputError(f"it starts as {encoding.upper()} and goes on as plain text: save it in one encoding")
    yield decoder.decode(b"", final=True).encode()


def _starts_a_call_log(data: Lookahead) -> bool:
    """Return whether the tracer's log begins here. A live pipe is kept waiting only if its first bytes fit."""
    size = len(CALL_LOG_START)
    could_be = CALL_LOG_START.startswith(data.peek_at_hand(size)[:size])
    return could_be and data.peek(size).startswith(CALL_LOG_START)


def _start_of_json(data: Lookahead) -> bytes:
    """Return the first bytes if they may be JSON, however they arrive. A live log is not kept waiting for more."""
    while True:
        head = data.peek_at_hand(_FIRST_BYTES)
        if not (_MAY_OPEN_AN_OBJECT.match(head) or _TOO_SHORT_TO_TELL.fullmatch(head)):
            return b""
        if len(head) == _FIRST_BYTES or _OBJECT_ON_ONE_LINE.match(head) or len(data.peek(len(head) + 1)) == len(head):
            return head


def _without_cell_sources(data: Lookahead) -> Iterator[bytes]:
    """Yield a Jupyter notebook without its cells' sources, which may quote a call or a marker.

    Their line ends stay, so that the other lines keep their numbers.
    """
    while window := data.peek(2 * _MAX_CELL_SOURCE):
        parts: list[bytes] = []
        position = 0
        for source in _CELL_SOURCE.finditer(window):
            if source.start() >= _MAX_CELL_SOURCE:  # it may go on beyond the window
                break
            parts += window[position : source.start()], b"\n" * source[0].count(b"\n")
            position = source.end()
        parts.append(data.read(max(position, _MAX_CELL_SOURCE))[position:])
        yield b"".join(parts)


def _within_limits(data: Lookahead, stored: Lookahead, small_size: int, max_size: float = math.inf) -> Iterator[bytes]:
    """Yield what was unpacked from `stored`, and raise InputError as soon as it proves too large."""
    size = 0
    for block in data:
        size += len(block)
        if size > max_size:
            raise InputError(f"it is larger than {max_size / 1e9:g} GB, the limit for a saved file: raise --max-shapes")
        if stored.read_size and size > max(_MAX_EXPANSION * stored.read_size, small_size):
            raise InputError(f"it unpacks to over {_MAX_EXPANSION:,} times its size: if it is sound, unpack it first")
        yield block


def holds_a_profile(data: Lookahead) -> bool:
    """Return whether this is JSON that we wrote. Loading tells whether it is sound."""
    if _PROFILE_AS_WE_WRITE_IT.match(data.peek_at_hand(_FIRST_BYTES)):  # quicker than to search all of it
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
    recent = b""
    for block in blocks:
        recent = recent[-_FIRST_BYTES:] + block
        if found := _KIND.search(recent):
            return found["kind"].decode()
    return "profile"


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
