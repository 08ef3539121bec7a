"""Start a program, and pass our signals on to it."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

from mkltrace.errors import Error

FORWARDED = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
WATCHED = FORWARDED | {signal.SIGCHLD}
_LONGEST_WAIT_S = 0.1  # an exit sends no signal if it came before we blocked them, or if SIGCHLD is ignored


def start(
    command: Sequence[str], environment: Mapping[str, str], stdout: int | None = None, stderr: int | None = None
) -> "subprocess.Popen[bytes]":
    try:  # an MPI launcher may have passed it descriptors, so those stay open
        return subprocess.Popen(command, stdout=stdout, stderr=stderr, env=environment, close_fds=False)
    except OSError as error:
        raise _cannot_start(command, error) from None


def run_unwatched(command: Sequence[str], environment: Mapping[str, str], meanwhile: Callable[[], object]) -> int:
    """Run it on our own streams, and return its exit code as a shell has it."""
    process = start(command, environment)
    signal.pthread_sigmask(signal.SIG_BLOCK, WATCHED)
    meanwhile()
    while process.poll() is None:
        forward_next_signal(process.pid, _LONGEST_WAIT_S)
    return 128 - process.returncode if process.returncode < 0 else process.returncode


def forward_next_signal(pid: int, timeout_s: float) -> None:
    """Wait for one of the WATCHED signals, which must be blocked."""
    received = signal.sigtimedwait(WATCHED, timeout_s)
    if received and _needs_forwarding(received):
        with suppress(OSError):
            os.kill(pid, received.si_signo)  # Popen's own method might reap it


def become(command: Sequence[str]) -> NoReturn:
    """Replace this process by the program, untraced."""
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], list(command))
    except OSError as error:
        raise _cannot_start(command, error) from None


def _needs_forwarding(received: "signal.struct_siginfo") -> bool:
    """What the terminal sends, such as Ctrl-C, has no sender and has reached the program too."""
    is_from_terminal = not received.si_pid and received.si_signo != signal.SIGHUP
    return received.si_signo in FORWARDED and not is_from_terminal


def _cannot_start(command: Sequence[str], error: OSError) -> Error:
    return Error(f"cannot run {command[0]}: {error.strerror}")
