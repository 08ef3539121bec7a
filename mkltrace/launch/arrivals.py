"""When each line of a program's output reached us. That is the only time that a printed marker or a phase has."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mkltrace.files.blocks import LINGER_S
from mkltrace.launch.destination import INSERT
from mkltrace.launch.inserts import Origin, Piece


class _Arrival(NamedTuple):
    last_line: int
    clock_ns: int


def needs_timing(data: bytes) -> bool:
    """Whether it may hold a line of the program's own. MKL's lines come in floods, and can wait for each other."""
    return data.count(b"\n") != data.count(b"MKL_VERBOSE ") + data.count(INSERT)


class Arrivals:
    """It stands beside the bytes, which stay as they are."""

    def __init__(self) -> None:
        self.clock_ns = time.monotonic_ns()  # of the block in hand; the reader of the pipe sets it
        self._line_count = 0
        self._unasked: deque[_Arrival] = deque()

    def noting(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Blocks that were cut short to be timed are joined again, as each would cost a batch."""
        last_end_ns = self.clock_ns
        for piece in pieces:
            if piece.origin is Origin.END_OF_BLOCK:
                if self.clock_ns - last_end_ns < LINGER_S * 1e9:
                    continue
                last_end_ns = self.clock_ns
            elif newlines := piece.data.count(b"\n"):
                self._line_count += newlines
                self._unasked.append(_Arrival(self._line_count, self.clock_ns))
            yield piece

    def clock_of(self, line: int) -> int:
        """Ask in order, as earlier lines are then forgotten. Past the last line, it is the time of the end."""
        while self._unasked and self._unasked[0].last_line < line:
            self._unasked.popleft()
        return self._unasked[0].clock_ns if self._unasked else self.clock_ns
