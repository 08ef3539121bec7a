"""Save the profile so far, again and again, while a pass goes on.

The aggregators, the filters and the regions finish their figures only when the input ends. So a snapshot is a fork
of this process, whose input ends there and then. The pass itself is not touched, and goes on reading the program
while the copy works on another core.

    pass ---- fork ------------------------------------------------> goes on
                +-- copy: ends the pass, writes to a nameless file
                +-- thread: waits for the copy, and publishes that file
"""

import mmap
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from threading import Thread
from typing import BinaryIO, NamedTuple, NoReturn

from mkltrace.commands.progress import Progress
from mkltrace.errors import Error
from mkltrace.files.compression import compressing
from mkltrace.model.diagnostics import SNAPSHOT, UNBALANCED_MARKERS
from mkltrace.model.profile import Profile
from mkltrace.units import long_duration

INTERVAL_S = 5.0
_MAX_LOAD = 0.01  # of a core


class Target(NamedTuple):
    """The file that gets the snapshots."""

    path: str
    publish: Callable[[BinaryIO], object]  # puts this content in its place, atomically
    on_warning: Callable[[str], object]


class Live:
    """Follows one pass. Between two batches, the pass asks whether a snapshot `is_due`, and then `fork`s."""

    def __init__(self, target: Target | None = None, show: Callable[[Progress], object] | None = None) -> None:
        self.is_wanted = bool(target or show)
        self.is_copy = False
        self._target = target
        self._show = show
        self._progress = Progress()
        self.consumers = [self._progress.count] if show else []  # for the pass
        self._start_s = self._taken_s = time.monotonic()
        self._due_s = self._start_s + INTERVAL_S
        self._copy: int | None = None  # its process id, while it works
        self._waiter: Thread | None = None
        self._has_warned = False
        self._content: BinaryIO
        self._outcome: mmap.mmap  # shared memory, in which the copy tells its CPU time and any problem

    def during(self, make_profile: Callable[[], Profile]) -> Profile:
        """Return the profile of the whole pass. No copy returns, so none cleans up after the real pass."""
        try:
            profile = make_profile()
            if self.is_copy and self._target:
                self._write(profile, self._target.path)
        except BaseException as error:
            if self.is_copy:
                self._exit(_reason(error))
            raise
        finally:
            self.stop()
        return profile

    def is_due(self) -> bool:
        """Show the progress, and return whether it is time for a snapshot."""
        if self._show:
            self._show(self._progress)
        is_busy = self._waiter and self._waiter.is_alive()
        return bool(self._target) and not is_busy and time.monotonic() >= self._due_s

    def fork(self) -> bool:
        """Return True in the copy, which must end its input at once. It has no threads, so it must take no lock."""
        assert self._target
        if sys.platform != "linux":  # Windows cannot fork, and on macOS a fork beside threads may crash
            self._target.on_warning(f"snapshots need Linux, so {self._target.path} is written when the input ends")
            self._target = None
            return False
        import tempfile  # noqa: PLC0415 - a short run needs neither, and each copy would import the second anew

        import_module("mkltrace.storage.save")
        self._taken_s, cpu_before_s = time.monotonic(), time.thread_time()
        self._due_s = self._taken_s + INTERVAL_S
        try:
            self._content, self._outcome = tempfile.TemporaryFile(), mmap.mmap(-1, mmap.PAGESIZE)  # noqa: SIM115
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)  # about threads
                self._copy = os.fork()
            self.is_copy = self._copy == 0
            if self.is_copy:
                _leave_the_streams()
                return True
            fork_cost_s = time.thread_time() - cpu_before_s
            waiter = Thread(target=self._publish, args=(self._target, self._copy, fork_cost_s), daemon=True)
            waiter.start()
            self._waiter = waiter
        except (OSError, RuntimeError) as error:  # no room for a file, a process or a thread
            if self.is_copy:
                raise
            self.stop()
            self._warn(_reason(error))
        return False

    def stop(self) -> None:
        """Drop the snapshot that is being made, if any, as the whole profile is about to follow."""
        copy, self._copy = self._copy, None
        if sys.platform == "linux" and copy:
            with suppress(ProcessLookupError):
                os.kill(copy, signal.SIGKILL)
        if self._waiter and not self.is_copy:
            self._waiter.join()

    def _write(self, profile: Profile, path: str) -> NoReturn:
        from mkltrace.storage.save import profile_json  # noqa: PLC0415 - as above

        if profile.runs or profile.tallies or profile.left_out.calls:  # a pipe without calls replaces no file
            _mark(profile, elapsed_s=self._taken_s - self._start_s)
            with compressing(self._content, path) as writer:
                for piece in profile_json(profile):
                    writer.write(piece.encode(errors="backslashreplace"))
            self._content.flush()
        self._exit(problem="")

    def _exit(self, problem: str) -> NoReturn:
        try:
            self._outcome.write(f"{time.process_time()} {problem:.200}".encode(errors="replace"))
        finally:
            os._exit(0)

    def _publish(self, target: Target, copy: int, fork_cost_s: float) -> None:
        with suppress(ChildProcessError):  # we were started with SIGCHLD ignored, which only hides the exit code
            os.waitpid(copy, 0)
        was_dropped, self._copy = self._copy is None, None
        with self._outcome, self._content:
            if was_dropped:
                return
            copy_cost_s, has_finished, problem = self._outcome[:].rstrip(b"\0").decode().partition(" ")
            try:
                if problem or not has_finished:
                    raise Error(problem or "the process that made it was killed")
                if os.fstat(self._content.fileno()).st_size:
                    self._content.seek(0)
                    target.publish(self._content)
            except (Error, OSError) as error:
                self._warn(_reason(error))
        cost_s = fork_cost_s + float(copy_cost_s or 0) + time.thread_time()
        self._due_s = self._taken_s + max(INTERVAL_S, cost_s / _MAX_LOAD)

    def _warn(self, reason: str) -> None:
        if self._target and not self._has_warned:
            self._has_warned = True
            self._target.on_warning(f"a snapshot was not saved, and later ones will be tried: {reason}")


def _leave_the_streams() -> None:
    """A copy must neither print anything twice, nor keep anybody's pipe open."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)


def _mark(profile: Profile, elapsed_s: float) -> None:
    """Mark it as a snapshot. A region that is still open is no fault."""
    profile.diagnostics = {each for each in profile.diagnostics if each.code != UNBALANCED_MARKERS.code}
    moment = time.strftime("%Y-%m-%d %H:%M:%S %Z")
    profile.diagnostics.add(SNAPSHOT.of(profile.sources[0], elapsed=long_duration(1e9 * elapsed_s), moment=moment))


def _reason(error: BaseException) -> str:
    return (isinstance(error, OSError) and error.strerror) or str(error) or type(error).__name__
