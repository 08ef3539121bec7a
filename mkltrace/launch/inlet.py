"""A file name that leads into the pipe or terminal which is the program's stdout.

    /tmp/mkltrace-x1y2/mkltrace-inlet --> /proc/<our pid>/fd/517 --> the pipe

MKL writes there wherever the program has pointed its own stdout, and its lines keep their order among the
program's. A named FIFO would do the same, but opening one blocks for ever once its reader has been killed.
This name just stops existing, and MKL goes back to stdout.
"""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress

from mkltrace.launch import links, parts
from mkltrace.launch.destination import INLET_NAME

# Should we be killed, a later process with our id is unlikely to have a descriptor this high.
_LOWEST_DESCRIPTOR = 517


class Inlet:
    def __init__(self, stream: int, wants_parts: bool) -> None:
        """Raises OSError without /proc, or without a folder for temporary files."""
        handle = _handle_on(stream)
        target = f"/proc/{os.getpid()}/fd/{handle}"
        if not os.path.samestat(os.stat(target), os.fstat(stream)):
            raise OSError("/proc belongs to another namespace")
        os.close(os.open(target, os.O_WRONLY | os.O_NOCTTY))  # some sandboxes refuse this

        self.folder = os.path.abspath(tempfile.mkdtemp(prefix="mkltrace-"))
        self.path = os.path.join(self.folder, INLET_NAME)
        try:
            links.point(self.path, target)
            if wants_parts:
                os.mkdir(parts.folder_for(self.path))
        except OSError:
            self.remove()
            raise

    def discard_later_lines(self) -> None:
        shutil.rmtree(parts.folder_for(self.path), ignore_errors=True)
        with suppress(OSError):
            links.point(self.path, os.devnull)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _handle_on(stream: int) -> int:
    """It counts neither as a reader nor as a writer, so the stream still ends when the program's end closes."""
    handle = os.open(f"/proc/self/fd/{stream}", os.O_PATH)
    try:
        return fcntl.fcntl(handle, fcntl.F_DUPFD_CLOEXEC, _LOWEST_DESCRIPTOR)
    finally:
        os.close(handle)
