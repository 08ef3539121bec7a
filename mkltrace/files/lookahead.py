"""Blocks of bytes with look-ahead, so that even a pipe can be told by its content."""

from collections.abc import Iterable, Iterator

from mkltrace.errors import InputError


class Lookahead:
    """A reader of blocks that can peek. It raises a fault in the input only after all that precedes it."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks: Iterator[bytes] = (block for block in blocks if block)
        self._block = b""
        self._position = 0
        self._passed = 0  # bytes before the block
        self._fault: InputError | None = None

    @property
    def read_size(self) -> int:
        """The number of bytes that the reads have consumed."""
        return self._passed + self._position

    def peek(self, size: int) -> bytes:
        """Return the next `size` bytes, or as many as are left, without consuming them."""
        if len(self._block) - self._position < size:
            self._fill(size)
        data = self._block[self._position : self._position + size]
        if size and not data and self._fault:
            raise self._fault
        return data

    def peek_at_hand(self, size: int) -> bytes:
        """Return up to `size` bytes without consuming them, and wait for no more than one."""
        self.peek(1)
        return self._block[self._position : self._position + size]

    def read(self, size: int) -> bytes:
        data = self.peek(size)
        self._position += len(data)
        return data

    def read_at_hand(self, size: int) -> bytes:
        """Return up to `size` bytes, and wait for no more than one."""
        data = self.peek_at_hand(size)
        self._position += len(data)
        return data

    def unread(self, size: int) -> None:
        """Step back over the end of what the last read returned."""
        self._position -= size

    def __iter__(self) -> Iterator[bytes]:
        """Yield all that is left."""
        rest = self._block[self._position :]
        self._block, self._position = b"", 0
        if rest:
            yield rest
        if self._fault:
            raise self._fault
        yield from self._blocks

    def _fill(self, size: int) -> None:
        blocks = [self._block[self._position :]]
        missing = size - len(blocks[0])
        while missing > 0 and (block := self._next_block()):
            blocks.append(block)
            missing -= len(block)
        self._passed += self._position
        self._block, self._position = b"".join(filter(None, blocks)), 0

    def _next_block(self) -> bytes:
        try:
            return next(self._blocks, b"")
        except InputError as fault:
            self._fault = fault
            return b""
