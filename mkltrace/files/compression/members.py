"""What the formats share. A member is one archive, of several that may be joined in a file."""

from collections.abc import Iterator
from typing import Any

from mkltrace.files.lookahead import Lookahead

FEED_SIZE = 1 << 17
MAX_STEP = 1 << 20
_MIN_STEP = 1 << 10
MAX_WINDOW = 2**31  # bytes that a decompressor may keep: those of zstd --long=31, and more than xz can be asked for


class CutShort(Exception):
    pass


class Corrupt(Exception):
    pass


def step_size(produced: int) -> int:
    """Return how much to decompress at once. A fault loses the output of its step, so small files take small ones."""
    return min(max(produced // 32, _MIN_STEP), MAX_STEP)


def run_decompressor(data: Lookahead, decompressor: Any, its_error: type[Exception]) -> Iterator[bytes]:
    """Decompress one member with an object of zlib, bz2 or lzma."""
    produced = 0
    while not decompressor.eof:
        # zlib hands back the input that it did not get to; the others keep it.
        feed = getattr(decompressor, "unconsumed_tail", b"")
        if not feed and getattr(decompressor, "needs_input", True):
            feed = data.read_at_hand(FEED_SIZE)
        try:
            block = decompressor.decompress(feed, step_size(produced))
        except its_error as fault:
            raise Corrupt(fault) from None
        is_stuck = not (block or feed or decompressor.eof)
        if is_stuck and not data.peek(1):
            raise CutShort
        produced += len(block)
        yield block
    data.unread(len(decompressor.unused_data))
