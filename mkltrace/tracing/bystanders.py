"""Child processes that were started before a capture. Their MKL has its log off, and we cannot switch it on."""

import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from mkltrace.tracing.switches import mkl_paths

_PROCESS_CPU_CLOCK = 2  # Linux's CPUCLOCK_SCHED


class _Before(NamedTuple):
    cpu_ns: int | None
    could_call_mkl: bool
    is_python_worker: bool


class Bystanders:
    """Make it as the block begins, and ask `that_worked` as it ends."""

    def __init__(self, processes: set[psutil.Process]) -> None:
        self._before = {
            process: _Before(_cpu_ns(process), _can_call_mkl(process), _is_python_worker(process))
            for process in processes
        }

    def that_worked(self) -> list[int]:
        """The ids of those that may have called MKL. An idle pool, left by another test, is none of them."""
        return sorted(process.pid for process in self._before if self._has_worked(process))

    def _has_worked(self, process: psutil.Process) -> bool:
        before, cpu_ns = self._before[process], _cpu_ns(process)
        if cpu_ns == before.cpu_ns:
            return False
        has_ended = cpu_ns is None
        if has_ended:  # too late to see what it loaded
            return before.could_call_mkl or before.is_python_worker
        return _can_call_mkl(process)


def descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def _cpu_ns(process: psutil.Process) -> int | None:
    """Of all its threads, and exact, where psutil counts in steps of 10 ms. None once it has ended."""
    with suppress(OSError, psutil.Error):
        if process.status() != psutil.STATUS_ZOMBIE:
            return time.clock_gettime_ns(_cpu_clock_of(process.pid))
    return None


def _cpu_clock_of(pid: int) -> int:
    """What clock_getcpuclockid(3) computes on Linux. Python does not offer that function."""
    return ~pid << 3 | _PROCESS_CPU_CLOCK


def _can_call_mkl(process: psutil.Process) -> bool:
    """A fork server does so through its workers, which may be gone before we look."""
    return bool(mkl_paths(process.pid)) or "multiprocessing.forkserver" in _command_of(process)


def _is_python_worker(process: psutil.Process) -> bool:
    command = _command_of(process)
    is_this_python = command.partition(" ")[0] == _command_of(psutil.Process()).partition(" ")[0]
    return "resource_tracker" not in command and (is_this_python or "multiprocessing" in command or "loky" in command)


def _command_of(process: psutil.Process) -> str:
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""
