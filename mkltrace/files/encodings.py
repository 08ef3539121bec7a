"""UTF-16 and UTF-32, as PowerShell's `>` and some editors write them."""

import codecs
from collections.abc import Iterable, Iterator

from mkltrace.patterns import regex

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # first, as it starts like UTF-16's
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NARROW_RUN = 32  # printable bytes in a row; even Chinese in UTF-16 has no such run
_NARROW_TEXT = regex(rb"[\t-~]{%d}" % _NARROW_RUN)


def wide_encoding(head: bytes) -> str | None:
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


def as_utf_8(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Another program may have appended plain text. From there on, the bytes pass as they are."""
    blocks = iter(blocks)
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    unit = 4 if encoding == "utf-32" else 2
    held = b""  # whole units precede it
    for block in blocks:
        data = held + block
        narrow = _NARROW_TEXT.search(data)
        surely_wide = narrow.start() if narrow else max(data.rfind(b"\0") + 1, len(data) - _NARROW_RUN)
        end = surely_wide + -surely_wide % unit  # up to a whole unit
        if end > len(data):
            end -= unit
        yield decoder.decode(data[:end]).encode()
        held = data[end:]
        if narrow:
            yield held
            yield from blocks
            return
    yield decoder.decode(held, final=True).encode()
