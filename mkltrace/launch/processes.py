"""Find the processes whose calls the tracer misses: those older than a capture, and those that outlive a program."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from mkltrace.tracer.frames import readable
from mkltrace.tracer.libraries import has_loaded_a_library
from mkltrace.tracer.programs import program_at
from mkltrace.tracer.variables import TRACER_NAME

_PROCESS_CPU_CLOCK = 2  # Linux's CPUCLOCK_SCHED
_EXEC_PAUSES_S = (0.001, 0.004, 0.02)


class Children:
    """Which descendants of this process were started in a capture, and so are traced."""

    def __init__(self) -> None:
        self.untraced: set[psutil.Process] = set()
        self._traced: set[psutil.Process] = set()

    def note_untraced(self) -> None:
        """Note the children that exist as the outermost capture begins."""
        self.untraced = _descendants() - _with_descendants(self._traced)

    def note_traced(self) -> bool:
        """Note the new ones as that capture ends, and return whether there are any."""
        self._traced = _descendants() - _with_descendants(self.untraced)
        return bool(self._traced)


def children_without_tracer(folder: str) -> set[psutil.Process]:
    """Return the descendants that do not write to this folder, as when their environment was cleared."""
    return {process for process in _descendants() if not _knows(process, folder)}


def _knows(process: psutil.Process, folder: str) -> bool:
    """Return whether it has the variables of the folder, or else its control file mapped.

    A forked child shows the environment that its parent began with, and a process that renames itself overwrites it.
    """
    place = Path("/proc", str(process.pid))
    try:
        environment = _environment_of(place)
        if TRACER_NAME in environment and os.fsencode(folder) in environment:
            return True
        return os.fsencode(os.path.realpath(folder)) in (place / "maps").read_bytes()
    except OSError:
        return False


class _Before(NamedTuple):
    cpu_ns: int | None
    could_call_blas: bool
    is_python_worker: bool


class UntracedChildren:
    """Children that have no tracer and cannot be given one, as they are when a block begins."""

    def __init__(self, processes: set[psutil.Process]) -> None:
        self._before = {
            process: _Before(_cpu_ns(process), _can_call_blas(process), _is_python_worker(process))
            for process in processes
        }

    def that_worked(self) -> list[int]:
        """Return the ids of those that may have called a BLAS since. An idle pool is none of them."""
        return sorted(process.pid for process in self._before if self._has_worked(process))

    def _has_worked(self, process: psutil.Process) -> bool:
        before, cpu_ns = self._before[process], _cpu_ns(process)
        if cpu_ns == before.cpu_ns:
            return False
        has_ended = cpu_ns is None
        if has_ended:  # too late to see what it loaded
            return before.could_call_blas or before.is_python_worker
        return _can_call_blas(process)


def _descendants() -> set[psutil.Process]:
    try:  # most tests have no child, and to look at every process of the machine takes milliseconds
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()
    return set(psutil.Process().children(recursive=True))


def _with_descendants(processes: set[psutil.Process]) -> set[psutil.Process]:
    family = set(processes)
    for process in processes:
        with suppress(psutil.Error):
            family.update(process.children(recursive=True))
    return family


def _cpu_ns(process: psutil.Process) -> int | None:
    """Return its exact CPU time, where psutil counts in steps of 10 ms, or None once it has ended."""
    with suppress(OSError, psutil.Error):
        if process.status() != psutil.STATUS_ZOMBIE:
            return time.clock_gettime_ns(_cpu_clock_of(process.pid))
    return None


def _cpu_clock_of(pid: int) -> int:
    """Return what clock_getcpuclockid(3) computes on Linux. Python does not offer that function."""
    return ~pid << 3 | _PROCESS_CPU_CLOCK


def _can_call_blas(process: psutil.Process) -> bool:
    """A fork server does so through its workers, which may be gone before we look."""
    return has_loaded_a_library(process.pid) or "multiprocessing.forkserver" in _command_of(process)


def _is_python_worker(process: psutil.Process) -> bool:
    command = _command_of(process)
    is_this_python = command.partition(" ")[0] == _command_of(psutil.Process()).partition(" ")[0]
    return "resource_tracker" not in command and (is_this_python or "multiprocessing" in command or "loky" in command)


def _command_of(process: psutil.Process) -> str:
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""


def left_running(folder: str | None, stdout: os.stat_result) -> Iterator[str]:
    """Yield such as "python, process 4711" for each that could still send a call to that folder or that stdout."""
    we = psutil.Process()
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):  # it has just ended, or is another user's
            if process == we or process.create_time() < we.create_time():
                continue
            place = Path("/proc", str(process.pid))
            is_ours = (folder and _knows(process, folder)) or os.path.samestat((place / "fd/1").stat(), stdout)
            if is_ours and program_at(path := os.readlink(place / "exe")).may_hide_calls(has_tracer=False):
                yield f"{readable(os.path.basename(path))}, process {process.pid}"  # its own title may hold arguments


def _environment_of(process: Path) -> bytes:
    """Return its variables. They are empty for a moment during an exec, and for good where it has no `exe`."""
    for pause_s in _EXEC_PAUSES_S:
        environment = (process / "environ").read_bytes()
        if environment or not (process / "exe").exists():
            return environment
        time.sleep(pause_s)
    return (process / "environ").read_bytes()
