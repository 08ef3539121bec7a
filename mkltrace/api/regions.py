"""mkltrace.region. This module imports next to nothing, as programs keep it in production."""

from __future__ import annotations

import os
import sys
from contextlib import ContextDecorator, suppress

from mkltrace import _IMPORTING_PID
from mkltrace.tracer.variables import MKL_SWITCH, OFF, ONEDNN_SWITCHES, OUTPUT_FILE, TRACING, may_have_tracer

TYPE_CHECKING = False  # without importing `typing`
if TYPE_CHECKING:
    from mkltrace.api.resumable import Function

# With a plain pipe nobody sets TRACING, and only the library's own switch tells that somebody reads.
_SWITCHES = (TRACING, MKL_SWITCH, *ONEDNN_SWITCHES, "CUBLAS_LOGINFO_DBG")
_STDOUT = 1
_RESUMABLE = 0x20 | 0x80  # CO_GENERATOR and CO_COROUTINE, without importing `inspect`


class region(ContextDecorator):
    """Name a part of the program, as a context manager, a decorator, or with `start` and `stop`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def start(self) -> None:
        self._mark("BEGIN")

    def stop(self) -> None:
        self._mark("END")

    def __enter__(self) -> region:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __call__(self, function: Function) -> Function:
        flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
        if not flags & _RESUMABLE:
            return super().__call__(function)
        from mkltrace.api.resumable import in_each_step  # noqa: PLC0415 - few programs need it

        return in_each_step(function, self)

    def _mark(self, action: str) -> None:
        has_tracer = may_have_tracer()
        is_logging = any(os.environ.get(switch, "") not in OFF for switch in _SWITCHES)
        if not (has_tracer or is_logging):
            return
        keyword = f"{action}@{os.getpid()}" if _is_worker() else action
        name = " ".join(self._name.splitlines())
        marker = f"MKLTRACE_{keyword} {name}\n".encode(errors="backslashreplace")
        has_reached_run = has_tracer and _give_to_tracer(marker)
        if is_logging:
            with suppress(OSError):  # tracing must not break the program
                _write_to_log(marker, may_use_stdout=not has_reached_run)


def _is_worker() -> bool:
    """Return whether this is a worker of multiprocessing, joblib or pytest-xdist, or a plain fork."""
    if os.getpid() != _IMPORTING_PID or "PYTEST_XDIST_WORKER" in os.environ:
        return True
    processes = sys.modules.get("multiprocessing.process")
    return processes is not None and processes.current_process().name != "MainProcess"


def _give_to_tracer(marker: bytes) -> bool:
    from mkltrace.tracer.preload import mark  # noqa: PLC0415 - only a traced program pays for ctypes

    return mark(marker)


def _write_to_log(marker: bytes, may_use_stdout: bool) -> None:
    """Write it where MKL's lines go, and past Python's buffers, so that it keeps its place among them."""
    if path := os.environ.get(OUTPUT_FILE):
        with suppress(OSError), open(path, "ab") as file:  # if that fails, MKL prints to stdout too
            file.write(marker)
            return
    if may_use_stdout:
        with open(os.dup(_STDOUT), "wb") as file:  # the tracer, which has it already, watches only descriptor 1
            file.write(marker)
