"""Tell from the file of a program whether it may make calls that the tracer does not see."""

import os
import re
import stat

from mkltrace.tracer.elf import ElfFile

_SIGN_OF_MKL = b"FastMM"  # in the format of its log
_SIGNS_OF_A_BLAS = (b"dgemm", b"DGEMM", b"sgemm", b"fftw_", b"OPENBLAS_")
_PLAIN_LIBRARY = re.compile(
    r"(ld-linux[\w-]*|lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+|selinux|acl|tinfo|pcre[\w-]*))\.so"
)
_STARTS_MORE_CODE = re.compile(r"dlm?open|f?exec[lv]\w*|posix_spawnp?|system|popen")
_HARMLESS_SCRIPTS = ("ldconfig",)  # ctypes.util.find_library runs it with an environment of its own


def why_unseen(path: str, keeps_environment: bool) -> str | None:
    name, program = os.path.basename(path), ElfFile(path)
    if program.is_static:
        return _judge_static_program(name, program)
    if _calls_no_blas(name, program):
        return None
    if not keeps_environment:
        return f"{name} was started without LD_PRELOAD or MKLTRACE_READERS, so its calls are unseen: pass them on"
    if program.is_elf and _changes_user(path) and any(map(program.holds, _SIGNS_OF_A_BLAS)):
        return f"{name} is set-user-ID or set-group-ID and so ignores LD_PRELOAD, and its calls are unseen"
    return None


def only_mentions_mkl(path: str) -> bool:
    """As mkl-service does, which asks for MKL_VERBOSE but has no MKL linked in."""
    module = ElfFile(path)
    return module.is_elf and not module.holds(_SIGN_OF_MKL)


def _judge_static_program(name: str, program: ElfFile) -> str | None:
    if program.holds(_SIGN_OF_MKL):
        return f"{name} is a static program with MKL, which the tracer cannot enter: use MKL's log, `--trace mkl`"
    if any(map(program.holds, _SIGNS_OF_A_BLAS)):
        return f"{name} is a static program, which the tracer cannot enter: link it dynamically"
    return None


def _calls_no_blas(name: str, program: ElfFile) -> bool:
    """Whether its file proves that, as that of `uname` does."""
    if name in _HARMLESS_SCRIPTS:
        return True
    needed = program.needed_libraries
    if not needed or not all(map(_PLAIN_LIBRARY.match, needed)):
        return False
    starts_more_code = any(map(_STARTS_MORE_CODE.fullmatch, program.imported_names))
    return not starts_more_code and not any(map(program.holds, _SIGNS_OF_A_BLAS))


def _changes_user(path: str) -> bool:
    try:
        return bool(os.stat(path).st_mode & (stat.S_ISUID | stat.S_ISGID))
    except OSError:
        return False
