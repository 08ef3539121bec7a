"""zstd, as RFC 8878 lays it out."""

from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import zstandard

from mkltrace.files.compression.members import MAX_STEP, MAX_WINDOW, Corrupt, CutShort, step_size
from mkltrace.files.lookahead import Lookahead

_HEAD_SIZE = 8  # no frame is shorter
_BLOCK_HEADER_SIZE = 3
_CHECKSUM_SIZE = 4
_RUN_OF_ONE_BYTE = 1  # a type of block


def decompress_member(data: Lookahead) -> Iterator[bytes]:
    head = data.peek(_HEAD_SIZE)
    if len(head) < _HEAD_SIZE:
        raise CutShort
    if not head.startswith(zstandard.FRAME_HEADER):  # a skippable frame, as pzstd writes
        _skip(data, _HEAD_SIZE + int.from_bytes(head[4:], "little"))
        return
    try:
        yield from _decompress_frame(data, zstandard.frame_header_size(head))
    except zstandard.ZstdError as fault:
        raise Corrupt(fault) from None


def compressor(file: BinaryIO) -> zstandard.ZstdCompressionWriter:
    return zstandard.ZstdCompressor(write_checksum=True).stream_writer(file, closefd=False)


def _skip(data: Lookahead, size: int) -> None:
    while size:
        skipped = data.read_at_hand(size)
        if not skipped:
            raise CutShort
        size -= len(skipped)


def _decompress_frame(data: Lookahead, header_size: int) -> Iterator[bytes]:
    """Yield a frame a few blocks at a time, as the library has no other limit on its output."""
    frame = zstandard.ZstdDecompressor(max_window_size=MAX_WINDOW).decompressobj(write_size=MAX_STEP + 1)
    frame.decompress(data.read(header_size))
    blocks = _compressed_blocks(data)
    produced = 0
    while not frame.eof:
        count = max(step_size(produced) // zstandard.BLOCKSIZE_MAX, 1)
        feed = b"".join(islice(blocks, count)) or data.read(_CHECKSUM_SIZE)
        if not feed:
            raise CutShort
        output = frame.decompress(feed)
        produced += len(output)
        yield output


def _compressed_blocks(data: Lookahead) -> Iterator[bytes]:
    is_last = False
    while not is_last and (header := data.peek(_BLOCK_HEADER_SIZE)):
        bits = int.from_bytes(header, "little")
        is_last = bool(bits & 1)
        block_type = (bits >> 1) & 3
        size = 1 if block_type == _RUN_OF_ONE_BYTE else bits >> 3
        yield data.read(_BLOCK_HEADER_SIZE + size)
