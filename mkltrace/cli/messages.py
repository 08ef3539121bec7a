"""The exit codes, and the lines on stderr that go with them."""

import sys
from contextlib import suppress

from mkltrace.text import printable

FINE = 0
GATE_FAILED = 1
TROUBLE = 2
INTERRUPTED = 130
TERMINATED = 143


def complain(message: str) -> None:
    with suppress(OSError, ValueError, AttributeError):  # with stderr gone there is nobody to tell
        sys.stderr.write(f"mkltrace: {printable(message)}\n")
        sys.stderr.flush()


def warn(message: str) -> None:
    complain(f"warning: {message}")
