"""The verbose switches of the copies of MKL that this process has loaded."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

from mkltrace.launch.libraries import MKL, libraries_loaded_by

_STDERR = 2


class LoadedMkl:
    def __init__(self, path: str, library: ctypes.CDLL) -> None:
        self.path = path
        self.set_mode = library.MKL_Verbose
        self._saxpy = library.saxpy_
        self._set_file = getattr(library, "MKL_Verbose_Output_File", None) or library.mkl_serv_verbose_output_file

    def probe_mode(self, scratch_path: str) -> int:
        """MKL cannot be asked, so see whether a call on no elements shows up in a file."""
        self.log_to(scratch_path)
        size_before = os.path.getsize(scratch_path)
        zero = ctypes.byref(ctypes.c_int64(0))
        self._saxpy(zero, zero, zero, zero, zero, zero)
        if os.path.getsize(scratch_path) == size_before:
            return 0
        return 2 if os.environ.get("MKL_VERBOSE") == "2" else 1

    def log_to(self, path: str | None) -> None:
        """None is stdout. The only way back there is a name that MKL refuses, with a warning."""
        if path:
            self._set_file(os.fsencode(path))
        else:
            with _stderr_silenced():
                self._set_file(b"")


def mkl_paths(pid: int) -> list[str]:
    """The libraries of a process that may hold MKL. Empty if that cannot be found out."""
    return [library.path for library in libraries_loaded_by(pid) if library.name == MKL]


def loaded_copies() -> list[LoadedMkl]:
    libraries = {path: ctypes.CDLL(path) for path in mkl_paths(os.getpid()) if os.path.exists(path)}
    return [
        LoadedMkl(path, library)
        for path, library in libraries.items()
        if hasattr(library, "MKL_Verbose") and hasattr(library, "saxpy_")
    ]


@contextmanager
def _stderr_silenced() -> Iterator[None]:
    saved = os.dup(_STDERR)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(saved, _STDERR)
        os.close(saved)
