"""Write results, show progress, and take Ctrl-C and other signals."""

import errno
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event
from typing import IO, BinaryIO

from mkltrace.cli.options import OutputOptions
from mkltrace.errors import Error
from mkltrace.files.output import is_stream, remove_temporaries, writing
from mkltrace.files.paths import file_size
from mkltrace.model.options import ReplayControls
from mkltrace.render.screen import DEFAULT_WIDTH, Screen
from mkltrace.system import IS_WINDOWS, promptly_on_ctrl_c

_NARROWEST = 80
_SET_BY_TERMINALS = ("WT_SESSION", "TERM_PROGRAM", "TERM")  # Windows Terminal, VS Code, and ssh or Git Bash
# With which a scheduler, a CI runner or a closed terminal ends us. Windows has only the first.
_FATAL_SIGNALS = ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU", "SIGALRM", "SIGUSR1", "SIGUSR2")


def pass_to_stderr(data: bytes) -> None:
    with suppress(OSError):
        sys.stderr.buffer.write(data)
        sys.stderr.buffer.flush()


def write_result(result: object, output: OutputOptions, stream: IO[str] | None = None) -> None:
    """Write a command's result to the file of -o, or else to the stream, which is stdout by default."""
    stream = stream or sys.stdout
    screen = Screen() if output.path else _screen_of(stream)
    pieces = output.format.render(output.command, result, screen)
    with destination(output.path, stream) as file:
        for piece in pieces:
            file.write(piece.encode(errors="backslashreplace"))
        if output.format.last_line and output.path and not is_stream(output.path):
            file.write(f"\n{output.format.last_line_for(output.command)}\n".encode())


@contextmanager
def destination(path: str | None, stream: IO[str]) -> Iterator[BinaryIO]:
    """Yield the file of -o, or else the stream. A reader that has left, such as `head`, ends the block quietly."""
    try:
        with (
            leaving_no_temporaries(),
            writing(path) if path else open(stream.fileno(), "wb", closefd=False) as file,
        ):
            yield file
    except OSError as error:
        has_left = isinstance(error, BrokenPipeError) or (IS_WINDOWS and error.errno == errno.EINVAL)
        if not has_left:
            raise Error(f"cannot write the result: {error.strerror}") from None


@contextmanager
def leaving_no_temporaries() -> Iterator[None]:
    """Remove half-written files before a signal ends the process. A signal that is ignored stays so."""

    def die(number: int, _: object) -> None:
        remove_temporaries()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    numbers = [getattr(signal, name) for name in _FATAL_SIGNALS if hasattr(signal, name)]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, die)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def stopping_on_interrupt(names: Sequence[str] = ("SIGINT",)) -> Iterator[Event]:
    """Yield an event that the first Ctrl-C sets, so that what was read is reported. The second ends the process."""
    stop = Event()

    def interrupt(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    numbers = [getattr(signal, name) for name in names]
    heeded = [number for number in numbers if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN]
    previous_handlers = {number: signal.signal(number, interrupt) for number in heeded}
    try:
        with promptly_on_ctrl_c(stop.set):
            yield stop
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


@contextmanager
def progress_bar(files: list[str]) -> Iterator[Callable[[int], object] | None]:
    """Yield a function to call with the bytes read, or None if nobody is watching."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from tqdm import tqdm  # noqa: PLC0415 - a tenth of a start, which a script need not pay

    sizes = [file_size(path) for path in files]
    total = None if None in sizes else sum(size or 0 for size in sizes)
    with tqdm(total=total, unit="B", unit_scale=True, leave=False, dynamic_ncols=True) as bar:
        yield bar.update


@contextmanager
def watching_measurements(title: str = "Replaying", signals: Sequence[str] = ("SIGINT",)) -> Iterator[ReplayControls]:
    """Show the progress of a replay or a tuning. The first Ctrl-C ends the measuring, and keeps its result."""
    with stopping_on_interrupt(signals) as stop:
        if not (sys.stderr and sys.stderr.isatty()):
            yield ReplayControls(stop)
            return
        from tqdm import tqdm  # noqa: PLC0415 - as above

        with tqdm(total=1, desc=title, bar_format="{l_bar}{bar}| {elapsed}", leave=False, delay=0.1) as bar:
            yield ReplayControls(stop, lambda share: bar.update(share - bar.n))


def _screen_of(stream: IO[str]) -> Screen:
    if not stream.isatty():
        return Screen()
    import shutil  # noqa: PLC0415 - it loads three compression libraries

    width = shutil.get_terminal_size(fallback=(DEFAULT_WIDTH, 0)).columns
    is_old_console = IS_WINDOWS and not any(name in os.environ for name in _SET_BY_TERMINALS)  # it prints the codes
    has_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb" and not is_old_console
    return Screen(max(width, _NARROWEST), has_colour)
