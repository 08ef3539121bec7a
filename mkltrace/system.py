"""What differs between systems. Reading works on Linux, macOS and Windows; recording and measuring need Linux."""

import os
import sys
import time

from mkltrace.errors import Error

IS_LINUX = sys.platform == "linux"  # only then may the modules of LINUX_ONLY in the Makefile be imported
IS_WINDOWS = sys.platform == "win32"
_SPIN_S, _NAP_S = 0.001, 0.005


def require_linux(what: str) -> None:
    if not IS_LINUX:
        raise Error(f"{what} needs Linux; here, mkltrace can only read logs and profiles")


if sys.platform == "win32":
    import _winapi
    import msvcrt

    def read_at(descriptor: int, size: int, position: int, /) -> bytes:
        """Return what `os.pread` would, though only one thread may use the descriptor."""
        before = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, position, os.SEEK_SET)
        data = os.read(descriptor, size)
        os.lseek(descriptor, before, os.SEEK_SET)
        return data

    def is_readable(descriptor: int, wait_s: float) -> bool:
        """Return whether a pipe has data or has ended. Windows cannot wait for that, so this asks again and again."""
        start_s = time.perf_counter()
        try:
            while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0]:
                waited_s = time.perf_counter() - start_s
                if waited_s >= wait_s:
                    return False
                time.sleep(0 if waited_s < _SPIN_S else _NAP_S)  # a busy writer refills its few kB at once
        except OSError:
            pass  # reading tells why
        return True

else:
    import select

    read_at = os.pread

    def is_readable(descriptor: int, wait_s: float) -> bool:
        readable, _, _ = select.select([descriptor], [], [], wait_s)
        return bool(readable)
