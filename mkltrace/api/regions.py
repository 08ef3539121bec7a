"""mkltrace.region. This module imports next to nothing, as programs keep it in production."""

from __future__ import annotations

import os
from contextlib import ContextDecorator, suppress

_SWITCHES = ("MKL_VERBOSE", "ONEDNN_VERBOSE", "CUBLAS_LOGINFO_DBG")

capture_files: list[str] = []  # of the captures in progress, innermost last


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

    def _mark(self, action: str) -> None:
        if capture_files or any(os.environ.get(name, "0") not in ("", "0") for name in _SWITCHES):
            name = " ".join(self._name.splitlines())
            with suppress(OSError):  # tracing must not break the program
                write_to_log(f"MKLTRACE_{action} {name}\n".encode(errors="backslashreplace"))


def log_file() -> str | None:
    """Where MKL's lines go at present; None for stdout."""
    return capture_files[-1] if capture_files else os.environ.get("MKL_VERBOSE_OUTPUT_FILE") or None


def write_to_log(data: bytes) -> None:
    """Past Python's buffers, to keep its place among MKL's lines."""
    path = log_file()
    with open(path, "ab") if path else open(1, "wb", closefd=False) as file:
        file.write(data)
