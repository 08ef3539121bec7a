"""Blocks of bytes with look-ahead, so that a pipe can be told by its content."""

from collections.abc import Iterable, Iterator

from mkltrace.errors import InputError


class Stream:
    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks: Iterator[bytes] = filter(None, blocks)
        self._block = b""
        self._position = 0

    def peek(self, size: int) -> bytes:
        """Return the next `size` bytes, or as many as are left, without consuming them.

        A fault in the input is raised only once all that precedes it has been consumed.
        """
        try:
            while len(self._block) - self._position < size and (block := next(self._blocks, b"")):
                self._block, self._position = self._block[self._position :] + block, 0
        except InputError as error:
            self._blocks = _failing(error)
            if self._position == len(self._block):
                raise
        return self._block[self._position : self._position + size]

    def at_hand(self, size: int) -> bytes:
        """Like `peek`, but waits for no more than one byte."""
        self.peek(1)
        return self._block[self._position : self._position + size]

    def read(self, size: int) -> bytes:
        data = self.peek(size)
        self._position += len(data)
        return data

    def read_some(self, size: int) -> bytes:
        """Like `read`, but waits for no more than one byte."""
        data = self.at_hand(size)
        self._position += len(data)
        return data

    def unread(self, size: int) -> None:
        """Step back over the end of what the last read returned."""
        self._position -= size

    def __iter__(self) -> Iterator[bytes]:
        rest, self._block, self._position = self._block[self._position :], b"", 0
        if rest:
            yield rest
        yield from self._blocks


def _failing(error: InputError) -> Iterator[bytes]:
    def fail() -> bytes:
        raise error

    return iter(fail, None)
