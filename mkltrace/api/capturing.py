"""mkltrace.capture: switch the log on inside this process."""

import ctypes
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

import psutil

from mkltrace.api import regions
from mkltrace.api.reading import Profile
from mkltrace.errors import Error
from mkltrace.pipeline.inputs import Source
from mkltrace.pipeline.options import Controls, Options
from mkltrace.pipeline.single_pass import read_sources
from mkltrace.sources.files import read_file

# PyTorch links its own copy of MKL into its CPU library.
_LIBRARY = re.compile(r"lib(mkl_rt|mkl_(intel|gf)_i?lp64|torch_cpu)[.-]")


class _Mkl:
    """One copy of MKL's verbose switches."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self.set_mode = library.MKL_Verbose
        self._axpy = library.saxpy_
        self._set_file = getattr(library, "MKL_Verbose_Output_File", None) or library.mkl_serv_verbose_output_file

    def mode(self, path: str) -> int:
        """MKL cannot be asked, so see whether a call on no elements shows up in its log file."""
        size, zero = os.path.getsize(path), ctypes.byref(ctypes.c_int64(0))
        self._axpy(*[zero] * 6)
        if os.path.getsize(path) == size:
            return 0
        return 2 if os.environ.get("MKL_VERBOSE") == "2" else 1

    def log_to(self, path: str | None) -> None:
        if path:
            self._set_file(os.fsencode(path))
            return
        # The only way back to stdout is a name that MKL refuses, with a warning on stderr.
        stderr = os.dup(2)
        try:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
            self._set_file(b"")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def _loaded_copies() -> list[_Mkl]:
    paths = {region.path for region in psutil.Process().memory_maps()}
    libraries = [ctypes.CDLL(path) for path in sorted(paths) if _LIBRARY.match(os.path.basename(path))]
    return [_Mkl(library) for library in libraries if hasattr(library, "MKL_Verbose") and hasattr(library, "saxpy_")]


@contextmanager
def capture() -> Iterator[Profile]:
    """Trace the MKL calls of a block. The profile that it yields is filled in when the block ends."""
    copies = _loaded_copies()
    if not copies:
        raise Error("no MKL is loaded in this process: import what uses it first (NumPy from PyPI uses OpenBLAS)")
    trace = Profile()
    with tempfile.TemporaryDirectory(prefix="mkltrace-") as folder:
        path = os.path.join(folder, "capture.log")
        open(path, "wb").close()
        regions.capture_files.append(path)
        for copy in copies:
            copy.log_to(path)
        modes = [copy.mode(path) for copy in copies]
        with open(path, "r+b") as file:  # of those probes, only a banner is to stay
            banners = [line for line in file if b"SAXPY(" not in line]
            file.seek(0)
            file.writelines(banners)
            file.truncate()
        for copy, mode in zip(copies, modes):
            copy.set_mode(mode or 1)
        try:
            yield trace
        finally:
            regions.capture_files.remove(path)
            for copy, mode in zip(copies, modes):
                copy.set_mode(mode)
                copy.log_to(regions.log_file())
            controls = Controls(Event())
            trace._model = read_sources([Source("<capture>", read_file(path, controls.stop))], Options(), controls)
            if any(modes):  # a trace around this one must not lose these calls
                for block in read_file(path, controls.stop):
                    regions.write_to_log(block)
