"""The traced process: its output comes through us, and our signals go to it."""

import os
import resource
import shlex
import signal
import subprocess
import termios
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from threading import Event, Thread

from mkltrace.batch import Batch
from mkltrace.errors import Error
from mkltrace.model.profile import Run, Sample
from mkltrace.pipeline.own_output import OwnOutput
from mkltrace.sources.files import read_pipe
from mkltrace.tracing.history import History, resident_bytes

_FORWARDED = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
_WATCHED = _FORWARDED | {signal.SIGCHLD}
_GRACE_S = 2  # of silence after the exit, while something that it started still holds its stdout
_STDOUT, _STDERR = 1, 2


class Child:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        if not hasattr(signal, "sigtimedwait"):
            raise Error("run needs Linux; elsewhere, pipe the program in: MKL_VERBOSE=1 ./app | mkltrace")
        self._command = command
        self._output, their_end = _terminal() if os.isatty(_STDOUT) else os.pipe()
        self._history, self._calls = History(), 0
        self._stop, self._exited = Event(), Event()
        self.left_running = False
        self.problems: set[str] = set()
        self._start_ns = self._end_ns = time.monotonic_ns()
        # Where both streams end in one place, they take one way there and so keep their order.
        errors = their_end if os.path.sameopenfile(_STDOUT, _STDERR) else None
        try:  # an MPI launcher may have passed it descriptors, so those stay open
            self._process = subprocess.Popen(command, stdout=their_end, stderr=errors, env=environment, close_fds=False)
        except OSError as error:
            raise cannot_start(command, error) from None
        finally:
            os.close(their_end)
        signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)
        Thread(target=self._watch, daemon=True).start()

    def output(self) -> Iterator[bytes]:
        """Yield all that it prints, and pass on what is its own."""
        own, heard = OwnOutput(self._write), time.monotonic()
        try:
            for block in read_pipe(self._output, self._stop):
                yield block
                if block:
                    own.feed(block)
                    heard = time.monotonic()
                    continue
                own.flush()
                if self._exited.is_set() and time.monotonic() - max(heard, self._end_ns / 1e9) > _GRACE_S:
                    self._stop.set()
            own.flush()
            self.left_running = self._stop.is_set()
            if self.left_running:  # it must not die of a closed pipe when we exit
                subprocess.Popen(["cat"], stdin=self._output, stderr=subprocess.DEVNULL)
        except BrokenPipeError:  # closing its stdout lets the program find that out as it would have
            self.problems.add("its output was closed, so later calls are missing")
        finally:
            os.close(self._output)

    def _write(self, data: bytes) -> None:
        while data:
            try:
                data = data[os.write(_STDOUT, data) :]
            except BlockingIOError:  # another process made the shared descriptor non-blocking
                time.sleep(0.001)
            except BrokenPipeError:
                raise
            except OSError as error:
                self.problems.add(f"its output could not be written: {error.strerror}")
                return

    def count_calls(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self._calls += len(batch.ids)

    def wait(self, rank: int | None) -> Run:
        self._exited.wait()
        wall_ns, code = self._end_ns - self._start_ns, self._process.returncode
        if code < 0:
            self.problems.add(f"ended by a signal: {signal.strsignal(-code)}")
        samples = self._history.samples
        self._history.add(Sample(wall_ns, samples[-1].memory_bytes if samples else 0, self._calls))
        peak = max(sample.memory_bytes for sample in self._history.samples)
        # The kernel's figure sees spikes between samples, but it starts from our own size at the fork.
        theirs, ours = (
            1024 * resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_CHILDREN, resource.RUSAGE_SELF)
        )
        exit_code = code if code >= 0 else 128 - code
        peak = max(peak, theirs if theirs > ours else 0)
        return Run(shlex.join(self._command), rank, exit_code, wall_ns, peak, tuple(self._history.samples))

    def _watch(self) -> None:
        while self._process.poll() is None:
            if memory := resident_bytes(self._process.pid):
                self._history.add(Sample(time.monotonic_ns() - self._start_ns, memory, self._calls))
            received = signal.sigtimedwait(_WATCHED, self._history.pause_s)
            # What the terminal sends, such as Ctrl-C, has no sender and has reached the program too.
            if received and received.si_signo in _FORWARDED and (received.si_pid or received.si_signo == signal.SIGHUP):
                self._process.send_signal(received.si_signo)
        self._end_ns = time.monotonic_ns()
        self._exited.set()
        signal.sigwait(_FORWARDED)
        self._stop.set()


def cannot_start(command: Sequence[str], error: OSError) -> Error:
    return Error(f"cannot run {command[0]}: {error.strerror}")


def _terminal() -> tuple[int, int]:
    """A pseudo-terminal, so that the program buffers and colours its output as it would on ours."""
    ours, theirs = os.openpty()
    settings = termios.tcgetattr(theirs)
    settings[1] &= ~termios.OPOST
    termios.tcsetattr(theirs, termios.TCSANOW, settings)
    with suppress(OSError):
        import fcntl

        fcntl.ioctl(theirs, termios.TIOCSWINSZ, fcntl.ioctl(_STDOUT, termios.TIOCGWINSZ, bytes(8)))
    return ours, theirs
