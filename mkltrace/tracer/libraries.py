"""Name a library, by what it says of itself or else by its file."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from mkltrace.launch.environment import BLIS_THREAD_VARIABLES
from mkltrace.launch.libraries import library_name_of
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


class Library(NamedTuple):
    banner: Banner
    is_mkl: bool = False
    threads: int | None = None  # where it cannot be asked at each call


def identify(path: str, says: str, has_wide_integers: bool, variables: Mapping[str, str]) -> Library:
    interface = "ilp64" if has_wide_integers else "lp64"
    if openblas := _OPENBLAS.match(says):
        return Library(Banner(openblas["version"], openblas["core"], _openblas_threading(says), interface))
    if mkl := _MKL.search(says):
        version = f"{'oneMKL' if mkl['one_api'] else 'MKL'} {mkl['release']}"
        return Library(Banner(version, interface=interface), is_mkl=True)

    name = (library_name_of(os.path.realpath(path)) or readable(os.path.basename(path))).removeprefix("the ")
    banner = Banner(f"{name} {says}".strip(), interface=interface if has_wide_integers else None)  # else it is a guess
    return Library(banner, threads=_fixed_threads(name, variables))


def _openblas_threading(configuration: str) -> str:
    if "SINGLE_THREADED" in configuration:
        return "sequential"
    return "openmp" if "USE_OPENMP" in configuration else "pthreads"


def _fixed_threads(name: str, variables: Mapping[str, str]) -> int | None:
    if name == "BLIS":  # as libblas.so.3 it hides its functions, and so can only be told by these
        limits = (variables.get(variable, "") for variable in BLIS_THREAD_VARIABLES)
        return next((int(limit) for limit in limits if limit.isdecimal()), 1)
    return 1 if name == "reference BLAS" else None
