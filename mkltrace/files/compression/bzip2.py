"""bzip2."""

import bz2
from collections.abc import Iterator
from typing import BinaryIO

from mkltrace.files.compression.members import run_decompressor
from mkltrace.files.lookahead import Lookahead


def decompress_member(data: Lookahead) -> Iterator[bytes]:
    return run_decompressor(data, bz2.BZ2Decompressor(), OSError)


def compressor(file: BinaryIO) -> bz2.BZ2File:
    return bz2.BZ2File(file, "wb")
