"""Read a file or a pipe in blocks, until it ends or `stop` is set, and cut the blocks at line ends."""

import errno
import os
import select
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from threading import Event
from typing import NamedTuple, TypeAlias

from mkltrace.errors import InputError
from mkltrace.files.paths import STDIN

if sys.platform == "linux":
    import fcntl

BLOCK_SIZE = 1 << 21
_FIRST_BLOCK_SIZE = 1 << 14  # enough to tell what a file holds
_BLOCKS_IN_A_STEP = 2  # from one line end that is looked for to the next
_STEPS_IN_A_SPAN = 2  # each span costs Python a fixed time
_LINE_END_SEARCH = 1 << 13  # bytes past a step
_TRUNCATED = "it was truncated while it was read"
_HEAD_SIZE = 1 << 16  # enough to hold times, which no two runs share
_PIPE_SIZE = 1 << 20  # the most that Linux grants by default
_LINGER_S = 0.02  # how long a pipe's data waits for more, so that batches are not single lines
_POLL_S = 0.1  # how often a silent pipe lets its reader look up
Pieces: TypeAlias = tuple[bytes | memoryview, ...]  # of one chunk; to join them would copy it

MAX_LINE = _BLOCKS_IN_A_STEP * BLOCK_SIZE + _LINE_END_SEARCH  # no span has a longer line, which is handed on in parts
_MAX_RECORD = 1 << 16
CUT_SHORT = memoryview(b"\0")  # ends a line that a fault cut, so that a number which lost digits cannot pass as whole


class _Descriptor:
    """A file descriptor that stays open while a span needs it, which may be longer than its file is read."""

    def __init__(self, file: FileIO) -> None:
        self.number = os.dup(file.fileno())

    def __del__(self, close: Callable[[int], None] = os.close) -> None:  # at exit, `os` may be gone first
        if hasattr(self, "number"):
            close(self.number)


class Span(NamedTuple):
    """Whole lines of a plain file, not read yet. Several threads can then read at once, each in its own cache."""

    descriptor: _Descriptor
    start: int
    end: int

    @contextmanager
    def reading(self) -> Iterator[int]:
        try:
            yield self.descriptor.number
        except EOFError:
            raise InputError(_TRUNCATED) from None
        except OSError as error:
            raise InputError(error.strerror) from None

    def read(self) -> bytes:
        with self.reading() as descriptor:
            data = os.pread(descriptor, self.end - self.start, self.start)
            if len(data) < self.end - self.start:
                raise EOFError
        return data


def read_file(path: str, stop: Event) -> Iterator[bytes]:
    with _opened(path, stop) as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            with _watching_for_losses(file):
                yield from _blocks(file, stop)
        elif file.seekable() or os.name != "posix":
            yield from _blocks(file, stop)
        else:
            yield from read_pipe(file.fileno(), stop)


def read_in_spans(path: str, stop: Event) -> Iterator[Span | bytes]:
    """Yield a regular file as spans. Once one would end in an overlong or unfinished line, the rest comes as blocks."""
    with _opened(path, stop) as file, _watching_for_losses(file):
        descriptor, start = _Descriptor(file), 0
        while not stop.is_set() and (end := _end_of_span(file, start)):
            yield Span(descriptor, start, end)
            start = end
        file.seek(start)
        yield from _blocks(file, stop)


def read_pipe(descriptor: int, stop: Event) -> Iterator[bytes]:
    """Yield data soon after it comes, and an empty block for each moment of silence."""
    _let_the_writer_run_ahead(descriptor)
    held: list[bytes] = []
    held_size = 0
    deadline = 0.0
    stopping = False
    while not stopping:
        stopping = stop.is_set()  # one more read then takes what the pipe already holds
        wait_s = _LINGER_S if held else _POLL_S
        if _is_readable(descriptor, 0 if stopping else wait_s):
            data = _read_available(descriptor)
            if not data:
                break
            if not held:
                deadline = time.monotonic() + _LINGER_S
            held.append(data)
            held_size += len(data)
        if not held or held_size >= BLOCK_SIZE // 2 or time.monotonic() >= deadline:
            yield b"".join(held)
            held, held_size = [], 0
    yield b"".join(held)


@contextmanager
def _opened(path: str, stop: Event) -> Iterator[FileIO]:
    try:
        with open(0 if path == STDIN else path, "rb", buffering=0, closefd=path != STDIN) as file:
            yield file
    except OSError as error:
        raise InputError(error.strerror) from None
    if stop.is_set():
        raise InputError("interrupted")


def _blocks(file: FileIO, stop: Event) -> Iterator[bytes]:
    size = min(_FIRST_BLOCK_SIZE, BLOCK_SIZE)
    while not stop.is_set() and (block := file.read(size)):
        yield block
        size = BLOCK_SIZE


def _end_of_span(file: FileIO, start: int) -> int | None:
    """Return where the span ends, or None if nothing is left or no line ends near."""
    end = None
    for _ in range(_STEPS_IN_A_SPAN):
        end = _end_of_step(file, end or start) or end
    return end


def _end_of_step(file: FileIO, start: int) -> int | None:
    last = start + _BLOCKS_IN_A_STEP * BLOCK_SIZE - 1
    ending = os.pread(file.fileno(), _LINE_END_SEARCH, last)
    if not ending:
        last = min(last, os.fstat(file.fileno()).st_size - 1)
        ending = os.pread(file.fileno(), _LINE_END_SEARCH, last) if last >= start else b""
    newline = ending.find(b"\n")
    return last + newline + 1 if newline >= 0 else None


@contextmanager
def _watching_for_losses(file: FileIO) -> Iterator[None]:
    """Raise InputError if the file shrinks or is written anew meanwhile, as by log rotation. It may grow."""
    start, first_size = file.tell(), os.fstat(file.fileno()).st_size
    head = _bytes_at(file, start, _HEAD_SIZE) if first_size > start + _FIRST_BLOCK_SIZE else b""
    yield
    last_size = os.fstat(file.fileno()).st_size
    has_a_size = bool(first_size or last_size)  # files in /proc have none
    if has_a_size and (last_size < max(first_size, file.tell()) or _bytes_at(file, start, len(head)) != head):
        raise InputError(_TRUNCATED)


def _bytes_at(file: FileIO, position: int, size: int) -> bytes:
    return os.pread(file.fileno(), size, position) if size and hasattr(os, "pread") else b""


def _let_the_writer_run_ahead(descriptor: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)


def _is_readable(descriptor: int, wait_s: float) -> bool:
    readable, _, _ = select.select([descriptor], [], [], wait_s)
    return bool(readable)


def _read_available(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _PIPE_SIZE)
    except OSError as error:
        if error.errno == errno.EIO:  # how a pseudo-terminal ends
            return b""
        raise


def whole_lines(
    blocks: Iterable[bytes | Span], record_starts: Sequence[bytes], min_size: int = 0
) -> Iterator[Pieces | Span]:
    """Yield chunks that end in a newline, except the last one and the parts of an overlong line.

    Such a line is cut at the same places however its bytes arrive, and never inside a record that begins with one of
    `record_starts`. Any spans must come first.
    """
    held: list[bytes | memoryview] = []
    held_size = line_size = 0  # the second is that of the unfinished line among the held bytes
    try:
        for block in _no_larger_than(MAX_LINE, blocks):
            if isinstance(block, Span):
                yield block
                continue
            while line_size + (block.find(b"\n") + 1 or len(block)) > MAX_LINE:
                data, line_start = b"".join([*held, block]), held_size - line_size
                cut = _safe_cut(data, line_start + MAX_LINE, record_starts)
                yield (memoryview(data)[:cut],)
                block, held, held_size, line_size = data[cut:], [], 0, 0

            end = block.rfind(b"\n") + 1
            line_size = len(block) - end if end else line_size + len(block)
            if end and held_size + end >= min_size:
                yield *held, memoryview(block)[:end]
                held, held_size = [block[end:]], line_size
            else:
                held.append(block)
                held_size += len(block)
    except InputError:
        if data := b"".join(held):
            yield (data,) if data.endswith(b"\n") else (data, CUT_SHORT)
        raise
    if held_size:
        yield (b"".join(held),)


def _no_larger_than(size: int, blocks: Iterable[bytes | Span]) -> Iterator[bytes | Span]:
    for block in blocks:
        if isinstance(block, Span):
            yield block
        else:
            yield from (block[start : start + size] for start in range(0, len(block), size))


def _safe_cut(data: bytes, limit: int, record_starts: Sequence[bytes]) -> int:
    """Return a place up to `limit` before the last record, or else before what could be the first letters of one.

    Where the line has printed lines inside it, the place is between two of those, so that a record keeps its rank tag.
    """
    near = limit - _MAX_RECORD
    last_record = max(data.rfind(start, near, limit) for start in record_starts)
    cut = last_record if last_record >= 0 else limit - max(map(len, record_starts))
    carriage_return, escaped_newline = data.rfind(b"\r", near, cut), data.rfind(b"\\n", near, cut)
    if carriage_return >= 0:
        return carriage_return
    return escaped_newline + len(b"\\n") if escaped_newline >= 0 else cut
