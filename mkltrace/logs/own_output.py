"""Separate what a program prints itself from what the libraries print."""

import re
from collections.abc import Callable

from mkltrace.logs import dialects, markers
from mkltrace.logs.ranks import ADDED_PREFIX
from mkltrace.logs.scanner import without_plain_calls

_STARTS = (*dialects.LINE_STARTS, markers.KEYWORD)
_PARTIAL_STARTS = tuple(start[:size] for start in _STARTS for size in range(1, len(start)))
_MAX_HELD = 1 << 16

# Such as `[3] onednn_verbose,...` with its tag, or what follows `working... ` on a line of the program.
_ANY_LIBRARY_LINE = rb"(?:^%s)?(?:%s|%s)[^\n]*\n" % (ADDED_PREFIX, dialects.LINE_PATTERN, markers.LINE_PATTERN)
_MARKER_LINE = rb"(?:^%s)?%s[^\n]*\n" % (ADDED_PREFIX, markers.LINE_PATTERN)


class OwnOutput:
    """A filter that gives the program's own bytes to `write` as they come, unfinished lines such as prompts too."""

    def __init__(self, write: Callable[[bytes], object], takes_only_markers: bool = False) -> None:
        self._write = write
        self._takes_only_markers = takes_only_markers
        pattern = _MARKER_LINE if takes_only_markers else _ANY_LIBRARY_LINE
        self._library_lines = re.compile(pattern, re.MULTILINE)
        self._held = b""

    def feed(self, block: bytes) -> None:
        if not self._takes_only_markers:
            block = without_plain_calls(block)  # nearly all of a log, and far quicker than the pattern
        data = self._held + block
        decided = _decided_size(data)
        self._held = data[decided:]
        self._pass_on(data[:decided])

    def flush(self) -> None:
        """Give up waiting for the rest of a line."""
        held, self._held = self._held, b""
        self._pass_on(held)

    def _pass_on(self, data: bytes) -> None:
        own = data
        if any(start in data for start in _STARTS):  # the pattern takes a microsecond for each line
            end = data.rfind(b"\n") + 1  # beyond it, the pattern would seek a newline anew from each keyword
            own = self._library_lines.sub(b"", data[:end]) + data[end:]
        if own:
            self._write(own)


def _decided_size(data: bytes) -> int:
    """Return its size without an unfinished last line that may still turn out to be a library's."""
    line_start = data.rfind(b"\n") + 1
    line = data[line_start:]
    is_undecided = line.endswith(_PARTIAL_STARTS) or any(start in line for start in _STARTS)
    return line_start if is_undecided and len(line) < _MAX_HELD else len(data)
