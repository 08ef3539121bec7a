"""The pipe or pseudo-terminal that is a traced program's stdout."""

import fcntl
import os
import termios
import tty
from contextlib import suppress

STDOUT, STDERR = 1, 2


def open_channel() -> tuple[int, int]:
    """Our end, and the program's."""
    return _open_terminal() if os.isatty(STDOUT) else os.pipe()


def _open_terminal() -> tuple[int, int]:
    """A pseudo-terminal, so that the program buffers and colours its output as it would on ours."""
    our_end, its_end = os.openpty()
    modes = termios.tcgetattr(its_end)
    modes[tty.OFLAG] &= ~termios.OPOST  # our own terminal will add the carriage returns
    termios.tcsetattr(its_end, termios.TCSANOW, modes)
    with suppress(OSError):
        window_size = fcntl.ioctl(STDOUT, termios.TIOCGWINSZ, bytes(8))
        fcntl.ioctl(its_end, termios.TIOCSWINSZ, window_size)
    return our_end, its_end
