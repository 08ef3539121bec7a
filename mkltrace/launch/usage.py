"""What a running program and its descendants use: memory, CPU time, and time in the queue for a core."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import psutil


class Family(NamedTuple):
    """A process and all its descendants, at one moment."""

    resident_bytes: int  # memory that they share counts for each
    names: set[str]
    cpu_ns: dict[int, int]  # by process id
    waiting_ns: dict[int, int]  # by thread id; empty where the kernel does not tell


class RunningTotal:
    """The sum of a counter that each thread or process has. One that has ended keeps its part, but takes no memory."""

    def __init__(self) -> None:
        self.total: int | None = None  # until a counter has been seen
        self._last_by_id: dict[int, int] = {}

    def add(self, count_by_id: Mapping[int, int]) -> None:
        for task_id, count in count_by_id.items():
            last = self._last_by_id.get(task_id, 0)
            id_was_reused = count < last
            self.total = (self.total or 0) + (count if id_was_reused else count - last)

        # A listing of /proc can skip a live one, which must not start from 0 again.
        missed = self._last_by_id.keys() - count_by_id.keys()
        skipped = {task_id: self._last_by_id[task_id] for task_id in missed if os.path.exists(f"/proc/{task_id}")}
        self._last_by_id = {**skipped, **count_by_id}


def family_of(pid: int) -> Family:
    resident_bytes, names, cpu_ns, waiting_ns = 0, set(), {}, {}
    for process in _with_descendants(pid):
        with suppress(psutil.Error, OSError), process.oneshot():
            resident_bytes += process.memory_info().rss
            names.add(process.name())
            times = process.cpu_times()
            cpu_ns[process.pid] = round(1e9 * (times.user + times.system))
            waiting_ns.update(_waiting_ns_by_thread(process.pid))
    return Family(resident_bytes, names, cpu_ns, waiting_ns)


def _with_descendants(pid: int) -> list[psutil.Process]:
    processes = []
    with suppress(psutil.Error):
        processes.append(psutil.Process(pid))
        processes += processes[0].children(recursive=True)
    return processes


def _waiting_ns_by_thread(pid: int) -> dict[int, int]:
    waiting_ns = {}
    for thread in os.listdir(f"/proc/{pid}/task"):
        with suppress(OSError, ValueError), open(f"/proc/{pid}/task/{thread}/schedstat", "rb") as file:
            _running_ns, queued_ns, turns = map(int, file.read().split())
            if turns:  # a kernel that keeps no such accounts prints zeros
                waiting_ns[int(thread)] = queued_ns
    return waiting_ns
