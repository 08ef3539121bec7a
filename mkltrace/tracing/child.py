"""The traced process: its output comes through us, and our signals go to it."""

import fcntl
import os
import resource
import shlex
import signal
import subprocess
import termios
import time
import tty
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from threading import Event, Thread
from typing import NoReturn

from mkltrace.errors import Error
from mkltrace.files.blocks import read_pipe
from mkltrace.logs.own_output import OwnOutput
from mkltrace.model.batch import Batch
from mkltrace.model.profile import Run, Sample
from mkltrace.tracing.environment import traced_environment
from mkltrace.tracing.history import History, family_of
from mkltrace.tracing.inlet import Inlet
from mkltrace.tracing.inserts import SILENCE, Origin, Piece, in_large_blocks, with_inserts
from mkltrace.tracing.route import Route, is_launcher

_FORWARDED = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
_WATCHED = _FORWARDED | {signal.SIGCHLD}
_GRACE_NS = 2 * 10**9  # of silence after the exit, while something that it started still holds its stdout
_STDOUT, _STDERR = 1, 2


class Child:
    """Starts at once. Read `output` to its end, and then `wait`."""

    def __init__(self, command: Sequence[str], libraries: Sequence[str], route: Route) -> None:
        if not hasattr(signal, "sigtimedwait"):
            raise Error("run needs Linux; elsewhere, pipe the program in: MKL_VERBOSE=1 ./app | mkltrace")
        self.problems: set[str] = set()
        self.warnings: set[str] = set()
        self._command = command
        self._history = History()
        self._calls = 0
        self._has_exited = Event()
        self._stop_reading = Event()

        # We hold its end too until it exits. It may close its stdout, and still write through the inlet.
        self._our_end, self._its_end = _open_terminal() if os.isatty(_STDOUT) else os.pipe()
        self._inlet = self._open_inlet(libraries) if route.uses_inlet else None
        environment = traced_environment(os.environ, libraries, self._inlet.path if self._inlet else None)
        self._start_ns = self._end_ns = time.monotonic_ns()
        try:
            self._process = _start(command, environment | route.variables, stdout=self._its_end)
            self._start_watching()
        except BaseException:
            self._remove_inlet()
            raise

    def output(self) -> Iterator[bytes]:
        """Yield all that it prints, and pass on what is its own."""
        try:
            yield from self._read_output()
            if self._stop_reading.is_set():
                self.warnings.add("the program left a process running, whose later calls are not counted")
                self._hand_over_to_cat()
        except BrokenPipeError:  # closing its stdout lets the program find that out as it would have
            self.problems.add("its output was closed, so later calls are missing")
        finally:
            self._remove_inlet()  # first, so that no line finds its way into a closed pipe
            os.close(self._our_end)

    def count_calls(self, batches: Iterable[Batch]) -> None:
        """A consumer, which lets each sample of the history say how many calls there have been."""
        for batch in batches:
            self._calls += batch.size

    def wait(self, rank: int | None) -> Run:
        self._has_exited.wait()
        wall_ns = self._end_ns - self._start_ns
        exit_code = self._process.returncode
        if exit_code < 0:
            self.problems.add(f"ended by a signal: {signal.strsignal(-exit_code)}")
            exit_code = 128 - exit_code  # as a shell reports it

        history = self._history
        last_memory_bytes = history.samples[-1].memory_bytes if history.samples else 0
        history.add(Sample(wall_ns, last_memory_bytes, self._calls))
        peak_bytes = max(history.peak_memory_bytes, _peak_known_to_the_kernel())
        return Run(shlex.join(self._command), rank, exit_code, wall_ns, peak_bytes, tuple(history.samples))

    def _open_inlet(self, libraries: Sequence[str]) -> Inlet | None:
        try:  # the lines of other libraries cannot follow a worker into a part
            return Inlet(self._its_end, wants_parts=set(libraries) == {"mkl"})
        except OSError as error:
            self.warnings.add(f"only calls that reach the program's stdout are counted: {error}")
            return None

    def _remove_inlet(self) -> None:
        if self._inlet:
            self._inlet.remove()

    def _hand_over_to_cat(self) -> None:
        """What is left running must not die of a closed pipe when we exit, nor complain of a missing inlet."""
        command = ["cat"]
        if inlet := self._inlet:
            inlet.discard_later_lines()
            command = ["sh", "-c", 'cat; rm -rf -- "$0"', inlet.folder]
            self._inlet = None
        subprocess.Popen(command, stdin=self._our_end, stderr=subprocess.DEVNULL)

    def _read_output(self) -> Iterator[bytes]:
        blocks = self._until_it_falls_silent()
        pieces = with_inserts(blocks, self._inlet.path if self._inlet else None)
        return in_large_blocks(self._passing_own_output_on(pieces))

    def _passing_own_output_on(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        own_output = OwnOutput(self._write_to_stdout)
        for piece in pieces:
            yield piece
            if piece == SILENCE:
                own_output.flush()
            elif piece.origin is Origin.PROGRAM:
                own_output.feed(piece.data)
        own_output.flush()

    def _until_it_falls_silent(self) -> Iterator[bytes]:
        last_heard_ns = time.monotonic_ns()
        for block in read_pipe(self._our_end, self._stop_reading):
            yield block
            if block:
                last_heard_ns = time.monotonic_ns()
                continue
            silent_ns = time.monotonic_ns() - max(last_heard_ns, self._end_ns)
            if self._has_exited.is_set() and silent_ns > _GRACE_NS:
                self._stop_reading.set()

    def _write_to_stdout(self, data: bytes) -> None:
        while data:
            try:
                written = os.write(_STDOUT, data)
                data = data[written:]
            except BlockingIOError:  # another process made the shared descriptor non-blocking
                time.sleep(0.001)
            except BrokenPipeError:
                raise
            except OSError as error:
                self.problems.add(f"its output could not be written: {error.strerror}")
                return

    def _start_watching(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)  # so that `_watch` can wait for them
        try:
            Thread(target=self._watch, daemon=True).start()
        except RuntimeError:  # no room for a thread, and the program must not run on unread
            self._process.kill()
            raise

    def _watch(self) -> None:
        """In a thread: sample the memory, and forward signals. After the exit, a signal ends the reading."""
        while self._process.poll() is None:
            with suppress(MemoryError, OSError):  # a sample may be missed, but not the exit
                self._sample()
            received = signal.sigtimedwait(_WATCHED, self._history.pause_s)
            if received and _needs_forwarding(received):
                self._process.send_signal(received.si_signo)
        self._end_ns = time.monotonic_ns()
        os.close(self._its_end)
        self._has_exited.set()
        signal.sigwait(_FORWARDED)
        self._stop_reading.set()

    def _sample(self) -> None:
        family = family_of(self._process.pid)
        if family.resident_bytes:
            self._history.add(Sample(time.monotonic_ns() - self._start_ns, family.resident_bytes, self._calls))
        if self._inlet:
            for name in filter(is_launcher, family.names):
                self.warnings.add(f"the program ran {name}: to tell its ranks apart, put `mkltrace run` inside that")


def become(command: Sequence[str]) -> NoReturn:
    """Replace this process by the program, untraced."""
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], list(command))
    except OSError as error:
        raise _cannot_start(command, error) from None


def _start(command: Sequence[str], environment: Mapping[str, str], stdout: int) -> "subprocess.Popen[bytes]":
    # Where both streams end in one place, they take one way there and so keep their order.
    stderr = stdout if os.path.sameopenfile(_STDOUT, _STDERR) else None
    try:  # an MPI launcher may have passed it descriptors, so those stay open
        return subprocess.Popen(command, stdout=stdout, stderr=stderr, env=environment, close_fds=False)
    except OSError as error:
        raise _cannot_start(command, error) from None


def _cannot_start(command: Sequence[str], error: OSError) -> Error:
    return Error(f"cannot run {command[0]}: {error.strerror}")


def _needs_forwarding(received: signal.struct_siginfo) -> bool:
    """What the terminal sends, such as Ctrl-C, has no sender and has reached the program too."""
    is_from_terminal = not received.si_pid and received.si_signo != signal.SIGHUP
    return received.si_signo in _FORWARDED and not is_from_terminal


def _peak_known_to_the_kernel() -> int:
    """In bytes. It sees spikes between samples, but starts from our own size at the fork."""
    children_kb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    own_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return 1024 * children_kb if children_kb > own_kb else 0


def _open_terminal() -> tuple[int, int]:
    """A pseudo-terminal, so that the program buffers and colours its output as it would on ours."""
    our_end, its_end = os.openpty()
    modes = termios.tcgetattr(its_end)
    modes[tty.OFLAG] &= ~termios.OPOST  # our own terminal will add the carriage returns
    termios.tcsetattr(its_end, termios.TCSANOW, modes)
    with suppress(OSError):
        window_size = fcntl.ioctl(_STDOUT, termios.TIOCGWINSZ, bytes(8))
        fcntl.ioctl(its_end, termios.TIOCSWINSZ, window_size)
    return our_end, its_end
