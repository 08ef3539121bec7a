"""The traced process: start it, and let its output come through us."""

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from threading import Event
from typing import NoReturn

from mkltrace.errors import Error
from mkltrace.files.blocks import read_pipe
from mkltrace.launch.arrivals import Arrivals, needs_timing
from mkltrace.launch.channel import STDERR, STDOUT, open_channel
from mkltrace.launch.environment import traced_environment
from mkltrace.launch.inlet import Inlet
from mkltrace.launch.inserts import SILENCE, Origin, Piece, in_large_blocks, with_inserts
from mkltrace.launch.route import Route
from mkltrace.launch.watcher import Watcher
from mkltrace.logs.own_output import OwnOutput
from mkltrace.model.batch import Batch
from mkltrace.model.profile import Run

LEFT_RUNNING = "the program left a process running, whose later calls are not counted"
GRACE_NS = 2 * 10**9  # of silence after the exit, while something that it started still holds its stdout


class Child:
    """Starts at once. Read `output` to its end, and then `wait`."""

    def __init__(self, command: Sequence[str], libraries: Sequence[str], route: Route) -> None:
        if not hasattr(signal, "sigtimedwait"):
            raise Error("run needs Linux; elsewhere, pipe the program in: MKL_VERBOSE=1 ./app | mkltrace")
        self.problems: set[str] = set()
        self.warnings: set[str] = set()
        self.arrivals = Arrivals()
        self._command = command
        self._reads_a_log = bool(libraries)
        self._stop_reading = Event()

        # We hold its end too until it exits. It may close its stdout, and still write through the inlet.
        self._our_end, its_end = open_channel()
        self._inlet = self._open_inlet(its_end, libraries) if route.uses_inlet else None
        self.uses_inlet = self._inlet is not None
        environment = traced_environment(os.environ, libraries, self._inlet.path if self._inlet else None)
        start_ns = time.monotonic_ns()
        try:
            self.watcher = Watcher(_start(command, environment | route.variables, stdout=its_end), start_ns)
            self.watcher.start(on_exit=partial(os.close, its_end), on_later_signal=self._stop_reading.set)
        except BaseException:
            self._remove_inlet()
            raise

    def output(self) -> Iterator[bytes]:
        """Yield all that it prints, and pass on what is its own."""
        try:
            yield from self._read_output()
            if self._stop_reading.is_set():
                self.warnings.add(LEFT_RUNNING)
                self._hand_over_to_cat()
        except BrokenPipeError:  # closing its stdout lets the program find that out as it would have
            self.problems.add("its output was closed, so later calls are missing")
        finally:
            self._remove_inlet()  # first, so that no line finds its way into a closed pipe
            os.close(self._our_end)

    def count_calls(self, batches: Iterable[Batch]) -> None:
        """A consumer, which lets each sample of the history say how many calls there have been."""
        for batch in batches:
            self.watcher.calls += batch.size

    def wait(self, rank: int | None) -> Run:
        run = self.watcher.wait(shlex.join(self._command), rank)
        if self.uses_inlet:
            for name in self.watcher.launchers:
                self.warnings.add(f"the program ran {name}: to tell its ranks apart, put `mkltrace run` inside that")
        if run.exit_code < 0:
            self.problems.add(f"ended by a signal: {signal.strsignal(-run.exit_code)}")
            return run._replace(exit_code=128 - run.exit_code)  # as a shell reports it
        return run

    def _open_inlet(self, its_end: int, libraries: Sequence[str]) -> Inlet | None:
        try:  # the lines of other libraries cannot follow a worker into a part
            return Inlet(its_end, wants_parts=set(libraries) == {"mkl"})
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
        return in_large_blocks(self.arrivals.noting(self._passing_own_output_on(pieces)))

    def _passing_own_output_on(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        own_output = OwnOutput(self._write_to_stdout, takes_only_markers=not self._reads_a_log)
        for piece in pieces:
            yield piece
            if piece == SILENCE:
                own_output.flush()
            elif piece.origin is Origin.PROGRAM:
                own_output.feed(piece.data)
        own_output.flush()

    def _until_it_falls_silent(self) -> Iterator[bytes]:
        for block in read_pipe(self._our_end, self._stop_reading, is_urgent=needs_timing):
            if block:
                self.arrivals.clock_ns = time.monotonic_ns()
            yield block
            if not block and self.watcher.has_exited.is_set() and time.monotonic_ns() - self._last_sign_ns > GRACE_NS:
                self._stop_reading.set()
        self.arrivals.clock_ns = self._last_sign_ns  # the grace is no part of the last phase

    @property
    def _last_sign_ns(self) -> int:
        """Of life: the last output, or the exit."""
        return max(self.arrivals.clock_ns, self.watcher.end_ns)

    def _write_to_stdout(self, data: bytes) -> None:
        while data:
            try:
                written = os.write(STDOUT, data)
                data = data[written:]
            except BlockingIOError:  # another process made the shared descriptor non-blocking
                time.sleep(0.001)
            except BrokenPipeError:
                raise
            except OSError as error:
                self.problems.add(f"its output could not be written: {error.strerror}")
                return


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
    stderr = stdout if os.path.sameopenfile(STDOUT, STDERR) else None
    try:  # an MPI launcher may have passed it descriptors, so those stay open
        return subprocess.Popen(command, stdout=stdout, stderr=stderr, env=environment, close_fds=False)
    except OSError as error:
        raise _cannot_start(command, error) from None


def _cannot_start(command: Sequence[str], error: OSError) -> Error:
    return Error(f"cannot run {command[0]}: {error.strerror}")
