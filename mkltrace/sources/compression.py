"""Decompress in bounded memory, keep all that precedes a fault, and never take a cut for the end."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from mkltrace.errors import InputError
from mkltrace.sources.stream import Stream

_FEED = 1 << 17
_MIN_STEP, _MAX_STEP = 1 << 10, 1 << 21


class _CutShort(Exception):
    pass


class _Corrupt(Exception):
    pass


def _step(produced: int) -> int:
    """How much to decompress at once. A fault loses the output of its step, so small files take small ones."""
    return min(max(produced // 32, _MIN_STEP), _MAX_STEP)


def _member(stream: Stream, decompressor: Any, error: type[Exception]) -> Iterator[bytes]:
    """Decompress one gzip member, bzip2 stream or xz stream."""
    produced = 0
    while not decompressor.eof:
        # zlib hands back the input that it did not get to; the others keep it.
        data = getattr(decompressor, "unconsumed_tail", b"")
        if not data and getattr(decompressor, "needs_input", True):
            data = stream.read_some(_FEED)
        try:
            block = decompressor.decompress(data, _step(produced))
        except error as fault:
            raise _Corrupt(fault) from None
        if not (block or data or decompressor.eof or stream.peek(1)):
            raise _CutShort
        produced += len(block)
        yield block
    stream.unread(len(decompressor.unused_data))


def _gzip(stream: Stream) -> Iterator[bytes]:
    import zlib

    return _member(stream, zlib.decompressobj(wbits=31), zlib.error)


def _bzip2(stream: Stream) -> Iterator[bytes]:
    import bz2

    return _member(stream, bz2.BZ2Decompressor(), OSError)


def _xz(stream: Stream) -> Iterator[bytes]:
    import lzma

    return _member(stream, lzma.LZMADecompressor(), lzma.LZMAError)


def _zstd(stream: Stream) -> Iterator[bytes]:
    """Decompress one frame, a few blocks at a time: the library has no other limit on its output."""
    import zstandard

    head = stream.peek(8)
    if head[1:4] == b"\x2a\x4d\x18":  # a skippable frame, as pzstd writes
        size = len(head) + int.from_bytes(head[4:], "little")
        while size and (skipped := stream.read_some(size)):
            size -= len(skipped)
        if size or len(head) < 8:
            raise _CutShort
        return
    if len(head) < 8:
        raise _CutShort
    frame = zstandard.ZstdDecompressor(max_window_size=2**31).decompressobj(write_size=_MAX_STEP + 1)
    try:
        frame.decompress(stream.read(zstandard.frame_header_size(head)))
        blocks, produced = _zstd_blocks(stream), 0
        while not frame.eof:
            count = max(_step(produced) // zstandard.BLOCKSIZE_MAX, 1)
            if not (data := b"".join(islice(blocks, count)) or stream.read(4)):  # the checksum comes last
                raise _CutShort
            yield (block := frame.decompress(data))
            produced += len(block)
    except zstandard.ZstdError as fault:
        raise _Corrupt(fault) from None


def _zstd_blocks(stream: Stream) -> Iterator[bytes]:
    while header := stream.peek(3):
        fields = int.from_bytes(header, "little")
        is_last, is_run, size = fields & 1, fields >> 1 & 3 == 1, fields >> 3
        yield stream.read(3 + (1 if is_run else size))
        if is_last:
            return


_FORMATS: dict[str, tuple[bytes, Callable[[Stream], Iterator[bytes]]]] = {
    "gzip": (rb"\x1f\x8b", _gzip),
    "bzip2": (rb"BZh[1-9]", _bzip2),
    "xz": (rb"\xfd7zX", _xz),
    "zstd": (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _zstd),
}


def compression_of(stream: Stream) -> str | None:
    head = stream.peek(4)
    return next((name for name, (magic, _) in _FORMATS.items() if re.match(magic, head)), None)


def decompress(stream: Stream) -> Iterator[bytes]:
    """Yield the content of all the members of a stream, as `cat` joins them."""
    name = None
    while stream.peek(1):
        previous, name = name, compression_of(stream)
        if name is None:
            raise InputError(f"the {previous} data is cut short, or followed by something else")
        try:
            yield from _FORMATS[name][1](stream)
        except _CutShort:
            raise InputError(f"the {name} data is cut short") from None
        except _Corrupt as fault:
            raise InputError(f"the {name} data is corrupt ({fault})") from None
        while stream.peek(1) == b"\0":  # padding, from xz or a tape
            stream.unread(len(stream.read_some(_FEED).lstrip(b"\0")))
