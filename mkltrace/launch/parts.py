"""Keep the regions of worker processes apart, though they share one log and MKL's lines carry no process id.

While a worker is in a region, its markers and calls go to a file of their own, a *part*. When it leaves the
region, it puts one line into the shared log:

    MKLTRACE_INSERT 4711-9f3a01bc

The reader, `run` or `capture`, replaces that line by the part. So each region arrives in one piece, and
inside whatever region the main process is in. A reader asks for this by making a folder beside the log.
"""

import os
import sys
from threading import RLock

from mkltrace.launch import destination
from mkltrace.launch.switches import LoadedMkl, loaded_copies

_FOLDER_SUFFIX = ".mkltrace-parts"


def folder_for(log_path: str) -> str:
    """A process that was started inside a part has that part as its log, and uses the same folder."""
    parent = os.path.dirname(log_path)
    return parent if parent.endswith(_FOLDER_SUFFIX) else log_path + _FOLDER_SUFFIX


class PartWriter:
    """A worker's side."""

    def __init__(self) -> None:
        self._copies: list[LoadedMkl] = []
        self._module_count = 0
        self.forget()

    def forget(self) -> None:
        """In a new child, which is in none of its parent's regions."""
        self._lock = RLock()  # threads share their regions
        self._depth = 0
        self._shared_log = self._part = ""

    def begin(self, marker: bytes) -> bool:
        """False if no reader has asked for parts."""
        with self._lock:
            if not self._depth and not self._start_part():
                return False
            self._depth += 1
            destination.write_to_log(marker)
            return True

    def end(self, marker: bytes) -> bool:
        """False if no part is open."""
        with self._lock:
            if not self._depth:
                return False
            self._depth -= 1
            try:
                destination.write_to_log(marker)
            finally:
                if not self._depth:
                    self._hand_part_over()
            return True

    def _start_part(self) -> bool:
        shared_log = destination.log_file()
        if not shared_log or not os.path.isdir(folder_for(shared_log)):
            return False
        self._shared_log = shared_log
        self._part = os.path.join(folder_for(shared_log), f"{os.getpid()}-{os.urandom(4).hex()}")
        self._log_to(self._part)
        return True

    def _hand_part_over(self) -> None:
        self._log_to(self._shared_log)
        destination.write_to_log(destination.INSERT + os.path.basename(self._part).encode() + b"\n")

    def _log_to(self, path: str) -> None:
        os.environ[destination.OUTPUT_FILE] = path  # for markers, for children, and for an MKL yet to be loaded
        may_have_loaded_mkl = not self._copies or len(sys.modules) != self._module_count
        if may_have_loaded_mkl:  # looking takes a millisecond
            self._copies, self._module_count = loaded_copies(), len(sys.modules)
        for copy in self._copies:
            copy.log_to(path)


WRITER = PartWriter()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=WRITER.forget)
