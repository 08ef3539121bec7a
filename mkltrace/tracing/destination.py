"""Where this process's log goes. It imports next to nothing, as programs keep `region` in production."""

from __future__ import annotations

import os

TRACING = "MKLTRACE_TRACING"  # set by `run`, whatever library it traces
OUTPUT_FILE = "MKL_VERBOSE_OUTPUT_FILE"

# With a plain pipe nobody sets TRACING, and only the library's own switch tells that somebody reads.
_SWITCHES = (TRACING, "MKL_VERBOSE", "ONEDNN_VERBOSE", "CUBLAS_LOGINFO_DBG")
_OFF = ("", "0", "none")
_STDOUT = 1


def is_logging() -> bool:
    return any(os.environ.get(name, "") not in _OFF for name in _SWITCHES)


def log_file() -> str | None:
    """Where MKL's lines go at present; None for stdout."""
    return os.environ.get(OUTPUT_FILE) or None


def write_to_log(data: bytes) -> None:
    """Past Python's buffers, to keep its place among MKL's lines."""
    with open(_open_log(), "wb") as file:
        file.write(data)


def _open_log() -> int:
    path = log_file()
    if not path:
        return os.dup(_STDOUT)
    try:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    except OSError:  # MKL then prints to stdout too
        return os.dup(_STDOUT)
