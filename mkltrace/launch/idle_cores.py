"""Measure how much room a machine had for more threads."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from mkltrace.cores import allowed_cores, usable_cores

_SIBLINGS = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"


class IdleMeter:
    """The time in which the cores that we may use did nothing. Hyperthreads add no arithmetic, and count as one."""

    def __init__(self) -> None:
        self.idle_ns: int | None = None  # once it is stopped, unless the system does not tell
        self._start_ns, self._busy_before_ns = time.monotonic_ns(), _busy_ns()

    def stop(self) -> None:
        span_ns, busy_ns = time.monotonic_ns() - self._start_ns, _busy_ns() - self._busy_before_ns
        with suppress(OSError):
            whole_cores = {Path(_SIBLINGS.format(core)).read_bytes() for core in allowed_cores()}
            if busy_ns > 0:  # a sandbox may show zeros
                self.idle_ns = max(min(len(whole_cores), usable_cores()) * span_ns - busy_ns, 0)


def _busy_ns() -> int:
    """Return what all programs have had of our cores so far, and other guests of a hypervisor."""
    with suppress(OSError):
        by_core = psutil.cpu_times(percpu=True)
        cores = [by_core[core] for core in allowed_cores() if core < len(by_core)]
        return round(1e9 * sum(core.user + core.nice + core.system + core.steal for core in cores))
    return 0
