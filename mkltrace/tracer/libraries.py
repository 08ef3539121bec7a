"""Name a BLAS, LAPACK or FFT library, by what it says of itself or else by its file, and tell how it was set up."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from mkltrace.logs.dialects.base import instruction_sets
from mkltrace.model.events import UNOPTIMIZED, Banner
from mkltrace.patterns import regex
from mkltrace.routines.libraries import PYTHON_FFTS, library_in
from mkltrace.routines.thread_pools import LONGEST_SPIN_NS
from mkltrace.tracer.frames import readable
from mkltrace.tracer.library_files import RecordedFile, record
from mkltrace.tracer.switching import Reach

_OPENBLAS = regex(
    r"""  # OpenBLAS 0.3.21 DYNAMIC_ARCH NO_AFFINITY USE_OPENMP Haswell MAX_THREADS=64
    (?P<version> OpenBLAS [ ] \S+ )
    (?: .* [ ] (?P<core> \w+ ) [ ] (?: MAX_THREADS | SINGLE_THREADED ) )?
    """
)
_RELEASE_IN_A_NAME = regex(r"\d \. \d \. \d+ (?= \.so )")  # libopenblasp-r0.3.3.so
_FLEXIBLAS_NETLIB = regex(r"/libflexiblas \d* _netlib [^/]* $")  # the reference, with functions for FlexiBLAS added
_MKL = regex(
    r"""  # Intel(R) oneAPI Math Kernel Library Version 2026.1-Product Build 20260612 for Intel(R) 64 architecture
    (?P<one_api> oneAPI [ ] )? Math [ ] Kernel [ ] Library [ ] Version [ ] (?P<release> [\d.]+ )
    """
)
_CNR_MODES = {0: "OFF", 1: "OFF", 2: "AUTO", 3: "COMPATIBLE", 4: "SSE2", 8: "SSE4_2", 10: "AVX2", 12: "AVX512"}
_CNR_MODES |= {14: "AVX512_E1", 15: "AVX10"}
_CNR_STRICT = 0x10000

_OPENBLAS_SPIN_EXPONENT = 28  # its idle threads spin for 2 to this power of cycles, unless they are told another
_CYCLES_PER_NS = 3


class Library(NamedTuple):
    banner: Banner
    is_mkl: bool = False
    threads: int | None = None  # where it cannot be asked at each call
    cnr: str | None = None  # MKL's mode of conditional numerical reproducibility
    spin_ns: int = 0  # for which its threads keep their cores after a call
    reach: Reach = Reach.NONE  # of its calls, under `run --library`


def identify(path: str, says: str, has_wide_integers: bool) -> Library:
    interface = "ilp64" if has_wide_integers else "lp64"
    if openblas := _OPENBLAS.match(says):
        return Library(Banner(openblas["version"], openblas["core"], _openblas_threading(says), interface))
    if library_in(says) in PYTHON_FFTS:
        return Library(Banner(readable(says.strip())))
    if mkl := _MKL.search(says):
        version = f"{'oneMKL' if mkl['one_api'] else 'MKL'} {mkl['release']}"
        return Library(Banner(version, interface=interface), is_mkl=True)

    name = (library_name_of(os.path.realpath(path)) or readable(os.path.basename(path))).removeprefix("the ")
    banner = Banner(f"{name} {says}".strip(), interface=interface if has_wide_integers else None)  # else it is a guess
    return Library(banner, threads=1 if name == "reference BLAS" else None)


def traced_library(path: str, says: str, has_wide_integers: bool, details: Mapping[str, str]) -> Library:
    """Return it as the tracer found it. `details` are those of c/library.c."""
    library = identify(path, says, has_wide_integers)
    if "mkl_cnr" in details:
        library = _as_mkl(library, details)
    elif "openblas_kernels" in details:
        library = _as_openblas(library, says, details)
    elif "blis_kernels" in details:
        kernels = details["blis_kernels"] or None  # as libblas.so.3, it cannot be asked
        library = Library(Banner(f"BLIS {says}".strip(), kernels, chosen_by=_setting("BLIS_ARCH_TYPE", details)))
    elif "file_below" in details and "unoptimized" not in details:
        below = identify(details["file_below"], details["version_below"], has_wide_integers)
        library = Library(Banner(f"{library.banner.version} on {below.banner.version}"))
    elif "unoptimized" in details or _FLEXIBLAS_NETLIB.search(path):
        library = _as_reference(library, details)
    elif library.banner.version.startswith("reference BLAS"):  # only its name says so
        library = Library(Banner(readable(os.path.basename(path))))

    kernels_file = record(details.get("file_below", details["file"]))
    is_a_lapack_apart = path != details["file"] and library_name_of(os.path.realpath(path)) == _PLAIN_LAPACK
    lapack = record(path) if is_a_lapack_apart else RecordedFile()
    banner = library.banner._replace(
        interface="ilp64" if has_wide_integers else library.banner.interface,
        file=kernels_file.name,
        build=kernels_file.build,
        seal=kernels_file.seal,
        lapack_file=lapack.name,
        lapack_build=lapack.build,
        lapack_seal=lapack.seal,
        processor=details["processor"],
        cores=int(details.get("cores", 0)) or None,
    )
    reach = Reach.ALL if "target" in details else Reach.ITS_BLAS if "file_below" in details else Reach.NONE
    return library._replace(banner=banner, reach=reach)


def _as_mkl(library: Library, details: Mapping[str, str]) -> Library:
    """Return it with what MKL's log would have told besides the version."""
    threading = details["mkl_threading"].removeprefix("libmkl_").partition(".")[0]
    is_strict, mode = divmod(int(details["mkl_cnr"]), _CNR_STRICT)
    cnr = _CNR_MODES.get(mode, f"?{mode:x}") + (",STRICT" if is_strict else "")
    banner = library.banner._replace(
        isa=instruction_sets(os.fsencode(details["mkl_code_path"])),
        threading=threading or None,
        chosen_by=_setting("MKL_ENABLE_INSTRUCTIONS", details),
    )
    # The threads of GNU's OpenMP and of TBB soon sleep.
    spins = threading == "intel_thread" and not {"KMP_BLOCKTIME", "OMP_WAIT_POLICY"} & details.keys()
    return library._replace(banner=banner, cnr=cnr, spin_ns=LONGEST_SPIN_NS if spins else 0)


def _as_openblas(library: Library, says: str, details: Mapping[str, str]) -> Library:
    banner = library.banner
    if not _OPENBLAS.match(says):  # before 0.3.4 it does not tell its version
        release = _RELEASE_IN_A_NAME.findall(os.path.basename(os.path.realpath(details["file"])))
        banner = Banner(" ".join(["OpenBLAS", *release]), interface="lp64")
    is_dynamic = "DYNAMIC_ARCH" in says
    banner = banner._replace(
        isa=details["openblas_kernels"],
        threading=("sequential", "pthreads", "openmp")[int(details["openblas_threading"])],
        chosen_by=_setting("OPENBLAS_CORETYPE", details) if is_dynamic else None,
        has_other_kernels=is_dynamic,
    )
    timeout = details.get("OPENBLAS_THREAD_TIMEOUT", "")
    exponent = min(int(timeout[:3]), 30) if timeout.isdecimal() else 0
    spin_ns = 2 ** (exponent or _OPENBLAS_SPIN_EXPONENT) // _CYCLES_PER_NS
    return Library(banner, spin_ns=spin_ns if banner.threading == "pthreads" else 0)


def _as_reference(library: Library, details: Mapping[str, str]) -> Library:
    name = "reference LAPACK" if "LAPACK" in library.banner.version else "reference BLAS"
    return Library(Banner(name, UNOPTIMIZED, chosen_by=_origin_of(details["file"], details)), threads=1)


def _origin_of(path: str, variables: Mapping[str, str]) -> str | None:
    """Return what gave the program the BLAS in that file, unless it was linked to this very one."""
    folder, name = os.path.split(path)
    if name in variables.get("LD_PRELOAD", ""):
        return "LD_PRELOAD"
    if os.path.islink(path) and os.readlink(path).startswith("/etc/alternatives/"):
        return "update-alternatives"
    if os.path.isdir(os.path.join(folder, os.pardir, "conda-meta")):
        return "conda"
    if name.startswith(("libRblas", "libflexiblas")):
        return "R" if name.startswith("libRblas") else "FlexiBLAS"
    searched = map(os.path.normpath, variables.get("LD_LIBRARY_PATH", "").split(":"))
    return "LD_LIBRARY_PATH" if os.path.normpath(folder) in searched else None


def _setting(name: str, variables: Mapping[str, str]) -> str | None:
    return readable(f"{name}={variables[name]}") if name in variables else None


def _openblas_threading(configuration: str) -> str:
    if "SINGLE_THREADED" in configuration:
        return "sequential"
    return "openmp" if "USE_OPENMP" in configuration else "pthreads"


_PLAIN_LAPACK = "the reference LAPACK"
# The first that matches a real path names it. Debian calls each of them libblas.so.3, in a folder of its own.
_PATH_PATTERNS = {
    "MKL": r"/lib (mkl_rt | mkl_(intel|gf)_i?lp64 | torch_cpu) [.-]",  # PyTorch's CPU library has a copy
    "FlexiBLAS": r"/libflexiblas (?! \d* _netlib )",
    "OpenBLAS": r"/lib (scipy_)? openblas | /openblas[\w-]*/lib (blas|lapack)",
    "BLIS": r"/libblis | /blis[\w-]*/libblas",
    "ATLAS": r"/lib [st]? atlas \. | /atlas/lib (blas|lapack)",
    "the reference BLAS": r"/lib [cR]? blas (64)? [.-] | /libflexiblas \d* _netlib",
    _PLAIN_LAPACK: r"/lib R? lapack (64)? [.-]",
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
