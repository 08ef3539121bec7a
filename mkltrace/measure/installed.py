"""Find the libraries that are installed, and those that --library names."""

import glob
import os
import platform
import re
import site
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from mkltrace.errors import Error

REFERENCE = "reference"
# The files of each library, below any of `_folders()`. The keys are the values of --library and of `Tally.library`.
_FILES = {
    "mkl": ["libmkl_rt.so*", "libmkl_rt*.dylib"],
    "openblas": ["libscipy_openblas*", "openblas*/libopenblas*.so.0", "libopenblas*.so.0", "libopenblas*.dylib"],
    "blis": ["blis*/libblis*.so.*", "libblis*.so.*"],
    REFERENCE: ["blas/libblas.so.3", "libblas.so.3.[0-9]*"],
}
NAMES = tuple(_FILES)
# Before any other OpenBLAS come one that programs can link, and then a wheel's with 32-bit integers.
_PREFERRED = {"openblas": ["libopenblas.so.0", "libopenblas[op].so.0", "libscipy_openblas[-.]*"]}
_REFERENCE_LAPACK = ["lapack/liblapack.so.3", "liblapack.so.3.[0-9]*"]
FFTW_LETTERS = {"single": "f", "double": "", "long double": "l", "quad": "q"}  # each precision has a file of its own
_IN_WHEELS = ("numpy.libs", "scipy.libs", "scipy_openblas32/lib", "scipy_openblas64/lib")
_HAS_ITS_OWN_LAPACK = re.compile(r"lib(mkl_rt|(scipy_)?openblas|flexiblas|armpl|sci_)")
_HOW_TO_INSTALL = {
    "mkl": "pip install mkl",
    "openblas": "pip install scipy-openblas32",
    "blis": "apt install libblis4, or conda install blis",
    REFERENCE: "apt install libblas3 liblapack3",
}


class InstalledLibrary(NamedTuple):
    paths: tuple[str, ...]  # the BLAS, and then a LAPACK if it has none
    own_kind: str | None = None  # if it is the program's own: "openblas", as in `Tally.library`
    setting: str | None = None  # with which the program chose its kernels: "OPENBLAS_CORETYPE=Nehalem"

    @property
    def path(self) -> str:
        return self.paths[0]

    @property
    def lapack_path(self) -> str | None:
        return self.paths[1] if self.paths[1:] else None

    @property
    def fftw_precision(self) -> str | None:
        """The precision that it computes in, if it is FFTW."""
        name = os.path.basename(self.path)
        return next((each for each, letter in FFTW_LETTERS.items() if re.match(f"libfftw3{letter}[.-]", name)), None)


def choose_libraries(wanted: Sequence[str], own: Sequence[InstalledLibrary] = ()) -> list[InstalledLibrary]:
    """Return the libraries that --library names or gives the paths of. A name means the program's own, if it has one.

    If it is not given, return the program's own and then one of each kind. The reference BLAS is slow, so it is added
    only if there is no other.
    """
    if wanted:
        return distinct(_named(each, own) for each in wanted)
    found = {name: library for name in NAMES if (library := find(name))}
    if not (found or own):
        raise Error(f"no BLAS is installed where mkltrace looks: {_HOW_TO_INSTALL['openblas']}, or give its path")
    others = [library for name, library in found.items() if name != REFERENCE or len(found) + len(own) == 1]
    return distinct([*own, *others])


def find(name: str) -> InstalledLibrary | None:
    preferred = (path for pattern in _PREFERRED.get(name, ()) for path in files_matching([pattern]))
    path = next(chain(preferred, files_matching(_FILES[name])), None)
    return with_lapack(path) if path else None


def find_fftw(precision: str) -> InstalledLibrary | None:
    path = next(files_matching([f"libfftw3{FFTW_LETTERS[precision]}.so.3"]), None)
    return InstalledLibrary((path,)) if path else None


def installed_files() -> list[str]:
    """Return the file of every library in the folders that are searched, and not only the first of each kind."""
    of_blas = [pattern for patterns in _FILES.values() for pattern in patterns]
    return list(dict.fromkeys(files_matching([*of_blas, *_REFERENCE_LAPACK, "libfftw3*.so.3"])))


def distinct(libraries: Iterable[InstalledLibrary]) -> list[InstalledLibrary]:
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
        same = (each for each in own if os.path.samefile(each.path, name_or_path))
        return next(same, None) or with_lapack(os.path.abspath(name_or_path))
    raise Error(f"--library {name_or_path} is no file, nor one of {', '.join(NAMES)}")


def with_lapack(path: str) -> InstalledLibrary:
    """Return the library in that file, with the LAPACK beside it or else the reference, if it needs one."""
    alone, real_path = InstalledLibrary((path,)), os.path.realpath(path)
    if has_its_own_lapack(path) or alone.fftw_precision:
        return alone
    beside = os.path.join(os.path.dirname(real_path), "liblapack.so.3")
    is_its_partner = os.path.dirname(os.path.realpath(beside)) == os.path.dirname(real_path) and os.path.exists(beside)
    lapack = beside if is_its_partner else next(files_matching(_REFERENCE_LAPACK), None)
    return InstalledLibrary((path, lapack)) if lapack else alone


def has_its_own_lapack(path: str) -> bool:
    return bool(_HAS_ITS_OWN_LAPACK.match(os.path.basename(os.path.realpath(path))))


def files_matching(patterns: list[str]) -> Iterator[str]:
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
