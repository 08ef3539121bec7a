"""Tell from the file of a program whether the tracer can enter it, and whether it may call a BLAS."""

import os
import re
import stat
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from mkltrace.patterns import regex
from mkltrace.tracer.elf import ElfFile

_SIGN_OF_MKL = b"FastMM"  # in the format of its log
_SIGNS_OF_A_BLAS = (_SIGN_OF_MKL, b"dgemm", b"DGEMM", b"sgemm", b"fftw_", b"OPENBLAS_")
_PLAIN_LIBRARY = re.compile(
    r"(ld-linux[\w-]*|lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+|selinux|acl|tinfo|pcre[\w-]*))\.so"
)
_STARTS_MORE_CODE = re.compile(r"dlm?open|f?exec[lv]\w*|posix_spawnp?|system|popen")
# Their files cannot prove it, as they start other programs. But those are their own parts.
_BUILD_TOOL = regex(r"git | ldconfig | (?: \w+ - )* (?: gcc | g\+\+ | cc | c\+\+ | gfortran | clang | ld ) (?: -\d+ )?")
# These may start ranks on other machines, of which the tracer hears nothing.
_LAUNCHER = regex(
    r"(?: mpirun | mpiexec ) (?: [._-] \w+ )? | orterun | prterun | oshrun | srun | aprun | jsrun | lrun | ibrun"
)


class Program(NamedTuple):
    name: str
    may_call_blas: bool  # itself, or through what it loads or starts
    has_mkl: bool
    is_static: bool
    takes_tracer: bool

    @property
    def is_launcher(self) -> bool:
        return bool(_LAUNCHER.fullmatch(self.name))


def program_at(path: str) -> Program:
    with suppress(OSError):
        status = os.stat(path)
        return _program_at(path, status.st_mtime_ns, changes_user=bool(status.st_mode & (stat.S_ISUID | stat.S_ISGID)))
    return _program_at(path, 0, changes_user=False)


@lru_cache(maxsize=1 << 12)  # by its time too, as `make` may build it anew
def _program_at(path: str, modified_ns: int, changes_user: bool) -> Program:
    name, file = os.path.basename(path), ElfFile(path)
    has_mkl = file.holds(_SIGN_OF_MKL) or any(library.startswith("libmkl_") for library in file.needed_libraries)
    takes_tracer = not (file.is_static or file.uses_musl or (file.is_elf and changes_user))
    # What such a program starts in turn inherits the tracer, so only its own calls are at stake.
    may_do_more = takes_tracer and _may_run_other_code(file)
    may_call_blas = not _BUILD_TOOL.fullmatch(name) and (has_mkl or may_do_more or _names_a_blas(file))
    return Program(name, may_call_blas, has_mkl, file.is_static, takes_tracer)


def _names_a_blas(file: ElfFile) -> bool:
    return any(map(file.holds, _SIGNS_OF_A_BLAS))


def _may_run_other_code(file: ElfFile) -> bool:
    """Return False only if the file proves that it does not, as those of `uname` and `sleep` do."""
    needed = file.needed_libraries
    if not needed or not all(map(_PLAIN_LIBRARY.match, needed)):
        return True
    return any(map(_STARTS_MORE_CODE.fullmatch, file.imported_names))
