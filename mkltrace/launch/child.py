"""The traced process: start it, and tell when it is over."""

import os
import signal
import time
from collections.abc import Iterable, Mapping, Sequence

from mkltrace.errors import Error
from mkltrace.launch.command_line import StoredCommand
from mkltrace.launch.output import STDERR, STDOUT, Output
from mkltrace.launch.starting import start
from mkltrace.launch.watcher import Watcher
from mkltrace.model.batch import Batch
from mkltrace.model.diagnostics import KILLED, PROGRAM_FAILED, Diagnostic
from mkltrace.model.profile import Run
from mkltrace.tracer.diagnostics import OUTPUT_CLOSED

_GRACE_NS = 2 * 10**9  # after the exit, for the processes that it has started
_TERMINATED = (-signal.SIGTERM, 128 + signal.SIGTERM)  # a shell exits with the second


class Child:
    """A process that has been started, with `output` as its stdout."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], output: Output) -> None:
        if not hasattr(signal, "sigtimedwait"):
            raise Error("run needs Linux; elsewhere, pipe the program in: MKL_VERBOSE=1 ./app | mkltrace")
        self.output = output
        # Where both streams end in one place, they take one way there and so keep their order.
        stderr = output.program_end if os.path.sameopenfile(STDOUT, STDERR) else None
        self.start_ns = time.monotonic_ns()
        process = start(command, environment, output.program_end, stderr)
        self.pid = process.pid
        self._watcher = Watcher(process, self.start_ns)
        self._watcher.start(on_later_signal=output.stop.set)
        output.start(should_give_up=lambda: self._watcher.has_exited.is_set() and not self.is_in_grace)

    @property
    def exit_code(self) -> int:
        """It is negative for a signal."""
        return self._watcher.exit_code

    @property
    def last_sign_of_life_ns(self) -> int:
        """The monotonic clock at its exit or at its last output, whichever came later."""
        return max(self._watcher.end_ns, self.output.last_clock_ns)

    @property
    def is_in_grace(self) -> bool:
        """Whether to wait for what it has started. After SIGTERM, their output does not put off the report."""
        since_ns = self._watcher.end_ns if self.exit_code in _TERMINATED else self.last_sign_of_life_ns
        return not self.output.stop.is_set() and time.monotonic_ns() - since_ns < _GRACE_NS

    def wait_for_end(self, timeout_s: float) -> bool:
        """Return whether its output has ended and it has exited. Either may come first."""
        timeout_s = 0 if self.output.is_full else timeout_s
        return self.output.wait_for_end(timeout_s) and self._watcher.has_exited.wait(timeout_s)

    def count_calls(self, batches: Iterable[Batch]) -> None:
        """Count the calls as they come, so that each sample of the history can say how many there have been."""
        for batch in batches:
            self._watcher.calls += batch.size

    def diagnostics(self) -> list[Diagnostic]:
        """Return how its end may have cost calls."""
        found = [OUTPUT_CLOSED.of()] if self.output.was_closed else []
        if self.exit_code < 0:
            found.append(KILLED.of(name=signal.strsignal(-self.exit_code)))
        elif self.exit_code:
            found.append(PROGRAM_FAILED.of(exit_codes=self.exit_code))
        return found

    def run_so_far(self, command: StoredCommand, rank: int | None) -> Run:
        return self._watcher.so_far(command.text, rank)._replace(command_digest=command.digest)

    def finished_run(self, command: StoredCommand, rank: int | None) -> Run:
        run = self._watcher.wait(command.text, rank)._replace(command_digest=command.digest)
        return run._replace(exit_code=128 - self.exit_code) if self.exit_code < 0 else run  # as a shell has a signal
