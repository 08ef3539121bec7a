"""Watch the traced process from a thread: sample what it uses, forward our signals to it, and see it exit."""

import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from threading import Event, Thread
from typing import NamedTuple

import psutil

from mkltrace.launch.idle_cores import IdleMeter
from mkltrace.launch.starting import FORWARDED, WATCHED, forward_next_signal
from mkltrace.model.profile import Run, Sample

_MAX_LOAD = 0.05  # of a core


class Watcher:
    """The thread that watches the process. Only it may reap that, as the kernel then tells what it used, once."""

    def __init__(self, process: "subprocess.Popen[bytes]", start_ns: int) -> None:
        self.calls = 0  # so far; whoever reads them keeps this up to date
        self.end_ns = start_ns
        self.has_exited = Event()
        self._process = process
        self._start_ns = start_ns
        self._history = History()
        self._sampled_cpu_ns = RunningTotal()
        self._waiting_ns = RunningTotal()
        self._idle = IdleMeter()
        self._final_usage: resource.struct_rusage | None = None

    def start(self, on_later_signal: Callable[[], object]) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, WATCHED)  # so that `_watch` can wait for them
        try:
            Thread(target=self._watch, args=(on_later_signal,), daemon=True).start()
        except RuntimeError:  # no room for a thread, and the program must not run on unread
            self._process.kill()
            raise

    @property
    def exit_code(self) -> int:
        return self._process.returncode

    def wait(self, command: str, rank: int | None) -> Run:
        """Wait for the exit, and return what the process used. The exit code is negative for a signal."""
        self.has_exited.wait()
        wall_ns = self.end_ns - self._start_ns
        history = self._history
        last_memory_bytes = history.samples[-1].memory_bytes if history.samples else 0
        history.add(Sample(wall_ns, last_memory_bytes, self.calls))
        return Run(
            command=command,
            rank=rank,
            exit_code=self.exit_code,
            wall_ns=wall_ns,
            peak_memory_bytes=max(history.peak_memory_bytes, self._peak_known_to_the_kernel()),
            history=tuple(history.samples),
            cpu_ns=self._cpu_ns(),
            waiting_ns=self._waiting_ns.total,
            idle_ns=self._idle.idle_ns,
        )

    def so_far(self, command: str, rank: int | None) -> Run:
        """Return what the process has used up to the last look."""
        wall_ns, history = time.monotonic_ns() - self._start_ns, self._history
        usage = Run(command, rank, None, wall_ns, history.peak_memory_bytes, tuple(history.samples))
        return usage._replace(cpu_ns=self._sampled_cpu_ns.total, waiting_ns=self._waiting_ns.total)

    def _watch(self, on_later_signal: Callable[[], object]) -> None:
        while self._is_running():
            before_s = time.thread_time()
            self._try_to_sample()
            least_pause_s = (time.thread_time() - before_s) / _MAX_LOAD  # a look at thousands of threads is slow
            forward_next_signal(self._process.pid, max(self._history.pause_s, least_pause_s))
        self.end_ns = time.monotonic_ns()
        self._idle.stop()
        self._try_to_sample()  # until it is reaped, its main thread still shows
        self._reap()
        self.has_exited.set()
        signal.sigwait(FORWARDED)
        on_later_signal()

    def _is_running(self) -> bool:
        try:
            return os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
        except ChildProcessError:  # we were started with SIGCHLD ignored, so the kernel has reaped it
            return False

    def _reap(self) -> None:
        status = 0
        with suppress(ChildProcessError):
            _, status, self._final_usage = os.wait4(self._process.pid, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)

    def _try_to_sample(self) -> None:
        with suppress(MemoryError, OSError):  # a sample may be missed, but not the exit
            self._sample()

    def _sample(self) -> None:
        elapsed_ns, calls = time.monotonic_ns() - self._start_ns, self.calls
        family = family_of(self._process.pid)
        if family.resident_bytes:
            self._history.add(Sample(elapsed_ns, family.resident_bytes, calls))
        self._sampled_cpu_ns.add(family.cpu_ns)
        self._waiting_ns.add(family.waiting_ns)

    def _cpu_ns(self) -> int | None:
        """The kernel's sum lacks the children that nobody waited for, and ours what came after the last look."""
        if not self._final_usage:
            return None
        final_ns = round(1e9 * (self._final_usage.ru_utime + self._final_usage.ru_stime))
        return max(final_ns, self._sampled_cpu_ns.total or 0)

    def _peak_known_to_the_kernel(self) -> int:
        """Return its peak in bytes. The kernel sees spikes between samples, but starts from our size at the fork."""
        its_kb = self._final_usage.ru_maxrss if self._final_usage else 0
        with suppress(OSError):
            if its_kb > _own_peak_kb():
                return 1024 * its_kb
        return 0


def _own_peak_kb() -> int:
    """Return our largest resident size. getrusage would give that of whoever started us, if it is larger."""
    with open("/proc/self/status", "rb") as status:
        peaks_kb = [int(line.split()[1]) for line in status if line.startswith(b"VmHWM:")]
    return max(peaks_kb, default=sys.maxsize)  # some sandboxes do not tell


MAX_SAMPLES = 256
_FIRST_STEP_NS = 50_000_000
_MAX_PAUSE_S = 0.5


class History:
    """A program's memory and calls over time, in bounded space."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []
        self._step_ns = _FIRST_STEP_NS

    @property
    def pause_s(self) -> float:
        """The time until the next look. Finding a process's children is slow on a large node."""
        return min(self._step_ns / 1e9, _MAX_PAUSE_S)

    @property
    def peak_memory_bytes(self) -> int:
        return max((sample.memory_bytes for sample in self.samples), default=0)

    def add(self, sample: Sample) -> None:
        """Keep one sample for each step of time: the latest, with the step's peak memory."""
        last = self.samples[-1] if self.samples else None
        if last and last.elapsed_ns // self._step_ns == sample.elapsed_ns // self._step_ns:
            self.samples[-1] = sample._replace(memory_bytes=max(last.memory_bytes, sample.memory_bytes))
            return
        self.samples.append(sample)
        if len(self.samples) > MAX_SAMPLES:
            self._double_the_step()

    def _double_the_step(self) -> None:
        finer_samples, self.samples = self.samples, []
        self._step_ns *= 2
        for sample in finer_samples:
            self.add(sample)


class Family(NamedTuple):
    """A process and all its descendants, at one moment."""

    resident_bytes: int  # memory that they share counts for each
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
    resident_bytes, cpu_ns, waiting_ns = 0, {}, {}
    for process in _with_descendants(pid):
        with suppress(psutil.Error, OSError), process.oneshot():
            resident_bytes += process.memory_info().rss
            times = process.cpu_times()
            cpu_ns[process.pid] = round(1e9 * (times.user + times.system))
            waiting_ns.update(_waiting_ns_by_thread(process.pid))
    return Family(resident_bytes, cpu_ns, waiting_ns)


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
