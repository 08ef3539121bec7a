"""Find the files that a user names, and read them, pipes included, as blocks."""

import errno
import os
import select
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import FileIO
from threading import Event

from mkltrace.errors import InputError
from mkltrace.sources.compression import compression_of
from mkltrace.sources.stream import Stream

STDIN = "-"
BLOCK = 1 << 21
_PIPE_SIZE = 1 << 20  # the most that Linux grants by default
_LINGER_S = 0.02  # how long a pipe's data waits for more, so that batches are not single lines
_POLL_S = 0.1


def expand(paths: Iterable[str]) -> list[str]:
    """Replace each folder by the files below it, in order of name. Hidden ones are no logs."""
    return [file for path in paths for file in (_walk(path) if os.path.isdir(path) else [path])]


def _walk(folder: str, parents: tuple[str, ...] = ()) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in parents:  # a link back up
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder  # reading it names the cause
        return
    for entry in entries:
        if not entry.name.startswith("."):
            yield from _walk(entry.path, (*parents, real)) if entry.is_dir() else [entry.path]


def source_name(path: str) -> str:
    """The name that reports use. Bytes that are no UTF-8 are spelled out."""
    return "<stdin>" if path == STDIN else os.fsencode(path).decode(errors="backslashreplace")


def file_size(path: str) -> int | None:
    """None for a pipe, and for what cannot be read."""
    try:
        status = os.stat(0 if path == STDIN else path)
    except OSError:
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def is_compressed(path: str) -> bool:
    if path == STDIN or file_size(path) is None:  # a look at a pipe would consume it
        return False
    try:
        with open(path, "rb") as file:
            return compression_of(Stream([file.read(4)])) is not None
    except OSError:
        return False


def read_file(path: str, stop: Event) -> Iterator[bytes]:
    try:
        with open(0 if path == STDIN else path, "rb", buffering=0, closefd=path != STDIN) as file:
            if file.seekable() or os.name != "posix":
                while not stop.is_set() and (block := file.read(_block_size(file))):
                    yield block
            else:
                yield from read_pipe(file.fileno(), stop)
    except OSError as error:
        raise InputError(error.strerror) from None
    if stop.is_set():
        raise InputError("interrupted")


def _block_size(file: FileIO) -> int:
    """About a block, but up to a line's end if one is near: that saves copying it later."""
    if not hasattr(os, "pread"):
        return BLOCK
    return BLOCK + os.pread(file.fileno(), 512, file.tell() + BLOCK).find(b"\n") + 1


def read_pipe(descriptor: int, stop: Event) -> Iterator[bytes]:
    """Yield data soon after it comes, and an empty block for each moment of silence."""
    import fcntl

    with suppress(OSError, AttributeError):  # let the writer run ahead, where allowed
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
    held: list[bytes] = []
    size, deadline, stopping = 0, 0.0, False
    while not stopping:
        stopping = stop.is_set()  # one more read then takes what the pipe already holds
        if select.select([descriptor], [], [], 0 if stopping else _LINGER_S if held else _POLL_S)[0]:
            if not (data := _read_some(descriptor)):
                break
            if not held:
                deadline = time.monotonic() + _LINGER_S
            held.append(data)
            size += len(data)
        if size >= BLOCK // 2 or time.monotonic() >= deadline:
            yield b"".join(held)
            held, size, deadline = [], 0, 0.0
    yield b"".join(held)


def _read_some(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _PIPE_SIZE)
    except OSError as error:
        if error.errno == errno.EIO:  # how a pseudo-terminal ends
            return b""
        raise
