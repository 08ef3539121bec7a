"""Cut blocks of bytes at line ends."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from mkltrace.errors import InputError
from mkltrace.files.blocks import Span

Pieces: TypeAlias = tuple[bytes | memoryview, ...]  # of one chunk; to join them would copy it

MAX_LINE = 1 << 22  # a longer line is handed on in parts
_MAX_RECORD = 1 << 16


def whole_lines(
    blocks: Iterable[bytes | Span], record_starts: Sequence[bytes], min_size: int = 0
) -> Iterator[Pieces | Span]:
    """Yield chunks that end in a newline, except the last one and the parts of an overlong line.

    Such a line is never cut inside a record that begins with one of `record_starts`. Any spans must come first.
    """
    held: list[bytes | memoryview] = []
    held_size = 0
    try:
        for block in blocks:
            if isinstance(block, Span):
                yield block
                continue
            end = block.rfind(b"\n") + 1
            if end and held_size + end >= min_size:
                yield *held, memoryview(block)[:end]
                held, held_size = [block[end:]], len(block) - end
                continue
            held.append(block)
            held_size += len(block)
            if held_size > MAX_LINE:
                data = b"".join(held)
                end = data.rfind(b"\n") + 1 or _safe_cut(data, record_starts)
                yield (data[:end],)
                held, held_size = [data[end:]], held_size - end
    except InputError:
        if data := b"".join(held):
            # The NUL keeps a number that lost its last digits from passing as whole.
            yield (data,) if data.endswith(b"\n") else (data, b"\0")
        raise
    if held_size:
        yield (b"".join(held),)


def _safe_cut(line: bytes, record_starts: Sequence[bytes]) -> int:
    """Return a place before the last record, or else before what could be the first letters of one."""
    last_record = max(line.rfind(start, -_MAX_RECORD) for start in record_starts)
    if last_record >= 0:
        return last_record
    return len(line) - max(map(len, record_starts))
