"""Watch the traced process from a thread: sample what it uses, forward our signals to it, and see it exit."""

import os
import resource
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

from mkltrace.launch.history import History
from mkltrace.launch.libraries import Library, libraries_loaded_by
from mkltrace.launch.route import is_launcher
from mkltrace.launch.usage import RunningTotal, family_of
from mkltrace.model.profile import Run, Sample

_FORWARDED = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
_WATCHED = _FORWARDED | {signal.SIGCHLD}


class Watcher:
    """Only this may reap the process, as the kernel then tells what it used, and tells it once."""

    def __init__(self, process: "subprocess.Popen[bytes]", start_ns: int) -> None:
        self.calls = 0  # so far; whoever reads them keeps this up to date
        self.launchers: set[str] = set()  # among the program's processes
        self.libraries: set[Library] = set()  # that they had loaded by the first call
        self.end_ns = start_ns
        self.has_exited = Event()
        self._process = process
        self._start_ns = start_ns
        self._history = History()
        self._sampled_cpu_ns = RunningTotal()
        self._waiting_ns = RunningTotal()
        self._knows_libraries = False
        self._final_usage: resource.struct_rusage | None = None

    def start(self, on_exit: Callable[[], object], on_later_signal: Callable[[], object]) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)  # so that `_watch` can wait for them
        try:
            Thread(target=self._watch, args=(on_exit, on_later_signal), daemon=True).start()
        except RuntimeError:  # no room for a thread, and the program must not run on unread
            self._process.kill()
            raise

    def wait(self, command: str, rank: int | None) -> Run:
        """The exit code is negative for a signal."""
        self.has_exited.wait()
        wall_ns = self.end_ns - self._start_ns
        history = self._history
        last_memory_bytes = history.samples[-1].memory_bytes if history.samples else 0
        history.add(Sample(wall_ns, last_memory_bytes, self.calls))
        return Run(
            command=command,
            rank=rank,
            exit_code=self._process.returncode,
            wall_ns=wall_ns,
            peak_memory_bytes=max(history.peak_memory_bytes, self._peak_known_to_the_kernel()),
            history=tuple(history.samples),
            cpu_ns=self._cpu_ns(),
            waiting_ns=self._waiting_ns.total,
        )

    def _watch(self, on_exit: Callable[[], object], on_later_signal: Callable[[], object]) -> None:
        while self._is_running():
            self._try_to_sample()
            received = signal.sigtimedwait(_WATCHED, self._history.pause_s)
            if received and _needs_forwarding(received):
                with suppress(OSError):
                    os.kill(self._process.pid, received.si_signo)  # Popen's own method might reap it
        self.end_ns = time.monotonic_ns()
        self._try_to_sample()  # until it is reaped, its main thread still shows
        self._reap()
        on_exit()
        self.has_exited.set()
        signal.sigwait(_FORWARDED)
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
        self.launchers.update(filter(is_launcher, family.names))
        if not self._knows_libraries:  # looking takes a millisecond for each process
            for pid in family.cpu_ns:
                self.libraries.update(libraries_loaded_by(pid))
            self._knows_libraries = calls > 0

    def _cpu_ns(self) -> int | None:
        """The kernel's sum lacks the children that nobody waited for, and ours what came after the last look."""
        if not self._final_usage:
            return None
        final_ns = round(1e9 * (self._final_usage.ru_utime + self._final_usage.ru_stime))
        return max(final_ns, self._sampled_cpu_ns.total or 0)

    def _peak_known_to_the_kernel(self) -> int:
        """In bytes. It sees spikes between samples, but starts from our own size at the fork."""
        its_kb = self._final_usage.ru_maxrss if self._final_usage else 0
        own_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return 1024 * its_kb if its_kb > own_kb else 0


def _needs_forwarding(received: signal.struct_siginfo) -> bool:
    """What the terminal sends, such as Ctrl-C, has no sender and has reached the program too."""
    is_from_terminal = not received.si_pid and received.si_signo != signal.SIGHUP
    return received.si_signo in _FORWARDED and not is_from_terminal
