"""Which files are a BLAS, a LAPACK or an FFT library, and which of them a program uses."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

MKL = "MKL"

# The first that matches a real path names it. Debian calls each of them libblas.so.3, in a folder of its own.
_PATH_PATTERNS = {
    MKL: r"/lib (mkl_rt | mkl_(intel|gf)_i?lp64 | torch_cpu) [.-]",  # PyTorch links its own copy into its CPU library
    "FlexiBLAS": r"/libflexiblas",
    "OpenBLAS": r"/lib (scipy_)? openblas | /openblas[\w-]*/lib (blas|lapack)",
    "BLIS": r"/libblis | /blis[\w-]*/libblas",
    "ATLAS": r"/lib [st]? atlas \. | /atlas/lib (blas|lapack)",
    "the reference BLAS": r"/lib [cR]? blas (64)? [.-]",
    "the reference LAPACK": r"/lib R? lapack (64)? [.-]",
    "LAPACKE": r"/liblapacke (64)? [.-]",
    "FFTW": r"/libfftw3",
}
_SHARED_OBJECT = re.compile(r"\.so\b[^/]*$")
_RESOLVED = re.compile(rb"=> (/.*) \(0x")  # libblas.so.3 => /lib/x86_64-linux-gnu/libblas.so.3 (0x7f3a1c000000)
_LDD_TIMEOUT_S = 5


class Library(NamedTuple):
    name: str
    path: str


def libraries_loaded_by(pid: int) -> list[Library]:
    """Empty if that cannot be found out."""
    try:
        with open(f"/proc/{pid}/maps", "rb") as maps:
            lines = maps.read().splitlines()
    except OSError:
        return []
    return _libraries_among({line[line.index(b"/") :] for line in lines if b"/lib" in line})


def libraries_needed_by(program: str) -> list[Library]:
    """Those that an executable loads as it starts. Empty for a script, and without `ldd`."""
    path = shutil.which(program)
    if not path:
        return []
    try:
        listing = subprocess.run(["ldd", os.path.abspath(path)], capture_output=True, timeout=_LDD_TIMEOUT_S).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return _libraries_among({os.path.realpath(needed) for needed in _RESOLVED.findall(listing)})


@lru_cache(maxsize=1 << 12)  # a process is looked at again and again
def library_name_of(path: str) -> str | None:
    if not _SHARED_OBJECT.search(path):
        return None
    for name, pattern in _PATH_PATTERNS.items():
        if re.search(f"({pattern}) [^/]* $", path, re.VERBOSE):
            return name
    return None


def _libraries_among(paths: Iterable[bytes]) -> list[Library]:
    return sorted(Library(name, path) for path in map(os.fsdecode, paths) if (name := library_name_of(path)))
