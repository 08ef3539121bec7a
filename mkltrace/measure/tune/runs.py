"""Give a line to sh, time it, and leave no process of it behind."""

import os
import select
import signal
import stat
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import psutil

from mkltrace.errors import Error
from mkltrace.measure.tune.results import Printout
from mkltrace.patterns import regex
from mkltrace.text import decoded, shorten
from mkltrace.units import size

_PAUSE_S = 0.05
_GRACE_S = 1  # in which mpirun, or the program, can clean up
_INPUT_WAIT_S = 1  # a CI runner or ssh may leave a pipe open, and never write to it
_MAX_INPUT = 10**9
_STDERR_END, _SHOWN = 4096, 200
_BACKTRACE = regex(r"\#\d+ \s | \s+ at [ ] | Backtrace | \W* $")
_SAVE_IT = "save it to a file, and give that with <"


class Ending(NamedTuple):
    exit_code: int | None  # None if it had to be stopped
    wall_ns: int
    stderr_end: list[str]

    def describe(self, is_ours: bool = False) -> str:
        """Return how it failed, with its last words, or with those of `mkltrace run` if that is what failed."""
        code = self.exit_code or 0
        number = -code if code < 0 else code - 128  # as a shell has a signal
        how = f"a signal ({signal.strsignal(number)})" if number in signal.valid_signals() else f"exit code {code}"
        lines = [line for line in self.stderr_end if is_ours or not line.startswith("mkltrace: ")]
        lines = [line.strip() for line in lines if not _BACKTRACE.match(line)]
        return f"{how}: {shorten(lines[-1], _SHOWN)}" if lines else how


class Input:
    """The stdin of every run: a file that the line names, a copy of what was piped in, or nothing."""

    def __init__(self, descriptor: int | None, folder: Path, deadline_ns: int, stop: Event) -> None:
        self.path: str | None = None
        self.copy: Path | None = None
        self._silent_pipe: int | None = None
        if descriptor is None:
            return
        status = os.fstat(descriptor)
        if os.isatty(descriptor) or os.path.samestat(status, os.stat(os.devnull)):
            return
        is_unread_file = stat.S_ISREG(status.st_mode) and not os.lseek(descriptor, 0, os.SEEK_CUR)
        if is_unread_file or stat.S_ISCHR(status.st_mode):
            self.path = _name_of(descriptor)
        if self.path:
            return
        if _is_readable(descriptor, _INPUT_WAIT_S):
            self.copy = _copied(descriptor, folder / "stdin", deadline_ns, stop)
        else:
            self._silent_pipe = descriptor

    def refuse_if_late(self) -> None:
        """Raise Error if the runs so far have missed input."""
        pipe = self._silent_pipe
        if pipe is not None and _is_readable(pipe, 0) and os.read(pipe, 1):
            raise Error(f"standard input came only after the program had started: {_SAVE_IT}")


def _name_of(descriptor: int) -> str | None:
    with suppress(OSError):  # a here-document has none
        path = os.readlink(f"/proc/self/fd/{descriptor}")
        if os.path.samestat(os.stat(path), os.fstat(descriptor)) and os.access(path, os.R_OK):
            return path.removeprefix(os.path.join(os.getcwd(), ""))
    return None


def _is_readable(descriptor: int, timeout_s: float) -> bool:
    return bool(select.select([descriptor], [], [], timeout_s)[0])


def _copied(descriptor: int, path: Path, deadline_ns: int, stop: Event) -> Path | None:
    with path.open("wb") as file:
        while not stop.is_set():
            if file.tell() > _MAX_INPUT or time.monotonic_ns() > deadline_ns:
                raise Error(f"standard input does not end within {size(_MAX_INPUT)} and the budget: {_SAVE_IT}")
            if _is_readable(descriptor, _PAUSE_S) and not file.write(os.read(descriptor, 1 << 20)):
                break
        return path if file.tell() else None


class Runner:
    """Runs lines one after another. Their output goes to files, so that nothing of ours works beside them."""

    def __init__(self, folder: Path, stop: Event, on_tick: Callable[[], object]) -> None:
        self.stdout = folder / "stdout"
        self._stderr = folder / "stderr"
        self._stop = stop
        self._on_tick = on_tick

    def run(self, line: str, stdin: Path | None, limit_ns: float) -> Ending:
        """Run it to its end, unless it takes longer than the limit or the user interrupts."""
        with open(stdin or os.devnull, "rb") as source:
            for path in self.stdout, self._stderr:  # what has escaped from an earlier run keeps the old file
                path.unlink(missing_ok=True)
            with self.stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
                start_ns = time.monotonic_ns()
                with _started(line, source.fileno(), stdout.fileno(), stderr.fileno()) as process:
                    exit_code, end_ns = self._wait(process, start_ns + limit_ns)
        return Ending(exit_code, end_ns - start_ns, self._stderr_end())

    def printout(self) -> Printout:
        """Return what the latest run has printed."""
        with self.stdout.open("rb") as file:
            return Printout.read(file)

    def _wait(self, process: "subprocess.Popen[bytes]", deadline_ns: float) -> tuple[int | None, int]:
        ends: list[tuple[int, int]] = []
        # Popen's own timeout polls, which would round the time up by as much as 50 ms.
        waiter = Thread(target=lambda: ends.append((process.wait(), time.monotonic_ns())), daemon=True)
        waiter.start()
        while not ends and not self._stop.is_set() and time.monotonic_ns() < deadline_ns:
            waiter.join(_PAUSE_S)
            self._on_tick()
        return ends[0] if ends else (None, time.monotonic_ns())

    def _stderr_end(self) -> list[str]:
        with self._stderr.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _STDERR_END, 0))
            return decoded(file.read()).splitlines()


@contextmanager
def _started(line: str, stdin: int, stdout: int, stderr: int) -> Iterator["subprocess.Popen[bytes]"]:
    """Start it in a session of its own, by which its processes can be told even after their parents have gone."""
    process = subprocess.Popen(["sh", "-c", line], stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True)
    try:
        yield process
    finally:
        _end_all(process.pid, os.fstat(stdout))
        process.wait()


def _end_all(session: int, stdout: os.stat_result) -> None:
    processes: set[psutil.Process] = set()
    for number in signal.SIGTERM, signal.SIGKILL, signal.SIGKILL:  # twice, as one may fork meanwhile
        processes = set(filter(_is_alive, processes | _processes_of(session, stdout)))
        if not processes:
            return
        for process in processes:
            with suppress(psutil.Error):
                process.send_signal(number)
        deadline_s = time.monotonic() + _GRACE_S
        while any(map(_is_alive, processes)) and time.monotonic() < deadline_s:
            time.sleep(_PAUSE_S / 5)


def _processes_of(session: int, stdout: os.stat_result) -> set[psutil.Process]:
    """Return those in that session or with that stdout, and their descendants."""
    found = set()
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):  # it has just ended, or is another user's
            if os.getsid(pid) == session or os.path.samestat(os.stat(f"/proc/{pid}/fd/1"), stdout):
                process = psutil.Process(pid)
                found |= {process, *process.children(recursive=True)}
    return found


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False
