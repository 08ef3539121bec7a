"""Separate what a program prints itself from what the libraries print."""

import re
from collections.abc import Callable

from mkltrace.scanner.tags import ADDED_PREFIX

_STARTS = (b"MKL_VERBOSE ", b"MKLTRACE_", b"onednn_verbose,", b"dnnl_verbose,", b"mkldnn_verbose,")
_MAX_HELD = 1 << 16

_TRACE_LINE = (
    # A sentence that merely names the variable is the program's. A newline can be an argument.
    rb"(?:MKL_VERBOSE (?:[\w:\[\],<>]+\(|vsl\w+ |FFT: |BEGIN |END |Detected GPU|oneMKL \d| \d)"
    rb"(?:[^\n]*(?<=[(,])\r?\n(?=[,)]))?"
    rb"|MKLTRACE_(?:BEGIN|END)\b"
    rb"|(?:onednn|dnnl|mkldnn)_verbose,"
    rb"|I! cuBLAS |i!(?:  \w+: type=| Time: |Process=| COMPILED WITH))"
    rb"[^\n]*\n"
)
_PLAIN_CALLS = rb"(?:MKL_VERBOSE \w+\(.*[^(,\r\n]\n)+"  # first, as it takes a run of lines at little cost
_TRACE = re.compile(rb"(?m)" + _PLAIN_CALLS + rb"|(?:^" + ADDED_PREFIX + rb")?" + _TRACE_LINE)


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
    undecided = line.startswith((b"I!", b"i!")) or any(
        marker in line or line.endswith(tuple(marker[:size] for size in range(1, len(marker)))) for marker in _STARTS
    )
    return start if undecided and len(line) < _MAX_HELD else len(data)
