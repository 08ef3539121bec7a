"""xz."""

import lzma
from collections.abc import Iterator
from typing import BinaryIO

from mkltrace.files.compression.members import MAX_WINDOW, run_decompressor
from mkltrace.files.lookahead import Lookahead


def decompress_member(data: Lookahead) -> Iterator[bytes]:
    return run_decompressor(data, lzma.LZMADecompressor(memlimit=MAX_WINDOW), lzma.LZMAError)


def compressor(file: BinaryIO) -> lzma.LZMAFile:
    return lzma.LZMAFile(file, "wb", preset=1)
