"""What a user has of a program while it runs: a line on the terminal, and snapshots in the file of -o."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import RLock
from typing import BinaryIO

from mkltrace.cli.options import OutputOptions
from mkltrace.commands.progress import Progress
from mkltrace.commands.snapshots import Live, Target
from mkltrace.files.output import is_stream, replacing
from mkltrace.text import printable
from mkltrace.units import duration, plural

_STDERR = 2
_REDRAW_S = 0.5
_LINE = "mkltrace: {elapsed}{postfix}"


@contextmanager
def live_view(output: OutputOptions, target: Target | None, has_terminal_to_itself: bool) -> Iterator[Live]:
    """Yield what follows the pass. Only a profile gets snapshots, as other formats can be made of that."""
    if target and (is_stream(target.path) or not output.format.is_whole_profile):
        target = None
    if not (has_terminal_to_itself and sys.stderr and sys.stderr.isatty()):
        yield Live(target)
        return
    with _status_line() as show:
        yield Live(target, show)


def copy_into(path: str, content: BinaryIO) -> None:
    import shutil  # noqa: PLC0415 - it loads three compression libraries

    with replacing(path) as temporary, open(temporary, "wb") as file:
        shutil.copyfileobj(content, file)


@contextmanager
def _status_line() -> Iterator[Callable[[Progress], None]]:
    from tqdm import tqdm  # noqa: PLC0415 - a tenth of a start, which a script need not pay

    tqdm.monitor_interval = 0  # its thread would take the signals that are meant for the program
    tqdm.set_lock(RLock())  # its own can start a process
    line = tqdm(bar_format=_LINE, leave=False, dynamic_ncols=True, delay=_REDRAW_S, mininterval=_REDRAW_S, miniters=0)

    def show(progress: Progress) -> None:
        text = plural(progress.calls, "call")
        if costliest := progress.costliest:
            text += f", {printable(costliest[0])} costs most ({duration(costliest[1])})"
        line.set_postfix_str(text, refresh=False)
        if not _is_in_background():
            with suppress(OSError):  # the terminal is gone, and the program goes on
                line.update(0)

    try:
        yield show
    finally:
        with suppress(OSError):
            line.close()


def _is_in_background() -> bool:
    """Return whether the terminal now belongs to another job, such as the shell's prompt."""
    with suppress(OSError):  # it is not our own terminal
        return sys.platform != "win32" and os.tcgetpgrp(_STDERR) != os.getpgrp()
    return False
