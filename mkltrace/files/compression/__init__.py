"""Decompress in bounded memory, keep all that precedes a fault, and never take a cut for the end.

Each format is a module with `decompress_member` and `compressor`. It is imported only when needed,
as a Python can be built without bz2 or lzma. Compression levels are the quick ones: logs repeat
so much that more effort gains little.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from types import ModuleType
from typing import BinaryIO, NamedTuple

from mkltrace.errors import InputError
from mkltrace.files.compression.members import FEED_SIZE, Corrupt, CutShort
from mkltrace.files.lookahead import Lookahead
from mkltrace.files.paths import STDIN, file_size


class Compression(NamedTuple):
    name: str
    extension: str
    magics: tuple[bytes, ...]

    @property
    def module(self) -> ModuleType:
        return import_module(f"{__name__}.{self.name}")


_ZSTD_SKIPPABLE_FRAMES = tuple(bytes([first]) + b"\x2a\x4d\x18" for first in range(0x50, 0x60))

_COMPRESSIONS = (
    Compression("gzip", ".gz", (b"\x1f\x8b",)),
    Compression("bzip2", ".bz2", tuple(b"BZh%d" % level for level in range(1, 10))),
    Compression("xz", ".xz", (b"\xfd7zX",)),
    Compression("zstd", ".zst", (b"\x28\xb5\x2f\xfd", *_ZSTD_SKIPPABLE_FRAMES)),
)
_MAGIC_SIZE = 4


def compression_of(data: Lookahead) -> Compression | None:
    head = data.peek(_MAGIC_SIZE)
    return next((known for known in _COMPRESSIONS if head.startswith(known.magics)), None)


def compression_named_by(path: str) -> Compression | None:
    _, extension = os.path.splitext(path.lower())
    return next((known for known in _COMPRESSIONS if extension == known.extension), None)


def is_compressed(path: str) -> bool:
    if path == STDIN or file_size(path) is None:  # a look at a pipe would consume it
        return False
    try:
        with open(path, "rb") as file:
            return compression_of(Lookahead([file.read(_MAGIC_SIZE)])) is not None
    except OSError:
        return False


def decompress(data: Lookahead) -> Iterator[bytes]:
    """Yield the content of all the members of an archive, as `cat` joins them."""
    name = None
    while data.peek(1):
        compression = compression_of(data)
        if compression is None:
            raise InputError(f"the {name} data is cut short, or followed by something else")
        name = compression.name
        try:
            yield from compression.module.decompress_member(data)
        except CutShort:
            raise InputError(f"the {name} data is cut short") from None
        except Corrupt as fault:
            raise InputError(f"the {name} data is corrupt ({fault})") from None
        _skip_padding(data)


def compressing(file: BinaryIO, path: str) -> AbstractContextManager[BinaryIO]:
    """Return a writer into the file, in the format that the extension of `path` names."""
    compression = compression_named_by(path)
    return compression.module.compressor(file) if compression else nullcontext(file)


def _skip_padding(data: Lookahead) -> None:
    """Skip the zeros with which xz and tapes fill up an archive."""
    while data.peek(1) == b"\0":
        after_zeros = data.read_at_hand(FEED_SIZE).lstrip(b"\0")
        data.unread(len(after_zeros))
