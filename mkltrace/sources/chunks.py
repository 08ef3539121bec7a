"""Cut blocks of bytes at line ends."""

from collections.abc import Iterable, Iterator, Sequence

from mkltrace.errors import InputError

MAX_LINE = 1 << 22  # a longer line is handed on in parts
_MAX_CALL = 1 << 16


def whole_lines(blocks: Iterable[bytes], starts: Sequence[bytes], min_size: int = 0) -> Iterator[bytes]:
    """Yield chunks that end in a newline, except the last one and the parts of an overlong line.

    Such a line is never cut inside a record that begins with one of `starts`.
    """
    held: list[bytes | memoryview] = []
    size = 0
    try:
        for block in blocks:
            end = block.rfind(b"\n") + 1
            if end and size + end >= min_size:
                yield b"".join([*held, memoryview(block)[:end]]) if size or end < len(block) else block
                held, size = [block[end:]], len(block) - end
                continue
            held.append(block)
            size += len(block)
            if size > MAX_LINE:
                data = b"".join(held)
                end = data.rfind(b"\n") + 1 or _safe_cut(data, starts)
                yield data[:end]
                held, size = [data[end:]], size - end
    except InputError:
        if data := b"".join(held):
            # The NUL keeps a number that lost its last digits from passing as whole.
            yield data if data.endswith(b"\n") else data + b"\0"
        raise
    if size:
        yield b"".join(held)


def _safe_cut(line: bytes, starts: Sequence[bytes]) -> int:
    last = max(line.rfind(start, -_MAX_CALL) for start in starts)
    return last if last >= 0 else len(line) - max(map(len, starts))
