"""Separate what a program prints itself from what the libraries print."""

import re
from collections.abc import Callable

from mkltrace.dialects import LINE_PATTERN, STARTS
from mkltrace.pipeline import markers
from mkltrace.scanner.tags import ADDED_PREFIX

_STARTS = (*STARTS, markers.KEYWORD)
_BEGINNINGS = tuple(start[:size] for start in _STARTS for size in range(1, len(start)))
_MAX_HELD = 1 << 16

_PLAIN_CALLS = rb"(?:MKL_VERBOSE \w+\(.*[^(,\r\n]\n)+"  # a short cut: a whole run of lines in one match
_TRACE = re.compile(
    rb"(?m)%s|(?:^%s)?(?:%s|%s)[^\n]*\n" % (_PLAIN_CALLS, ADDED_PREFIX, LINE_PATTERN, markers.LINE_PATTERN)
)


class OwnOutput:
    """Passes the program's own bytes to `write` as they come, unfinished lines such as prompts too."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._held = b""

    def feed(self, block: bytes) -> None:
        data = self._held + block
        end = _undecided_from(data)
        self._held = data[end:]
        self._pass(data[:end])

    def flush(self) -> None:
        """Give up waiting for the rest of a line."""
        held, self._held = self._held, b""
        self._pass(held)

    def _pass(self, data: bytes) -> None:
        if own := _TRACE.sub(b"", data):
            self._write(own)


def _undecided_from(data: bytes) -> int:
    """Where the unfinished last line starts, if it may still turn out to be a library's."""
    start = data.rfind(b"\n") + 1
    line = data[start:]
    undecided = line.endswith(_BEGINNINGS) or any(word in line for word in _STARTS)
    return start if undecided and len(line) < _MAX_HELD else len(data)
