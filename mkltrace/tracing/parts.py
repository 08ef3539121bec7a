"""Keep the regions of worker processes apart, though they share one log and MKL's lines carry no process id.

While a worker is in a region, its markers and calls go to a file of their own, a *part*. When it leaves the
region, it puts one line into the shared log:

    MKLTRACE_PART 4711-9f3a01bc

The reader, `run` or `capture`, replaces that line by the part. So each region arrives in one piece, and
inside whatever region the main process is in. A reader asks for this by making a folder beside the log.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from threading import RLock

from mkltrace.tracing import destination
from mkltrace.tracing.switches import LoadedMkl, loaded_copies

_FOLDER_SUFFIX = ".mkltrace-parts"
_KEYWORD = b"MKLTRACE_PART "
_REFERENCE = re.compile(_KEYWORD + rb"(?P<name>\d+-[0-9a-f]{8})\n")
_LONGEST_REFERENCE = 40
_BLOCK_SIZE = 1 << 20


def folder_for(log_path: str) -> str:
    """A process that was started inside a part has that part as its log, and uses the same folder."""
    parent = os.path.dirname(log_path)
    return parent if parent.endswith(_FOLDER_SUFFIX) else log_path + _FOLDER_SUFFIX


class PartWriter:
    """A worker's side."""

    def __init__(self) -> None:
        self._copies: list[LoadedMkl] = []
        self._module_count = 0
        self.forget()

    def forget(self) -> None:
        """In a new child, which is in none of its parent's regions."""
        self._lock = RLock()  # threads share their regions
        self._depth = 0
        self._shared_log = self._part = ""

    def begin(self, marker: bytes) -> bool:
        """False if no reader has asked for parts."""
        with self._lock:
            if not self._depth and not self._start_part():
                return False
            self._depth += 1
            destination.write_to_log(marker)
            return True

    def end(self, marker: bytes) -> bool:
        """False if no part is open."""
        with self._lock:
            if not self._depth:
                return False
            self._depth -= 1
            try:
                destination.write_to_log(marker)
            finally:
                if not self._depth:
                    self._hand_part_over()
            return True

    def _start_part(self) -> bool:
        shared_log = destination.log_file()
        if not shared_log or not os.path.isdir(folder_for(shared_log)):
            return False
        self._shared_log = shared_log
        self._part = os.path.join(folder_for(shared_log), f"{os.getpid()}-{os.urandom(4).hex()}")
        self._log_to(self._part)
        return True

    def _hand_part_over(self) -> None:
        self._log_to(self._shared_log)
        destination.write_to_log(_KEYWORD + os.path.basename(self._part).encode() + b"\n")

    def _log_to(self, path: str) -> None:
        os.environ[destination.OUTPUT_FILE] = path  # for markers, for children, and for an MKL yet to be loaded
        may_have_loaded_mkl = not self._copies or len(sys.modules) != self._module_count
        if may_have_loaded_mkl:  # looking takes a millisecond
            self._copies, self._module_count = loaded_copies(), len(sys.modules)
        for copy in self._copies:
            copy.log_to(path)


WRITER = PartWriter()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=WRITER.forget)


def with_parts(blocks: Iterable[bytes], log_path: str) -> Iterator[tuple[bytes, bool]]:
    """The reader's side: the log with its parts in place. The flag is true for a block that is not the log's own."""
    folder = folder_for(log_path)
    yield from _replace_references(blocks, folder)
    for name in _names_in(folder):  # of workers that were killed in a region, or are still in one
        yield b"\n", True
        yield from ((block, True) for block in _read_part(folder, name))


def _replace_references(blocks: Iterable[bytes], folder: str) -> Iterator[tuple[bytes, bool]]:
    is_at_line_start = True
    for data in _with_whole_references(blocks):
        if not data:
            yield data, False  # a moment of silence
        texts_and_names = _REFERENCE.split(data) if _KEYWORD in data else [data]
        for index, piece in enumerate(texts_and_names):
            is_name = index % 2
            if is_name:
                if not is_at_line_start:
                    yield b"\n", True
                yield from ((block, True) for block in _read_part(folder, piece.decode()))
                is_at_line_start = True
            elif piece:
                yield piece, False
                is_at_line_start = piece.endswith(b"\n")


def _with_whole_references(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Hold back an end that may be the start of a reference, until more comes or silence shows that none will."""
    held = b""
    for block in blocks:
        data = held + block
        cut = _start_of_unfinished_reference(data) if block else len(data)
        held = data[cut:]
        if cut:
            yield data[:cut]
        if not block:
            yield block
    if held:
        yield held


def _start_of_unfinished_reference(data: bytes) -> int:
    earliest = max(data.rfind(b"\n") + 1, len(data) - _LONGEST_REFERENCE)
    for start in range(earliest, len(data)):
        if _KEYWORD.startswith(data[start : start + len(_KEYWORD)]):
            return start
    return len(data)


def _read_part(folder: str, name: str) -> Iterator[bytes]:
    """Regions that it leaves open are closed, or they would take in the calls of other processes."""
    open_regions = 0
    for block, is_inner_part in _replace_references(_take_file(os.path.join(folder, name)), folder):
        if not is_inner_part:
            open_regions += block.count(b"MKLTRACE_BEGIN ") - block.count(b"MKLTRACE_END ")
        yield block
    if open_regions > 0:
        yield b"MKLTRACE_END\n" * open_regions


def _take_file(path: str) -> Iterator[bytes]:
    """Read it in blocks of whole lines, and free its space."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        os.unlink(path)
        while block := file.read(_BLOCK_SIZE):
            yield block + file.readline()


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except FileNotFoundError:
        return []
