"""mkltrace.region. This module imports next to nothing, as programs keep it in production."""

from __future__ import annotations

import os
import sys
import time
from contextlib import ContextDecorator, suppress

from mkltrace import _IMPORTING_PID
from mkltrace.launch.destination import READERS, is_logging, shares_the_reader_s_clock, write_to_log

TYPE_CHECKING = False  # without importing `typing`
if TYPE_CHECKING:
    from mkltrace.api.resumable import Function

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
        name = " ".join(self._name.splitlines())
        if READERS in os.environ:
            _mark_for_tracer(action, name)
        if is_logging():
            with suppress(OSError):  # tracing must not break the program
                if _is_worker():
                    _mark_in_worker(action, name)
                else:
                    write_to_log(_marker(action, name))


def _marker(keyword: str, name: str) -> bytes:
    stamp = f" monotonic_ns={time.monotonic_ns()}" if shares_the_reader_s_clock() else ""
    return f"MKLTRACE_{keyword} {name}{stamp}\n".encode(errors="backslashreplace")


def _is_worker() -> bool:
    """Of multiprocessing, joblib or pytest-xdist, or a plain fork."""
    if os.getpid() != _IMPORTING_PID or "PYTEST_XDIST_WORKER" in os.environ:
        return True
    processes = sys.modules.get("multiprocessing.process")
    return processes is not None and processes.current_process().name != "MainProcess"


def _mark_for_tracer(action: str, name: str) -> None:
    from mkltrace.tracer.preload import mark  # noqa: PLC0415 - only a traced program pays for ctypes

    mark(_marker(f"{action}@{os.getpid()}" if _is_worker() else action, name))


def _mark_in_worker(action: str, name: str) -> None:
    """Keep the region's calls apart if the reader offers that. Otherwise say at least whose region it is."""
    from mkltrace.launch.parts import WRITER  # noqa: PLC0415 - only a traced worker pays for ctypes

    mark_in_part = WRITER.begin if action == "BEGIN" else WRITER.end
    if not mark_in_part(_marker(action, name)):
        write_to_log(_marker(f"{action}@{os.getpid()}", name))
