"""Find the libraries that are installed, and say how a program is made to use one."""

import glob
import os
import platform
import re
import shlex
import site
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mkltrace.errors import Error

REFERENCE = "reference"
_LINKABLE_OPENBLAS = ["openblas*/libopenblas*.so.0", "libopenblas*.so.0", "libopenblas*.dylib"]
# The files of each library, below any of `_folders()`. The keys are the values of --library and of `Tally.library`.
_FILES = {
    "mkl": ["libmkl_rt.so*", "libmkl_rt*.dylib"],
    "openblas": ["libscipy_openblas*", *_LINKABLE_OPENBLAS],
    "blis": ["blis*/libblis*.so.*", "libblis*.so.*"],
    REFERENCE: ["blas/libblas.so.3", "libblas.so.3.[0-9]*"],
}
NAMES = tuple(_FILES)
_REFERENCE_LAPACK = ["lapack/liblapack.so.3", "liblapack.so.3.[0-9]*"]
_IN_WHEELS = ("numpy.libs", "scipy.libs", "scipy_openblas32/lib", "scipy_openblas64/lib")
_HAS_ITS_OWN_LAPACK = re.compile(r"lib(mkl_rt|(scipy_)?openblas|flexiblas|armpl|sci_)")
_THREAD_VARIABLES = {"mkl": "MKL_NUM_THREADS", "openblas": "OPENBLAS_NUM_THREADS", "blis": "BLIS_NUM_THREADS"}
_HOW_TO_INSTALL = {
    "mkl": "pip install mkl",
    "openblas": "pip install 'mkltrace[replay]'",
    "blis": "apt install libblis4, or conda install blis",
    REFERENCE: "apt install libblas3 liblapack3",
}


class InstalledLibrary(NamedTuple):
    paths: tuple[str, ...]  # the BLAS, and then a LAPACK if it has none
    own_kind: str | None = None  # if it is the program's own: "openblas", as in `Tally.library`

    @property
    def path(self) -> str:
        return self.paths[0]

    @property
    def lapack_path(self) -> str | None:
        return self.paths[1] if self.paths[1:] else None


def choose_libraries(wanted: Sequence[str], own: Sequence[InstalledLibrary] = ()) -> list[InstalledLibrary]:
    """Return the libraries that --library names or gives the paths of. A name means the program's own, if it has one.

    If it is not given, return the program's own and then one of each kind. The reference BLAS is slow, so it is added
    only if there is no other.
    """
    if wanted:
        return _distinct(_named(each, own) for each in wanted)
    found = {name: library for name in NAMES if (library := find(name))}
    if not (found or own):
        raise Error(f"no BLAS is installed where mkltrace looks: {_HOW_TO_INSTALL['openblas']}, or give its path")
    others = [library for name, library in found.items() if name != REFERENCE or len(found) + len(own) == 1]
    return _distinct([*own, *others])


def find(name: str) -> InstalledLibrary | None:
    path = next(_files(_FILES[name]), None)
    return with_lapack(path) if path else None


def installed_files() -> list[str]:
    """Return the file of every library in the folders that are searched, and not only the first of each kind."""
    return list(dict.fromkeys(_files([pattern for patterns in _FILES.values() for pattern in patterns])))


def how_to_select(library: InstalledLibrary, kind: str, threading: str | None, threads: int, is_in_use: bool) -> str:
    """Return the shell command that makes a program use this library with so many threads.

    It assumes that the program takes its BLAS from where this one is: its Python, its conda environment or its system.
    """
    variable = _THREAD_VARIABLES.get(kind) if threading != "openmp" else None
    setting = f"{variable or 'OMP_NUM_THREADS'}={threads}"
    is_from_conda = os.path.isdir(os.path.join(os.path.dirname(library.path), os.pardir, "conda-meta"))
    if is_in_use:
        return f"export {setting}"
    if "libscipy_openblas" in library.path:  # its names have a prefix, so only these wheels can call it
        linkable = next(_files(_LINKABLE_OPENBLAS), None)
        otherwise = f"; else measure --library {shlex.quote(linkable)}" if linkable else ""
        return f"pip install numpy scipy; export {setting}  # this build serves only Python{otherwise}"
    if kind in NAMES and is_from_conda:
        return f"conda install 'libblas=*=*{'netlib' if kind == REFERENCE else kind}'; export {setting}"
    return f"export LD_PRELOAD={shlex.quote(':'.join(library.paths))} {setting}"


def _distinct(libraries: Iterable[InstalledLibrary]) -> list[InstalledLibrary]:
    """Keep the first of those that are one file under several names."""
    first_of_each: dict[str, InstalledLibrary] = {}
    for library in libraries:
        first_of_each.setdefault(os.path.realpath(library.path), library)
    return list(first_of_each.values())


def _named(name_or_path: str, own: Sequence[InstalledLibrary]) -> InstalledLibrary:
    name = name_or_path.lower()
    if name in NAMES:
        if library := next((each for each in own if each.own_kind == name), None) or find(name):
            return library
        raise Error(f"{name} is not installed where mkltrace looks: {_HOW_TO_INSTALL[name]}, or give its path")
    if os.path.isfile(name_or_path):
        return with_lapack(os.path.abspath(name_or_path))
    raise Error(f"--library {name_or_path} is no file, nor one of {', '.join(NAMES)}")


def with_lapack(path: str) -> InstalledLibrary:
    real_path = os.path.realpath(path)
    if _HAS_ITS_OWN_LAPACK.match(os.path.basename(real_path)):
        return InstalledLibrary((path,))
    beside = os.path.join(os.path.dirname(real_path), "liblapack.so.3")
    is_its_partner = os.path.dirname(os.path.realpath(beside)) == os.path.dirname(real_path) and os.path.exists(beside)
    lapack = beside if is_its_partner else next(_files(_REFERENCE_LAPACK), None)
    return InstalledLibrary((path, lapack) if lapack else (path,))


def _files(patterns: list[str]) -> Iterator[str]:
    for folder in _folders():
        for pattern in patterns:
            yield from sorted(filter(os.path.isfile, glob.glob(os.path.join(glob.escape(folder), pattern))))


def _folders() -> Iterator[str]:
    """Yield the folders to search. This Python's come first, as the program may well have run in it."""
    for packages in filter(os.path.isabs, sys.path):
        yield from (os.path.join(packages, wheel) for wheel in _IN_WHEELS)
    prefixes = [sys.prefix, site.getuserbase(), os.environ.get("CONDA_PREFIX"), os.environ.get("MKLROOT")]
    for prefix in filter(None, [*prefixes, "/opt/intel/oneapi/mkl/latest", "/opt/homebrew/opt/openblas"]):
        yield from (os.path.join(prefix, "lib"), os.path.join(prefix, "lib", "intel64"))
    yield from filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    yield from ("/usr/local/lib", f"/usr/lib/{platform.machine()}-linux-gnu", "/usr/lib64", "/usr/lib")
