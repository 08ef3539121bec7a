"""Switch the log on in the MKL that this process has loaded, and send it to a file."""

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import psutil

from mkltrace.errors import Error
from mkltrace.files.blocks import read_file
from mkltrace.tracing import destination

# PyTorch links its own copy of MKL into its CPU library.
_LIBRARY = re.compile(r"lib(mkl_rt|mkl_(intel|gf)_i?lp64|torch_cpu)[.-]")
_STDERR = 2


class LoadedMkl:
    """The verbose switches of one copy of MKL."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self.set_mode = library.MKL_Verbose
        self._saxpy = library.saxpy_
        self._set_file = getattr(library, "MKL_Verbose_Output_File", None) or library.mkl_serv_verbose_output_file

    def probe_mode(self, log_path: str) -> int:
        """MKL cannot be asked, so see whether a call on no elements shows up in its log file."""
        size_before = os.path.getsize(log_path)
        zero = ctypes.byref(ctypes.c_int64(0))
        self._saxpy(zero, zero, zero, zero, zero, zero)
        if os.path.getsize(log_path) == size_before:
            return 0
        return 2 if os.environ.get("MKL_VERBOSE") == "2" else 1

    def log_to(self, path: str | None) -> None:
        """None is stdout. The only way back there is a name that MKL refuses, with a warning."""
        if path:
            self._set_file(os.fsencode(path))
        else:
            with _stderr_silenced():
                self._set_file(b"")


def loaded_copies() -> list[LoadedMkl]:
    paths = {mapping.path for mapping in psutil.Process().memory_maps()}
    libraries = [ctypes.CDLL(path) for path in sorted(paths) if _LIBRARY.match(os.path.basename(path))]
    copies = [LoadedMkl(each) for each in libraries if hasattr(each, "MKL_Verbose") and hasattr(each, "saxpy_")]
    if not copies:
        raise Error("no MKL is loaded in this process: import what uses it first (NumPy from PyPI uses OpenBLAS)")
    return copies


@contextmanager
def logging_to(path: str, copies: list[LoadedMkl]) -> Iterator[None]:
    """Afterwards each copy has its mode and its destination back."""
    Path(path).touch()
    destination.capture_files.append(path)
    for copy in copies:
        copy.log_to(path)
    modes = [copy.probe_mode(path) for copy in copies]
    _remove_probes(path)
    for copy, mode in zip(copies, modes):
        copy.set_mode(mode or 1)
    try:
        yield
    finally:
        destination.capture_files.remove(path)
        for copy, mode in zip(copies, modes):
            copy.set_mode(mode)
            copy.log_to(destination.log_file())
        if any(modes):  # a trace around this one must not lose these calls
            for block in read_file(path, Event()):
                destination.write_to_log(block)


def _remove_probes(path: str) -> None:
    """A banner that they caused stays."""
    lines = Path(path).read_bytes().splitlines(keepends=True)
    Path(path).write_bytes(b"".join(line for line in lines if b"SAXPY(" not in line))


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
