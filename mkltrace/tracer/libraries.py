"""Name a BLAS, LAPACK or FFT library, by what it says of itself or else by its file."""

import os
import re
from functools import lru_cache
from typing import NamedTuple

from mkltrace.logs.dialects.base import instruction_sets
from mkltrace.model.events import Banner
from mkltrace.patterns import regex
from mkltrace.tracer.frames import readable

_OPENBLAS = regex(
    r"""  # OpenBLAS 0.3.21 DYNAMIC_ARCH NO_AFFINITY USE_OPENMP Haswell MAX_THREADS=64
    (?P<version> OpenBLAS [ ] \S+ )
    (?: .* [ ] (?P<core> \w+ ) [ ] (?: MAX_THREADS | SINGLE_THREADED ) )?
    """
)
_MKL = regex(
    r"""  # Intel(R) oneAPI Math Kernel Library Version 2026.1-Product Build 20260612 for Intel(R) 64 architecture
    (?P<one_api> oneAPI [ ] )? Math [ ] Kernel [ ] Library [ ] Version [ ] (?P<release> [\d.]+ )
    """
)
_CNR_MODES = {0: "OFF", 1: "OFF", 2: "AUTO", 3: "COMPATIBLE", 4: "SSE2", 8: "SSE4_2", 10: "AVX2", 12: "AVX512"}
_CNR_MODES |= {14: "AVX512_E1", 15: "AVX10"}
_CNR_STRICT = 0x10000


class Library(NamedTuple):
    banner: Banner
    is_mkl: bool = False
    threads: int | None = None  # where it cannot be asked at each call
    cnr: str | None = None  # MKL's mode of conditional numerical reproducibility


def identify(path: str, says: str, has_wide_integers: bool) -> Library:
    interface = "ilp64" if has_wide_integers else "lp64"
    if openblas := _OPENBLAS.match(says):
        return Library(Banner(openblas["version"], openblas["core"], _openblas_threading(says), interface))
    if mkl := _MKL.search(says):
        version = f"{'oneMKL' if mkl['one_api'] else 'MKL'} {mkl['release']}"
        return Library(Banner(version, interface=interface), is_mkl=True)

    name = (library_name_of(os.path.realpath(path)) or readable(os.path.basename(path))).removeprefix("the ")
    banner = Banner(f"{name} {says}".strip(), interface=interface if has_wide_integers else None)  # else it is a guess
    return Library(banner, threads=1 if name == "reference BLAS" else None)


def with_mkl_details(library: Library, processor: bytes, threading_file: bytes, cnr_settings: bytes) -> Library:
    """Return it with what MKL's log would have told besides the version."""
    threading = threading_file.decode().removeprefix("libmkl_").partition(".")[0]
    is_strict, mode = divmod(int(cnr_settings), _CNR_STRICT)
    cnr = _CNR_MODES.get(mode, f"?{mode:x}") + (",STRICT" if is_strict else "")
    banner = library.banner._replace(isa=instruction_sets(processor), threading=threading or None)
    return library._replace(banner=banner, cnr=cnr)


def _openblas_threading(configuration: str) -> str:
    if "SINGLE_THREADED" in configuration:
        return "sequential"
    return "openmp" if "USE_OPENMP" in configuration else "pthreads"


# The first that matches a real path names it. Debian calls each of them libblas.so.3, in a folder of its own.
_PATH_PATTERNS = {
    "MKL": r"/lib (mkl_rt | mkl_(intel|gf)_i?lp64 | torch_cpu) [.-]",  # PyTorch's CPU library has a copy
    "FlexiBLAS": r"/libflexiblas (?! \d* _netlib )",
    "OpenBLAS": r"/lib (scipy_)? openblas | /openblas[\w-]*/lib (blas|lapack)",
    "BLIS": r"/libblis | /blis[\w-]*/libblas",
    "ATLAS": r"/lib [st]? atlas \. | /atlas/lib (blas|lapack)",
    "the reference BLAS": r"/lib [cR]? blas (64)? [.-] | /libflexiblas \d* _netlib",
    "the reference LAPACK": r"/lib R? lapack (64)? [.-]",
    "LAPACKE": r"/liblapacke (64)? [.-]",
    "FFTW": r"/libfftw3",
}
_SHARED_OBJECT = re.compile(r"\.so\b[^/]*$")


def has_loaded_a_library(pid: int) -> bool:
    """Return whether that process is known to have a BLAS, a LAPACK or an FFT library loaded."""
    try:
        with open(f"/proc/{pid}/maps", "rb") as maps:
            lines = maps.read().splitlines()
    except OSError:
        return False
    return any(library_name_of(os.fsdecode(line[line.index(b"/") :])) for line in lines if b"/lib" in line)


@lru_cache(maxsize=1 << 12)  # a process is looked at again and again
def library_name_of(path: str) -> str | None:
    if not _SHARED_OBJECT.search(path):
        return None
    for name, pattern in _PATH_PATTERNS.items():
        if re.search(f"({pattern}) [^/]* $", path, re.VERBOSE):
            return name
    return None
