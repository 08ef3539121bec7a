"""gzip."""

import gzip
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from mkltrace.files.compression.members import run_decompressor
from mkltrace.files.lookahead import Lookahead

_WITH_GZIP_HEADER = 16 + zlib.MAX_WBITS


def decompress_member(data: Lookahead) -> Iterator[bytes]:
    return run_decompressor(data, zlib.decompressobj(_WITH_GZIP_HEADER), zlib.error)


def compressor(file: BinaryIO) -> gzip.GzipFile:
    return gzip.GzipFile(filename="", mode="wb", compresslevel=3, fileobj=file, mtime=0)
