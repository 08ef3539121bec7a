"""What differs between systems. Reading works on Linux, macOS and Windows; recording and measuring need Linux."""

import os
import select
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from mkltrace.errors import Error

_IS_LINUX = sys.platform == "linux"
IS_WINDOWS = sys.platform == "win32"
_SPIN_S, _NAP_S = 0.001, 0.005
_CTRL_C_EVENT = 0


def refusal_of(what: str) -> str | None:
    """Return the line which says that this needs Linux, or None on Linux."""
    return None if _IS_LINUX else f"{what} needs Linux; here, mkltrace can only read logs and profiles"


def require_linux(what: str) -> None:
    """Raise Error on any other system. Only after this may a module of the Makefile's LINUX_ONLY be imported."""
    if refusal := refusal_of(what):
        raise Error(refusal)


def _seek_and_read(descriptor: int, size: int, position: int, /) -> bytes:
    """Return what `os.pread` would, if no other thread uses the descriptor."""
    before = os.lseek(descriptor, 0, os.SEEK_CUR)
    os.lseek(descriptor, position, os.SEEK_SET)
    data = os.read(descriptor, size)
    os.lseek(descriptor, before, os.SEEK_SET)
    return data


read_at: Callable[[int, int, int], bytes] = getattr(os, "pread", _seek_and_read)


def is_readable(descriptor: int, wait_s: float) -> bool:
    """Return whether a pipe gets data, or ends, within that time."""
    if sys.platform == "win32":
        start_s = time.perf_counter()
        with suppress(ImportError, OSError):  # it has ended, or cannot be asked: reading will tell
            from _winapi import PeekNamedPipe  # noqa: PLC0415 - Windows can wait only for a socket
            from msvcrt import get_osfhandle  # noqa: PLC0415

            while not PeekNamedPipe(get_osfhandle(descriptor))[0]:
                waited_s = time.perf_counter() - start_s
                if waited_s >= wait_s:
                    return False
                time.sleep(0 if waited_s < _SPIN_S else _NAP_S)  # a busy writer refills its few kB at once
        return True
    readable, _, _ = select.select([descriptor], [], [], wait_s)
    return bool(readable)


@contextmanager
def promptly_on_ctrl_c(action: Callable[[], object]) -> Iterator[None]:
    """On Windows, do it at once. Python's own handler must wait there while the main thread waits for another."""
    with ExitStack() as afterwards:
        if sys.platform == "win32":
            with suppress(ImportError):  # ctypes is optional
                from ctypes import WINFUNCTYPE, c_int, c_uint, windll  # noqa: PLC0415

                def handle(event: int) -> bool:
                    if event == _CTRL_C_EVENT:
                        action()
                    return False  # Python's handler comes next

                handler = WINFUNCTYPE(c_int, c_uint)(handle)
                windll.kernel32.SetConsoleCtrlHandler(handler, True)
                afterwards.callback(windll.kernel32.SetConsoleCtrlHandler, handler, False)
        yield
