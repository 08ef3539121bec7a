"""Load a BLAS and LAPACK, or FFTW, into a worker, find its routines however it spells them, and ask what it is."""

import ctypes
import os
import re
from collections.abc import Callable, Sequence
from itertools import product

from mkltrace.measure.installed import FFTW_LETTERS, has_its_own_lapack
from mkltrace.measure.timing import Rejected

_PREFIXES = ("", "scipy_")
_SUFFIXES = ("", "64_")


class _SymbolInfo(ctypes.Structure):
    """The Dl_info that dladdr fills in."""

    _fields_ = (
        ("path", ctypes.c_char_p),
        ("base", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
    )


class LoadedLibrary:
    def __init__(self, paths: Sequence[str]) -> None:
        """Load the files. The BLAS is first and global, so that a LAPACK in a file of its own calls it."""
        self._blas = ctypes.CDLL(paths[0], mode=ctypes.RTLD_GLOBAL)
        self._lapack = ctypes.CDLL(paths[1], mode=ctypes.RTLD_GLOBAL) if paths[1:] else None
        # A BLAS that is known to have a LAPACK is given another only where the program used that one.
        self._is_lapack_first = has_its_own_lapack(paths[0])
        spellings = (each for each in product(_PREFIXES, _SUFFIXES) if self._find(f"{each[0]}dcopy_{each[1]}"))
        spelling = next(spellings, None)
        self._prefix, self._suffix = spelling or ("", "")
        if not (spelling or self._find("dgemm_") or self._fftw_version()):
            raise OSError("it has no BLAS routines with Fortran's names")
        self.is_ilp64 = self._reads_64_bit_integers()
        self.passes_complex_results = bool(self._find("MKL_Get_Version_String"))  # as Intel's Fortran does

    def routine(self, name: str) -> int:
        """Return the address of a routine such as DGEMM."""
        symbol = name.lower().replace("gemmtr", "gemmt")
        spelling = f"{self._prefix}{symbol}_{self._suffix}"
        if not self._find(spelling):
            raise Rejected(f"has no {name}")
        return self.address_of(spelling)

    def function(self, symbol: str) -> Callable[..., int]:
        if not (found := self._find(symbol)):
            raise Rejected(f"has no {symbol}")
        return found

    def address_of(self, symbol: str) -> int:
        return _address_of(self.function(symbol))

    def version_string(self) -> str:
        if copy_version := self._find("MKL_Get_Version_String"):
            text = ctypes.create_string_buffer(256)
            copy_version(text, len(text) - 1)
            return text.value.decode(errors="replace")
        for symbol in self._version_functions():
            if self._find(symbol):
                version: bytes = ctypes.CFUNCTYPE(ctypes.c_char_p)(self.address_of(symbol))()
                return version.decode(errors="replace")
        return self._fftw_version()

    def _fftw_version(self) -> str:
        """Return "3.3.10" for FFTW, which calls itself fftw-3.3.10-sse2-avx, and else nothing."""
        for letter in FFTW_LETTERS.values():
            if text := self._find(f"fftw{letter}_version"):
                return re.sub(r"^fftw-|-.*", "", ctypes.string_at(_address_of(text)).decode(errors="replace"))
        return ""

    def thread_limit(self) -> int | None:
        symbols = "MKL_Get_Max_Threads", f"{self._prefix}openblas_get_num_threads{self._suffix}"
        return next((function() for function in map(self._find, symbols) if function), None)

    def is_a_wrapper(self) -> bool:
        """Tell whether its version string comes from another library, which it links to."""
        functions = filter(None, map(self._find, ["MKL_Get_Version_String", *self._version_functions()]))
        return any(not _is_defined_in(self._blas, function) for function in functions)

    def _version_functions(self) -> list[str]:
        return ["bli_info_get_version_str", f"{self._prefix}openblas_get_config{self._suffix}"]

    def _find(self, symbol: str) -> Callable[..., int] | None:
        """Return the function of that name, if the LAPACK or the BLAS has it.

        Only the LAPACK's own code counts: it also links to the system's BLAS, which is not the one to be measured.
        """
        of_the_blas: Callable[..., int] | None = getattr(self._blas, symbol, None)
        if of_the_blas and not self._is_lapack_first:
            return of_the_blas
        function = getattr(self._lapack, symbol, None)
        return function if self._lapack and function and _is_defined_in(self._lapack, function) else of_the_blas

    def _reads_64_bit_integers(self) -> bool:
        """Tell ILP64 from LP64 by a DCOPY with n = 1 - 2**32.

        LP64 reads 1 and copies, while ILP64 reads a negative n.
        """
        copy = self._find(f"{self._prefix}dcopy_{self._suffix}")
        if not copy:
            return False
        length, one = ctypes.c_int64(1 - 2**32), ctypes.c_int64(1)
        source, target = ctypes.c_double(1), ctypes.c_double(0)
        copy(ctypes.byref(length), ctypes.byref(source), ctypes.byref(one), ctypes.byref(target), ctypes.byref(one))
        return target.value == 0


def _address_of(function: Callable[..., int]) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0  # type: ignore[arg-type]


def _is_defined_in(library: ctypes.CDLL, function: Callable[..., int]) -> bool:
    info = _SymbolInfo()
    is_known = ctypes.CDLL(None).dladdr(ctypes.c_void_p(_address_of(function)), ctypes.byref(info))
    return bool(is_known) and os.path.samefile(info.path, library._name)
