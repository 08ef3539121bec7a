"""Results, warnings and progress, each where it belongs."""

import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from threading import Event
from typing import IO, TYPE_CHECKING, BinaryIO

from mkltrace.errors import Error
from mkltrace.units import printable

if TYPE_CHECKING:
    from mkltrace.render.text import Screen

FINE, GATE_FAILED, TROUBLE, INTERRUPTED = 0, 1, 2, 130


def complain(message: str) -> None:
    with suppress(OSError, ValueError, AttributeError):  # with stderr gone there is nobody to tell
        sys.stderr.write(f"mkltrace: {printable(message)}\n")
        sys.stderr.flush()


def warn(message: str) -> None:
    complain(f"warning: {message}")


def screen_of(output: str | None, stream: IO[str] | None = None) -> "Screen":
    from mkltrace.render.text import WIDTH, Screen

    if output or not (stream or sys.stdout).isatty():
        return Screen()
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Screen(max(shutil.get_terminal_size((WIDTH, 0)).columns, 80), colour)


@contextmanager
def destination(output: str | None, stream: IO[str] | None = None) -> Iterator[BinaryIO]:
    """The file of -o, or else stdout. A reader that has left, such as `head`, is no error."""
    from mkltrace.storage.output import writing

    try:
        with writing(output) if output else open((stream or sys.stdout).fileno(), "wb", closefd=False) as file:
            yield file
    except BrokenPipeError:
        pass
    except OSError as error:
        raise Error(f"cannot write the result: {error.strerror}") from None


def emit(pieces: Iterable[str], output: str | None, stream: IO[str] | None = None) -> None:
    with destination(output, stream) as file:
        for piece in pieces:
            file.write(piece.encode(errors="backslashreplace"))


@contextmanager
def stopping_on_interrupt() -> Iterator[Event]:
    """The first Ctrl-C ends the input, so that what was read is reported. The second ends us."""
    stop = Event()

    def interrupt(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def progress_bar(total_bytes: Callable[[], int | None]) -> Iterator[Callable[[int], object] | None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from tqdm import tqdm

    with tqdm(total=total_bytes(), unit="B", unit_scale=True, leave=False, dynamic_ncols=True) as bar:
        yield bar.update
