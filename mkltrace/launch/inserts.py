"""Replace the lines with which a traced program speaks to `run` or `capture` alone.

    MKLTRACE_INSERT 4711-9f3a01bc            stands for that file of a worker's: see parts.py
    MKLTRACE_INSERT MKLTRACE_BEGIN solve     stands for that marker

What is inserted starts a line of its own. After pytest's unfinished `test_fit.py `, a bare marker would pass for a
word in a sentence.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from mkltrace.launch.destination import INSERT
from mkltrace.launch.parts import folder_for

_INSERT_LINE = re.compile(
    re.escape(INSERT) + rb"(?: (?P<part> \d+ - [0-9a-f]{8} ) \n | (?P<marker> MKLTRACE_ [^\n]* \n ) )", re.VERBOSE
)
_LONGEST_HELD = 1 << 16
_BLOCK_SIZE = 1 << 20


class Origin(Enum):
    PROGRAM = auto()
    INSERT = auto()
    END_OF_BLOCK = auto()  # no data: what came in one block has all been handed on
    SILENCE = auto()  # no data: the pipe was quiet for a while, which an empty block tells


class Piece(NamedTuple):
    data: bytes
    origin: Origin = Origin.PROGRAM


SILENCE = Piece(b"", Origin.SILENCE)
_END_OF_BLOCK = Piece(b"", Origin.END_OF_BLOCK)


def with_inserts(blocks: Iterable[bytes], log_path: str | None) -> Iterator[Piece]:
    """Without a path, the program was offered no inserts."""
    if log_path is None:
        for block in blocks:
            yield Piece(block)
            yield _END_OF_BLOCK if block else SILENCE
        return
    folder = folder_for(log_path)
    yield from _replace_inserts(blocks, folder)
    for name in _names_in(folder):  # of workers that were killed in a region, or are still in one
        yield Piece(b"\n", Origin.INSERT)
        yield from _read_part(folder, name)


def _replace_inserts(blocks: Iterable[bytes], folder: str) -> Iterator[Piece]:
    is_at_line_start = True
    for data in _with_whole_inserts(blocks):
        position = 0
        for insert in _INSERT_LINE.finditer(data):
            if text := data[position : insert.start()]:
                yield Piece(text)
                is_at_line_start = text.endswith(b"\n")
            if not is_at_line_start:
                yield Piece(b"\n", Origin.INSERT)
            if insert["marker"]:
                yield Piece(insert["marker"], Origin.INSERT)
            else:
                yield from _read_part(folder, insert["part"].decode())
            position, is_at_line_start = insert.end(), True
        if rest := data[position:]:
            yield Piece(rest)
            is_at_line_start = rest.endswith(b"\n")
        yield _END_OF_BLOCK if data else SILENCE


def _with_whole_inserts(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Hold back an end that may be the start of one, until more comes or silence shows that none will."""
    held = b""
    for block in blocks:
        data = held + block
        cut = _start_of_unfinished_insert(data) if block else len(data)
        held = data[cut:]
        if cut:
            yield data[:cut]
        if not block:
            yield block
    if held:
        yield held


def _start_of_unfinished_insert(data: bytes) -> int:
    earliest = max(data.rfind(b"\n") + 1, len(data) - _LONGEST_HELD)
    if (start := data.find(INSERT, earliest)) >= 0:
        return start
    for size in reversed(range(1, len(INSERT))):
        if data.endswith(INSERT[:size]):
            return len(data) - size
    return len(data)


def _read_part(folder: str, name: str) -> Iterator[Piece]:
    """Regions that it leaves open are closed, or they would take in the calls of other processes."""
    open_regions = 0
    for piece in _replace_inserts(_take_file(os.path.join(folder, name)), folder):
        if piece.data:
            open_regions += piece.data.count(b"MKLTRACE_BEGIN ") - piece.data.count(b"MKLTRACE_END")
            yield piece._replace(origin=Origin.INSERT)
    if open_regions > 0:
        yield Piece(b"MKLTRACE_END\n" * open_regions, Origin.INSERT)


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


def in_large_blocks(pieces: Iterable[Piece]) -> Iterator[bytes]:
    """Join what came in one block. Each becomes a batch, which costs far more than a marker or a small part."""
    held: list[bytes] = []
    held_size = 0
    try:
        for piece in pieces:
            held.append(piece.data)
            held_size += len(piece.data)
            if held_size >= _BLOCK_SIZE or not piece.data:
                yield b"".join(held)
                held, held_size = [], 0
    except OSError:  # what was read is not lost
        yield b"".join(held)
        raise
    yield b"".join(held)
