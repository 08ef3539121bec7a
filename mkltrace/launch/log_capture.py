"""Switch MKL's log on in this process and in those that it starts, and send it to a file.

All of them write to one name, which leads to the innermost capture in progress:

    <home>/current/log        current --> <home>/tmpab12    during a capture
                              current --> <home>/idle       between captures; its log is a link to the usual place

So workers that outlive a block, as joblib's do, stay quiet after it and are heard again in the next.
"""

import os
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from mkltrace.files.blocks import read_file
from mkltrace.launch import destination, links, parts
from mkltrace.launch.environment import variables_set
from mkltrace.launch.inserts import in_large_blocks, with_inserts
from mkltrace.launch.switches import LoadedMkl, loaded_copies
from mkltrace.tracer.preload import muted

_LOG = "log"


class CapturedLog:
    def __init__(self, folder: str, copies: list[LoadedMkl]) -> None:
        self.path = os.path.join(folder, _LOG)
        os.mkdir(parts.folder_for(self.path))
        self.modes, self.banners = _probe_modes(copies, f"{self.path}.probes")
        self.was_logging = any(self.modes.values())
        Path(self.path).write_bytes(b"".join(self.banners))
        self._is_read = False

    def read(self) -> Iterator[bytes]:
        """A trace around this one gets a copy, as it must not lose these calls."""
        self._is_read = True
        for block in in_large_blocks(with_inserts(read_file(self.path, Event()), self.path)):
            if self.was_logging:
                destination.write_to_log(block)
            yield block

    def discard(self) -> None:
        try:
            if self.was_logging and not self._is_read:
                deque(self.read(), maxlen=0)
        finally:
            shutil.rmtree(os.path.dirname(self.path), ignore_errors=True)


class LogHome:
    """The folder that the captures of one process share."""

    def __init__(self) -> None:
        self._path = ""
        self._captures: list[str] = []  # the folders of those in progress, innermost last

    @contextmanager
    def logging(self, copies: list[LoadedMkl]) -> Iterator[CapturedLog]:
        """Afterwards, the log is to be discarded."""
        self._path = self._path or os.path.abspath(tempfile.mkdtemp(prefix="mkltrace-"))
        current = os.path.join(self._path, "current")
        folder = tempfile.mkdtemp(dir=self._path)
        log = CapturedLog(folder, copies)
        usual_place = _usual_place(log.was_logging)
        self._captures.append(folder)
        try:
            links.point(current, folder)
            with _switched_on(copies, log.modes, os.path.join(current, _LOG)):
                yield log
        finally:
            self._captures.remove(folder)
            links.point(current, self._captures[-1] if self._captures else self._idle_folder(usual_place))

    def remove(self) -> None:
        if self._path:
            shutil.rmtree(self._path, ignore_errors=True)
        self._path = ""

    def _idle_folder(self, usual_place: str) -> str:
        idle = os.path.join(self._path, "idle")
        os.makedirs(idle, exist_ok=True)
        links.point(os.path.join(idle, _LOG), usual_place)
        return idle


def _probe_modes(copies: list[LoadedMkl], scratch_path: str) -> tuple[dict[str, int], list[bytes]]:
    """The mode of each library, and the banners that the probes have caused."""
    scratch = Path(scratch_path)
    scratch.touch()
    with muted():
        modes = {copy.path: copy.probe_mode(scratch_path) for copy in copies}
    lines = scratch.read_bytes().splitlines(keepends=True)
    return modes, [line for line in lines if b"SAXPY(" not in line]


def _usual_place(was_logging: bool) -> str:
    """Where a worker's lines would go had no capture started it."""
    if not was_logging:
        return os.devnull
    path = destination.log_file()
    return os.path.abspath(path) if path else "/dev/stdout"


@contextmanager
def _switched_on(copies: list[LoadedMkl], modes: dict[str, int], log_path: str) -> Iterator[None]:
    """Afterwards each copy has its mode and its destination back."""
    inherited_mode = {"1": 1, "2": 2}.get(os.environ.get("MKL_VERBOSE", ""), 0)
    for_children = {
        "MKL_VERBOSE": str(inherited_mode or 1),
        destination.OUTPUT_FILE: log_path,
        destination.READER_HOST: os.uname().nodename,
    }
    try:
        with variables_set(for_children):
            for copy in copies:
                copy.log_to(log_path)
                copy.set_mode(modes[copy.path] or 1)
            yield
    finally:
        for copy in loaded_copies():  # the block may have loaded more
            copy.set_mode(modes.get(copy.path, inherited_mode))
            copy.log_to(destination.log_file())
