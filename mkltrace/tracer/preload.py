"""The tracer's C library: where it is, and its functions for a process that has it loaded."""

import _ctypes
import ctypes
import gc
import os
import platform
import sys
from functools import cache
from importlib.util import find_spec

from mkltrace.errors import Error
from mkltrace.extensions import HOW_TO_BUILD

_MACHINES = ("x86_64", "aarch64")


def why_unavailable() -> str | None:
    if sys.platform != "linux" or platform.machine() not in _MACHINES or not _has_glibc():
        return f"the tracer needs Linux with glibc on x86-64 or aarch64, and this is {platform.platform()}"
    if not _built_path():
        return f"the tracer was not built: {HOW_TO_BUILD}"
    return None


def library_path() -> str:
    if reason := why_unavailable():
        raise Error(reason)
    return _built_path()


def join(folder: str) -> None:
    """Trace this process for the reader in that folder. The library cannot be unloaded again."""
    is_new_here = not hasattr(_global_names(), "mkltrace_join")  # else `run` or an earlier capture has loaded it
    if is_new_here:
        try:
            ctypes.CDLL(library_path(), mode=ctypes.RTLD_GLOBAL)  # global, so that later libraries find it
        except OSError as error:
            raise Error(f"cannot load the tracer: {error}") from None

    join_reader = ctypes.PyDLL(None).mkltrace_join  # which, unlike CDLL, keeps the GIL
    join_reader.restype = ctypes.c_bool
    if not join_reader(os.fsencode(folder)):
        raise Error("the tracer cannot serve another reader: this process is inside too many traces already")
    if is_new_here:
        _redirect_ctypes_functions()


def mark(line: bytes) -> bool:
    """Record a marker if the tracer is in this process, and return whether `mkltrace run` has got it."""
    record = getattr(_global_names(), "mkltrace_mark", None)
    if record is None:
        return False
    record.restype = ctypes.c_bool
    return bool(record(line))


def _redirect_ctypes_functions() -> None:
    """Point at their stubs the routines that the program looked up with ctypes before the tracer came."""
    stub_for = _global_names().mkltrace_stub_for
    stub_for.argtypes, stub_for.restype = [ctypes.c_char_p, ctypes.c_void_p], ctypes.c_void_p
    for each in gc.get_objects():
        if issubclass(type(each), _ctypes.CFuncPtr) and hasattr(each, "__name__"):
            address = ctypes.c_void_p.from_address(ctypes.addressof(each))
            address.value = stub_for(each.__name__.encode(), address.value)


@cache
def _global_names() -> ctypes.CDLL:
    return ctypes.CDLL(None)


@cache
def _built_path() -> str:
    spec = find_spec("mkltrace.tracer._mkltrace_tracer")
    return spec.origin or "" if spec else ""


def _has_glibc() -> bool:
    return "CS_GNU_LIBC_VERSION" in getattr(os, "confstr_names", ())
