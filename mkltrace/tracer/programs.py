"""Tell from the file of a program whether the tracer can enter it, and whether it may call a BLAS."""

import os
import re
import stat
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from mkltrace.patterns import regex
from mkltrace.tracer.elf import ElfFile

_SIGN_OF_MKL = b"FastMM"  # in the format of its log
_SIGNS_OF_A_BLAS = (_SIGN_OF_MKL, b"dgemm", b"DGEMM", b"sgemm", b"fftw_", b"OPENBLAS_")
# Whoever links the reference BLAS or LAPACK in gets one of these, and no program has another use for their names.
_COMMON_ROUTINE = regex(
    rb"[sdcz] (?: axpy | dot[cu]? | nrm2 | scal | ge[mr][mv] | tr[sm][mv] | sy[mr][mvk] | (?: ge | po ) trf ) _ \0"
)
_SIGNS_OF_STARTING = (b"/bin/sh", b"syscall.forkExec", b"syscall.Exec")  # in a static program: of C's library, or Go's
_STARTS_A_PROGRAM = re.compile(r"f?exec[lv]\w*|posix_spawnp?|system|popen")
_CHANGES_USER_OR_ROOT = {"setuid", "setreuid", "setresuid", "chroot"}
_SIGN_OF_CHANGING_USER = b"syscall.Setuid"  # Go's
_LOADS_A_LIBRARY = {"dlopen", "dlmopen"}
# These may start ranks on other machines, of which the tracer hears nothing.
_LAUNCHER = regex(
    r"(?: mpirun | mpiexec ) (?: [._-] \w+ )? | orterun | prterun | oshrun | srun | aprun | jsrun | lrun | ibrun"
)


class _Abilities(NamedTuple):
    has_mkl: bool
    may_call_blas: bool  # itself, or in a library that it loads
    may_start_programs: bool
    may_shut_them_out: bool  # of the tracer's folder, as gosu does


class Program:
    def __init__(self, path: str, changes_user: bool) -> None:
        file = ElfFile(path)
        self.name = os.path.basename(path)
        self.is_launcher = bool(_LAUNCHER.fullmatch(self.name))
        self.is_static = file.is_static
        self.has_foreign_loader = file.is_foreign and not file.is_static
        # Its children then lack the tracer too: the loader takes LD_PRELOAD from it, or else we do.
        self.loses_tracer = self.has_foreign_loader or (file.is_elf and changes_user and not file.is_static)
        self.obstacle: str | None = None  # to the tracer, in a dynamic program
        if self.has_foreign_loader:
            self.obstacle = "is built for 32 bits or for another processor"
        elif self.loses_tracer:
            self.obstacle = "is set-user-ID or set-group-ID, or has capabilities"
        elif "musl" in (file.loader or ""):
            self.obstacle = "is built for musl"
        self.takes_tracer = not (self.is_static or self.obstacle)
        self._path = path

    @cached_property
    def abilities(self) -> _Abilities:
        """What the file and its libraries cannot rule out. Those of `uname` and `sleep` rule out everything."""
        files = _with_libraries(self._path)
        has_mkl = files[0].holds(_SIGN_OF_MKL) or any(name.startswith("libmkl_") for name in files[0].needed_libraries)
        imports = {name for file in files for name in file.imported_names}
        is_unknown = not (self.is_static or (files[0].needed_libraries and all(file.is_elf for file in files)))
        may_load_more = is_unknown or not imports.isdisjoint(_LOADS_A_LIBRARY)
        has_a_sign = any(file.holds(sign) for file in files for sign in _SIGNS_OF_A_BLAS)
        may_call_blas = may_load_more or has_a_sign or bool(self.linked_in_routine)
        starts_statically = self.is_static and any(map(files[0].holds, _SIGNS_OF_STARTING))
        may_start = starts_statically or any(map(_STARTS_A_PROGRAM.fullmatch, imports))
        may_change_user = files[0].holds(_SIGN_OF_CHANGING_USER) or not imports.isdisjoint(_CHANGES_USER_OR_ROOT)
        return _Abilities(has_mkl, has_mkl or may_call_blas, may_start, may_change_user and os.getuid() == 0)

    @cached_property
    def linked_in_routine(self) -> str | None:
        """A routine of a static BLAS in its file, unless that is stripped. A static MKL is seen through its log."""
        file = ElfFile(self._path)
        routine = file.function_named(_COMMON_ROUTINE)
        return routine if routine and not file.holds(_SIGN_OF_MKL) else None

    def may_hide_calls(self, has_tracer: bool) -> bool:
        """Return whether it, or what it starts, could call a BLAS unseen. `has_tracer` tells of its variables."""
        if has_tracer and self.takes_tracer:
            return False
        passes_tracer_on = has_tracer and not (self.loses_tracer or self.abilities.may_shut_them_out)
        return self.abilities.may_call_blas or (self.abilities.may_start_programs and not passes_tracer_on)


def program_at(path: str) -> Program:
    with suppress(OSError):
        status = os.stat(path)
        return _program_at(path, status.st_mtime_ns, _changes_user(path, status))
    return _program_at(path, 0, changes_user=False)


@lru_cache(maxsize=1 << 12)  # by its time too, as `make` may build it anew
def _program_at(path: str, modified_ns: int, changes_user: bool) -> Program:
    return Program(path, changes_user)


def _changes_user(path: str, status: os.stat_result) -> bool:
    """Return whether it runs with other rights than ours. c/executables.c has the same rule."""
    is_other_user = status.st_mode & stat.S_ISUID and status.st_uid != os.getuid()
    is_other_group = status.st_mode & stat.S_ISGID and status.st_gid != os.getgid()
    has_capabilities = False
    with suppress(OSError):
        has_capabilities = os.getuid() != 0 and bool(os.getxattr(path, "security.capability"))
    return bool(is_other_user or is_other_group or has_capabilities)


def _with_libraries(path: str) -> list[ElfFile]:
    """Return its file and those of its libraries. Only the system's own, beside its loader, are found and not empty."""
    files = [ElfFile(path)]
    names: set[str] = set()
    folder = os.path.dirname(os.path.realpath(files[0].loader or path))
    for file in files:  # it grows
        new_names = set(file.needed_libraries) - names
        names |= new_names
        files += [ElfFile(os.path.join(folder, name)) for name in new_names]
    return files
