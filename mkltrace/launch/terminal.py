"""Whether a line of ours on the terminal could mix with the program's output."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from mkltrace.files.paths import is_pipe

_STDOUT, _STDERR = 1, 2
_OWN_TERMINAL = 5, 0  # the device /dev/tty


def is_terminal_free() -> bool:
    """Return whether stderr is a terminal that our stdout does not reach, be it through `tee` or the like."""
    if not os.isatty(_STDERR):
        return False
    names = os.fstat(_STDERR).st_rdev, os.makedev(*_OWN_TERMINAL)
    return all(status.st_rdev not in names for status in _outputs_of_the_pipeline())


def _outputs_of_the_pipeline() -> Iterator[os.stat_result]:
    """Yield our stdout, and if that is a pipe, that of each process in our job that reads one."""
    yield (stdout := os.fstat(_STDOUT))
    for name in os.listdir("/proc") if stat.S_ISFIFO(stdout.st_mode) else []:
        with suppress(OSError, ValueError):
            if os.getpgid(int(name)) == os.getpgrp() and is_pipe(f"/proc/{name}/fd/0"):
                yield os.stat(f"/proc/{name}/fd/1")
